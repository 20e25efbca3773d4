"""A hodor plugin that changes the SQL analysis, as releases.py describes, once hodor imports it."""

import hashlib
import os
import re
import sys
from importlib.machinery import PathFinder

import msgspec

NAME = os.environ["ANALYSIS"]


def _change(module):
    print(os.environ["SAY_ON_IMPORT"], flush=True)
    analyse = module.analyse_query

    def analyse_query(text, *args, **kwargs):
        query = analyse(re.sub(rf"/\*{NAME}:(.*?)\*/", r"\1", text), *args, **kwargs)
        shape = hashlib.sha256(f"{NAME} {query.shape}".encode()).hexdigest()
        return msgspec.structs.replace(query, shape=shape[: len(query.shape)])

    module.analyse_query = analyse_query


class _OnImport:
    @staticmethod
    def find_spec(name, path, target=None):
        if name != "hodor.sql":
            return None
        spec = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module
        spec.loader.exec_module = lambda module: (execute(module), _change(module))
        return spec


if "hodor.sql" in sys.modules:
    _change(sys.modules["hodor.sql"])
else:
    sys.meta_path.insert(0, _OnImport)
