"""Telling which values are passwords. `masking` hides them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

_SECRET_KEY = re.compile(r"pass(word|wd|phrase)?$|token|secret|private_key", re.IGNORECASE)
QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_IN_SETTING = [
    re.compile(pattern, re.IGNORECASE | re.DOTALL)
    for pattern in (
        r"://[^/:@]*:(.+)@",
        r"^[^/\\:@]+(?::(?![/\\])|/(?=[^/]+@))(.+)@",
        rf"""(?:pass\w*|pwd|token|secret\w*|key)["']?\s*[=:]\s*({QUOTED}|[^\s&;]+)""",
        rf"(?:^|[\s-])password\s+({QUOTED}|\S+)",
        # `user:password`, or a line of .pgpass, but neither a port nor an IPv6 address.
        r"^(?![0-9a-f:.]+$)[^/\\]+:(?![0-9]{1,5}$)([^/\\:]+)$",
    )
]
# Lookaheads, since one line can hold several entries.
_SECRET_ENTRY = re.compile(
    r"(?:pass(?:word|phrase)?|token|secret\w*|private_key)[\"']?[ \t]*[: ](?=(.+))", re.I
)
_SETTING_ENTRY = re.compile(r"hodor_\w+[\"']?[ \t]*:[ \t\"']*(?=(.+))", re.I)
_VARIABLE = re.compile(r"env_var\(\s*[\"'](\w+)")


def passwords_in(setting: object) -> list[str]:
    """What may be a password in a value that is meant to be one name, such as a pasted connection string."""
    text = str(setting).strip()
    return [found.strip("'\"") for pattern in _IN_SETTING for found in pattern.findall(text)]


def passwords_of(value: object, key: str = "") -> Iterator[str]:
    """Those of a profile, or of any part of one."""
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from passwords_of(item, str(name))
    elif isinstance(value, list):
        for item in value:
            yield from passwords_of(item, key)
    elif value is not None and _SECRET_KEY.search(key):
        yield str(value)
    if key.strip().lower().startswith("hodor_") and (inside := passwords_in(value)):
        # All of it too, as there is no telling where an unquoted password ends.
        yield from (str(value), *inside)


def likely_passwords(profiles_dir: str | None) -> Iterator[str]:
    """For a profile that could not be loaded: guessed from the environment, and the file as plain text."""
    yield from (value for name, value in os.environ.items() if _SECRET_KEY.search(name))
    given = (os.environ.get(f"{prefix}_PROFILES_DIR") for prefix in ("DBT", "DBT_ENGINE"))
    for folder in filter(None, (profiles_dir, *given, ".", "~/.dbt")):
        with suppress(OSError, RuntimeError):
            text = Path(folder, "profiles.yml").expanduser().read_text(errors="replace")
            for entry in _SECRET_ENTRY.findall(text):
                yield from _values(entry)
            for entry in _SETTING_ENTRY.findall(text):
                yield from (password for value in _values(entry) for password in passwords_in(value))


def _values(entry: str) -> Iterator[str]:
    """What the rest of a line of YAML may stand for."""
    yield from (os.environ.get(name, "") for name in _VARIABLE.findall(entry))
    yield from (entry.partition(end)[0].strip().strip("\"'") for end in (" #", ",", "}"))
