"""What a run hook really sent. It cannot be rendered ahead, as it may ask for the run's results."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from hodor.api.values import Relation
from hodor.model.effects import HookRun, Step
from hodor.model.query import Read, Statement
from hodor.observe.context import Context
from hodor.observe.effects import step_of

_STRING = re.compile(r"'(?:[^']|'')*'")
_UPLOAD = re.compile(r"\s*insert\s+into\b", re.IGNORECASE)
_FROM = re.compile(r"\bfrom\s+(?![\s(]*values\b)", re.IGNORECASE)
_LONGEST_PARSED_UPLOAD = 2000
# How a macro, or a block of procedural code, finds out whether its work is done already.
_ASKS = re.compile(r"constraint|index|\bkeys\b|privilege|grants|acl|^\s*desc", re.IGNORECASE)
_CATALOGS = ("information_schema", "pg_")
_CHECKS_ITSELF = re.compile(r"\bnot\s+exists\b|\bexception\s+when\b", re.IGNORECASE)


class Sending(NamedTuple):
    hook: str
    text: str
    steps: list[Step]
    guarded: bool
    """The hook had asked the catalog what is there, so on a reused table it would not send this again."""


def sendings(context: Context, hooks: Iterable[HookRun]) -> Iterator[Sending]:
    for hook, texts in hooks:
        has_asked = False
        for text in filter(_is_worth_parsing, texts):
            script = context.analysis.script(text)[1]
            is_code = any(it.effect == "unknown" for it in script)
            guarded = has_asked or (is_code and bool(_CHECKS_ITSELF.search(text)))
            yield Sending(hook, text, [step_of(context, it) for it in script], guarded)
            has_asked |= bool(_ASKS.search(text)) and any(map(_asks_the_catalog, script))


def depend_on(sent: Iterable[Sending], logs: Collection[Relation]) -> bool:
    """Whether they read those tables or empty them, so that each run's own rows matter."""
    return any(
        not reads.isdisjoint(logs) or (it.again == "resets" and not targets.isdisjoint(logs))
        for sending in sent
        for it, targets, reads in sending.steps
    )


def is_catalog(read: Read) -> bool:
    return read.kind == "function" or any(part.lower().startswith(_CATALOGS) for part in read.name)


def names(text: str, column: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(column)}(?!\w)", text, re.IGNORECASE))


def uses(context: Context, sent: Sending, columns: Collection[tuple[Relation, str]]) -> bool:
    """Whether the statements may depend on the value of one of those columns."""
    named = {relation for relation, column in columns if names(sent.text, column)}
    emptied: set[Relation] = set()
    for it, targets, reads in sent.steps:
        emptied.update(targets if it.again == "resets" else ())
        if named and (
            it.effect == "unknown" or (it.part not in ("grants", "upkeep") and named & (targets | reads))
        ):
            return True
        # Rows that join others there, as in an archive, are told apart by their stamps.
        copied = (
            r for name in it.stars if targets - emptied and it.part != "whole" for r in context.meanings(name)
        )
        if not {relation for relation, _ in columns}.isdisjoint(copied):
            return True
    return False


def _asks_the_catalog(it: Statement) -> bool:
    """SHOW and DESCRIBE name no read."""
    return it.is_query or (it.effect == "none" and (not it.reads or any(map(is_catalog, it.reads))))


def _is_worth_parsing(text: str) -> bool:
    """Packages upload each run's results, which would take longer to parse than the run saves."""
    if len(text) <= _LONGEST_PARSED_UPLOAD:
        return True
    bare = re.sub(r"(?s)/\*.*?\*/|--[^\n]*", " ", _STRING.sub("''", text))
    return not _UPLOAD.match(bare) or bool(_FROM.search(bare))
