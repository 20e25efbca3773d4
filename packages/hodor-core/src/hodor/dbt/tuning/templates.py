"""Compiling Jinja templates, which dbt does anew for each use in each run."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from types import CodeType
from typing import Any

import dbt.clients.jinja
from dbt_common.clients import jinja as dbt_jinja
from jinja2 import FileSystemBytecodeCache

from hodor.dbt.patching import patched

_TEMPLATES_KEPT = 1000


class _Compiled:
    """Only code is shared. Each use gets an environment and a template of its own, as before."""

    def __init__(self) -> None:
        self._recent: dict[tuple[bool, str], CodeType] = {}
        self._compilers = f"jinja2 {version('jinja2')}, dbt-common {version('dbt-common')}"
        self._disk: FileSystemBytecodeCache | None = None
        # Jinja's folder for this user, which it refuses if anyone else may enter. Never the project's:
        # code found there would escape the sandbox. On Windows, Jinja makes no such check.
        if os.name == "posix":
            with suppress(OSError, RuntimeError):
                self._disk = FileSystemBytecodeCache(pattern="hodor-%s")

    def wrap(self, original: Callable[..., Any]) -> Callable[..., Any]:
        def get_template(
            string: Any, ctx: Any, node: Any = None, capture_macros: bool = False, native: bool = False
        ) -> Any:
            # While it parses, dbt has another kind of undefined, and so Jinja folds other constants.
            if capture_macros or dbt_jinja.MACRO_DEBUGGING or type(string) is not str:
                return original(string, ctx, node, capture_macros, native)
            with dbt_jinja.catch_jinja(node):
                environment = dbt_jinja.get_environment(node, native=native)
                code = self._recent.get((native, string))
                if code is None:
                    if len(self._recent) >= _TEMPLATES_KEPT:
                        self._recent.clear()
                    code = self._recent[native, string] = self._compile(environment, string, node)
                return environment.template_class.from_code(environment, code, environment.make_globals(ctx))

        return get_template

    def _compile(self, environment: Any, source: str, node: Any) -> CodeType:
        bucket = None
        if self._disk and _is_project_code(source, node):
            with suppress(Exception):
                name = f"{self._compilers}, {type(environment).__name__}: {source}"
                bucket = self._disk.get_bucket(environment, name, None, source)
        if bucket and bucket.code:
            return bucket.code
        code: CodeType = environment.compile(source)
        if self._disk and bucket:
            bucket.code = code
            with suppress(OSError):
                self._disk.set_bucket(bucket)
        return code


def _is_project_code(source: str, node: Any) -> bool:
    """Text from a .sql file, or dbt's own for a test's model. Other text may hold a rendered secret."""
    test = getattr(node, "test_metadata", None)
    if test:
        return bool(source == test.kwargs.get("model"))
    if getattr(node, "resource_type", None) == "model":
        return bool(source == node.raw_code)
    return source == getattr(node, "macro_sql", None)


@contextmanager
def _compiled_once() -> Iterator[None]:
    wrap = _Compiled().wrap
    with patched(dbt_jinja, "get_template", wrap), patched(dbt.clients.jinja, "get_template", wrap):
        yield


PATCHES = {"compiled templates": _compiled_once}
