"""Keeping secrets out of errors, also those raised before a profile could be loaded."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import click

from hodor.values import HodorError

MASK = "*****"
_SECRET_NAME = re.compile(r"pass(word|wd|phrase)?$|token|secret|private_key", re.IGNORECASE)
_SECRET_KEY = r"(?:pass(?:word|phrase)?|token|secret\w*|private_key)[\"']?[ \t]*"
# A lookahead, since one line can hold several entries.
_SECRET_ENTRY = re.compile(_SECRET_KEY + r"[: ](?=(.+))", re.I)
_REJECTED_ENTRY = re.compile(rf"""({_SECRET_KEY}: )(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")""", re.I)
_IN_ADDRESS = re.compile(r"(://[^/\s:@]*:)\S*(?=@)|((?:password|token)\s*=\s*)(?:'[^']*'|[^\s&]+)", re.I)
_VARIABLE = re.compile(r"env_var\(\s*[\"'](\w+)")
_QUOTED_LINE = re.compile(r"^\s*\d+\s*\|.*\n?", re.MULTILINE)
_DBT_HEADING = re.compile(r"^(Runtime Error\s+)+")
_SHORTEST_SECRET = 4


class Masker:
    """Learns more secrets as a command gets further."""

    def __init__(self) -> None:
        self.profiles_dir: str | None = None
        self.scrub: Callable[[str], str] | None = None
        """Set once the profile is loaded."""

    def mask(self, text: str) -> str:
        if self.scrub:
            text = self.scrub(text)
        else:
            # dbt quotes the lines around a YAML error, and the values that it rejects.
            text = _REJECTED_ENTRY.sub(rf"\1{MASK}", _QUOTED_LINE.sub("", text))
            for secret in sorted(set(self._likely_secrets()), key=len, reverse=True):
                if len(secret) >= _SHORTEST_SECRET:
                    text = text.replace(secret, MASK)
        return _IN_ADDRESS.sub(rf"\1\2{MASK}", text)

    def explain(self, error: Exception) -> str:
        if isinstance(error, click.ClickException):
            return self.mask(error.format_message())
        text = _DBT_HEADING.sub("", str(error).strip())
        reads_well = isinstance(error, HodorError | OSError) or type(error).__module__.startswith("dbt")
        return self.mask(text if text and reads_well else f"{type(error).__name__}: {text}")

    def _likely_secrets(self) -> Iterator[str]:
        yield from (value for name, value in os.environ.items() if _SECRET_NAME.search(name))
        given = (os.environ.get(f"{prefix}_PROFILES_DIR") for prefix in ("DBT", "DBT_ENGINE"))
        for folder in filter(None, (self.profiles_dir, *given, ".", "~/.dbt")):
            with suppress(OSError, RuntimeError):
                text = Path(folder, "profiles.yml").expanduser().read_text(errors="replace")
                for value in _SECRET_ENTRY.findall(text):
                    yield from (os.environ.get(name, "") for name in _VARIABLE.findall(value))
                    for end in (" #", ",", "}"):
                        yield value.partition(end)[0].strip().strip("\"'")
