"""Patterns for the statements that Sail lacks, and what their handlers share."""

import re
import time
from dataclasses import dataclass, field

PART = r"(?:`(?:[^`]|``)+`|\w+)"
NAME = rf"({PART}(?:\.{PART}){{0,2}})"
STRING = r"'((?:[^'\\]|\\.)*)'"
HIVE = "hive_metastore"
CATALOGS = ("main", "ci", HIVE)

HANDLERS = []


class SqlError(Exception):
    pass


@dataclass(eq=False)
class Session:
    catalog: str = CATALOGS[0]
    schema: str = "default"
    temporary_views: set = field(default_factory=set)
    used_at: float = field(default_factory=time.monotonic)


def handles(pattern):
    """Call the function with the engine and the pattern's groups. A space stands for any white space."""

    def register(handler):
        HANDLERS.append((re.compile(pattern.replace(" ", r"\s+"), re.I | re.S), handler))
        return handler

    return register


def unquote(part):
    return part[1:-1].replace("``", "`") if part.startswith("`") else part


def split(name):
    return tuple(unquote(part) for part in re.findall(PART, name))


def quote(parts):
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)
