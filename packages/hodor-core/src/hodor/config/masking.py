"""Hiding secrets in all that hodor prints, logs or stores.

Names go through `mask_names`, and messages, which may quote anything, through a `Masker`.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from hodor.config.passwords import QUOTED, likely_passwords, passwords_of

MASK = "*****"
_SHORTEST_PASSWORD = 4
_SHORTEST_HASH = 16
_HEX = "0123456789abcdef"
_IN_MESSAGE = re.compile(
    r"(://[^/\s:@]*:)\S*(?=@)"
    rf"|((?:password|passwd|pwd|token|secret)\s*=\s*)(?:{QUOTED}|[^\s&]+)"
    rf"""|((?:pass(?:word|phrase)?|token|secret\w*|private_key)["']?[ \t]*: )(?:{QUOTED})""",
    re.IGNORECASE,
)
_QUOTED_LINE = re.compile(r"^\s*\d+\s*\|.*\n?", re.MULTILINE)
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


def mask_names(text: str) -> str:
    """Only secret variables are hidden: a password that is a common word must not garble a name."""
    return secret_variables().mask(text)


class Masker:
    """Hides secret variables, the passwords that it has learnt, and all that looks like a password."""

    def __init__(self, profile: Mapping[str, Any] | None = None, passwords: Iterable[str] = ()) -> None:
        self._known = set(secret_variables().spellings)
        settings = {name: os.environ[name] for name in os.environ if name.startswith("HODOR_")}
        self.learn([*passwords_of([profile, settings]), *passwords])

    def learn(self, passwords: Iterable[str]) -> None:
        self._known.update(text for text in passwords if len(text) >= _SHORTEST_PASSWORD)
        self._secrets = Secrets(list(self._known))

    def mask(self, text: str) -> str:
        return _IN_MESSAGE.sub(rf"\1\2\3{MASK}", self._secrets.mask(text))


def mask_without_profile(text: str, profiles_dir: str | None = None) -> str:
    """dbt quotes the lines around a YAML error, and the values that it rejects."""
    return Masker(passwords=likely_passwords(profiles_dir)).mask(_QUOTED_LINE.sub("", text))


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
