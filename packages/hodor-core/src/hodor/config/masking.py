"""Finding secrets in text, for all that hodor prints, logs or stores."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

MASK = "*****"
SECRET_KEY = re.compile(r"pass(word|wd|phrase)?$|token|secret|private_key", re.IGNORECASE)

_SHORTEST_PASSWORD = 4
_SHORTEST_HASH = 16
_HEX = "0123456789abcdef"
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_IN_MESSAGE = re.compile(
    r"(://[^/\s:@]*:)\S*(?=@)"
    rf"|((?:password|passwd|pwd|token|secret)\s*=\s*)(?:{_QUOTED}|[^\s&]+)"
    rf"""|((?:pass(?:word|phrase)?|token|secret\w*|private_key)["']?[ \t]*: )(?:{_QUOTED})""",
    re.IGNORECASE,
)
_IN_SETTING = [
    re.compile(pattern, re.IGNORECASE | re.DOTALL)
    for pattern in (
        r"://[^/:@]*:(.+)@",
        r"^[^/\\:@]+(?::(?![/\\])|/(?=[^/]+@))(.+)@",
        rf"""(?:pass\w*|pwd|token|secret\w*|key)["']?\s*[=:]\s*({_QUOTED}|[^\s&;]+)""",
        rf"(?:^|[\s-])password\s+({_QUOTED}|\S+)",
        # `user:password`, or a line of .pgpass, but neither a port nor an IPv6 address.
        r"^(?![0-9a-f:.]+$)[^/\\]+:(?![0-9]{1,5}$)([^/\\:]+)$",
    )
]
_CUT_SHORT = re.compile(r"(?<![\w-])[\w-]+(?=\.\.\.)")
_FIELD_NAME = re.compile(r"[a-z_-]+")
_KEYED_BY_NAMES = ("upstreams",)
# Programs act on these. They hold hodor's own words, so a secret is in one only by chance.
_OWN_WORDS = {
    *("action", "decision", "effect", "invocation_id", "kind", "mode", "reason", "selection"),
    *("shadow_check", "status", "verdict", "watermarks"),
}


class Secrets:
    """Values to find in any letter case. One of under four characters counts only as a whole word."""

    def __init__(self, values: Iterable[str]) -> None:
        self.spellings = frozenset(spelling for value in values for spelling in _spellings(value))
        self._folded = {spelling.casefold() for spelling in self.spellings}
        # No quoting changes a run of letters and digits.
        self._clues = {max(re.split(r"\W", text), key=len) for text in self._folded}
        self._pattern = re.compile(
            "|".join(
                re.escape(text)
                if len(text) >= _SHORTEST_PASSWORD
                else rf"(?<![^\W_]){re.escape(text)}(?![^\W_])"
                for text in sorted(self.spellings, key=lambda text: (-len(text), text))
            ),
            re.IGNORECASE,
        )

    def may_be_in(self, text: str) -> bool:
        """Far cheaper than the pattern."""
        folded = text.casefold() if self._clues else ""
        return any(clue in folded for clue in self._clues)

    def replace(self, text: str, stand_in: Callable[[str], str]) -> str:
        if not self.may_be_in(text):
            return text
        return self._pattern.sub(lambda found: found[0] if _is_in_a_hash(found) else stand_in(found[0]), text)

    def mask(self, text: str) -> str:
        text = self.replace(text, lambda _: MASK)
        # dbt abridges the SQL that it logs, wherever the limit falls.
        return _CUT_SHORT.sub(self._without_a_start, text) if self._folded and "..." in text else text

    def _without_a_start(self, word: re.Match[str]) -> str:
        for start in range(len(word[0]) - _SHORTEST_PASSWORD + 1):
            if any(spelling.startswith(word[0][start:].casefold()) for spelling in self._folded):
                return word[0][:start] + MASK
        return word[0]


def secret_variables() -> Secrets:
    """The values of dbt's secret variables, which dbt itself masks only in their own letter case."""
    return _secrets(tuple(os.environ[name] for name in os.environ if name.startswith("DBT_ENV_SECRET")))


def scrubber(profile: Mapping[str, Any], more: Iterable[str] = ()) -> Callable[[str], str]:
    """For a message, which may quote anything: masks secret variables, and all that looks like a password."""
    settings = {name: os.environ[name] for name in os.environ if name.startswith("HODOR_")}
    passwords = [
        text for text in (*_passwords([profile, settings]), *more) if len(text) >= _SHORTEST_PASSWORD
    ]
    secrets = Secrets([*secret_variables().spellings, *passwords])
    return lambda text: _IN_MESSAGE.sub(rf"\1\2\3{MASK}", secrets.mask(text))


def passwords_in(setting: object) -> list[str]:
    """What may be a password in a value that is meant to be one name, such as a pasted connection string."""
    text = str(setting).strip()
    return [found.strip("'\"") for pattern in _IN_SETTING for found in pattern.findall(text)]


def rewritten(value: Any, change: Callable[[str], str], key: str = "") -> Any:
    """A JSON value with its names and prose changed, and its field names and fixed words as they were."""
    if key in _OWN_WORDS:
        return value
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list | tuple):
        return [rewritten(item, change) for item in value]
    if isinstance(value, dict):
        fields = () if key in _KEYED_BY_NAMES else set(filter(_FIELD_NAME.fullmatch, value))
        return {
            name if name in fields else change(name): rewritten(item, change, name if name in fields else "")
            for name, item in value.items()
        }
    return value


_secrets = lru_cache(1)(Secrets)


def _spellings(value: str) -> set[str]:
    """As it is folded, quoted in SQL, JSON or Python, and put on one line."""
    cases = {value.strip(), value.strip().lower(), value.strip().upper()} - {""}
    return {
        spelling
        for text in cases
        for spelling in (
            text,
            *(text.replace(mark, mark * 2) for mark in "\"'`"),
            json.dumps(text, ensure_ascii=False)[1:-1],
            repr(text)[1:-1],
            " ".join(text.split()),
        )
    }


def _is_in_a_hash(found: re.Match[str]) -> bool:
    if len(found[0]) >= _SHORTEST_HASH or found[0].strip(_HEX):
        return False
    before = found.string[max(0, found.start() - _SHORTEST_HASH) : found.start()]
    after = found.string[found.end() : found.end() + _SHORTEST_HASH]
    around = len(before) - len(before.rstrip(_HEX)) + len(after) - len(after.lstrip(_HEX))
    return around + len(found[0]) >= _SHORTEST_HASH


def _passwords(value: object, key: str = "") -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _passwords(item, str(name))
    elif isinstance(value, list):
        for item in value:
            yield from _passwords(item, key)
    elif value is not None and SECRET_KEY.search(key):
        yield str(value)
    if key.strip().lower().startswith("hodor_") and (inside := passwords_in(value)):
        # All of it too, as there is no telling where an unquoted password ends.
        yield from (str(value), *inside)
