"""Which secrets a command knows of, also before it could load a profile."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import click

from hodor.api.values import HodorError
from hodor.config.masking import MASK, SECRET_KEY, passwords_in, scrubber

__all__ = ["MASK", "Masker"]

# Lookaheads, since one line can hold several entries.
_SECRET_ENTRY = re.compile(
    r"(?:pass(?:word|phrase)?|token|secret\w*|private_key)[\"']?[ \t]*[: ](?=(.+))", re.I
)
_SETTING = re.compile(r"hodor_\w+[\"']?[ \t]*:[ \t\"']*(?=(.+))", re.I)
_VARIABLE = re.compile(r"env_var\(\s*[\"'](\w+)")
_QUOTED_LINE = re.compile(r"^\s*\d+\s*\|.*\n?", re.MULTILINE)
_DBT_HEADING = re.compile(r"^(Runtime Error\s+)+")


class Masker:
    """Learns more secrets as a command gets further."""

    def __init__(self) -> None:
        self.profiles_dir: str | None = None
        self.scrub: Callable[[str], str] | None = None
        """Set once the profile is loaded."""

    def mask(self, text: str) -> str:
        if self.scrub:
            return self.scrub(text)
        # dbt quotes the lines around a YAML error, and the values that it rejects.
        return scrubber({}, self._likely_secrets())(_QUOTED_LINE.sub("", text))

    def explain(self, error: Exception) -> str:
        if isinstance(error, click.ClickException):
            return self.mask(error.format_message())
        text = _DBT_HEADING.sub("", str(error).strip())
        reads_well = isinstance(error, HodorError | OSError) or type(error).__module__.startswith("dbt")
        return self.mask(text if text and reads_well else f"{type(error).__name__}: {text}")

    def _likely_secrets(self) -> Iterator[str]:
        yield from (value for name, value in os.environ.items() if SECRET_KEY.search(name))
        given = (os.environ.get(f"{prefix}_PROFILES_DIR") for prefix in ("DBT", "DBT_ENGINE"))
        for folder in filter(None, (self.profiles_dir, *given, ".", "~/.dbt")):
            with suppress(OSError, RuntimeError):
                text = Path(folder, "profiles.yml").expanduser().read_text(errors="replace")
                for entry in _SECRET_ENTRY.findall(text):
                    yield from _values(entry)
                for entry in _SETTING.findall(text):
                    yield from (password for value in _values(entry) for password in passwords_in(value))


def _values(entry: str) -> Iterator[str]:
    """What the rest of a line of YAML may stand for."""
    yield from (os.environ.get(name, "") for name in _VARIABLE.findall(entry))
    yield from (entry.partition(end)[0].strip().strip("\"'") for end in (" #", ",", "}"))
