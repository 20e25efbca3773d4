"""What a run hook really sent. It cannot be rendered ahead, as it may ask for the run's results."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from hodor.api.values import Relation
from hodor.model.effects import Step
from hodor.observe.context import Context
from hodor.observe.effects import step_of

_STRING = re.compile(r"'(?:[^']|'')*'")
_UPLOAD = re.compile(r"\s*insert\s+into\b", re.IGNORECASE)
_FROM = re.compile(r"\bfrom\s+(?![\s(]*values\b)", re.IGNORECASE)
_LONGEST_PARSED_UPLOAD = 2000
# How a macro, or a block of procedural code, finds out whether its work is done already.
_ASKS = re.compile(r"constraint|index|\bkeys\b|privilege|grants|acl|^\s*desc", re.IGNORECASE)
_CHECKS_ITSELF = re.compile(r"\bnot\s+exists\b|\bexception\s+when\b", re.IGNORECASE)


class Sending(NamedTuple):
    text: str
    key: str
    steps: list[Step]
    guarded: bool
    """The hook had asked the catalog what is there, so on a reused table it would not send this again."""


def sendings(context: Context, hooks: Iterable[Sequence[str]]) -> Iterator[Sending]:
    for texts in hooks:
        has_asked = False
        for text in texts:
            # Packages upload each run's results, which would take longer to parse than the run saves.
            if len(text) > _LONGEST_PARSED_UPLOAD and _UPLOAD.match(bare := _bare(text)):
                if not _FROM.search(bare):
                    continue
            key, script = context.analysis.script(text)
            is_code = any(it.effect == "unknown" for it in script)
            guarded = has_asked or (is_code and bool(_CHECKS_ITSELF.search(text)))
            yield Sending(text, key, [step_of(context, it) for it in script], guarded)
            has_asked |= all(it.effect == "none" or it.is_query for it in script) and bool(_ASKS.search(text))


def names(text: str, column: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(column)}(?!\w)", text, re.IGNORECASE))


def uses(text: str, steps: Iterable[Step], columns: Collection[tuple[Relation, str]]) -> bool:
    """Whether the statements may depend on the value of one of those columns."""
    relations = {relation for relation, column in columns if names(text, column)}
    return bool(relations) and any(
        it.effect == "unknown" or (it.part not in ("grants", "upkeep") and relations & (targets | reads))
        for it, targets, reads in steps
    )


def _bare(text: str) -> str:
    return re.sub(r"(?s)/\*.*?\*/|--[^\n]*", " ", _STRING.sub("''", text))
