"""What a run hook really sent. It cannot be rendered ahead, as it may ask for the run's results."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from hodor.api.values import Relation
from hodor.model.effects import HookRun, Step
from hodor.model.query import Read, Statement
from hodor.observe.context import Context
from hodor.observe.effects import once_in, step_of

_STRING = re.compile(r"'(?:[^']|'')*'")
_UPLOAD = re.compile(r"\s*insert\s+into\b", re.IGNORECASE)
_FROM = re.compile(r"\bfrom\s+(?![\s(]*values\b)", re.IGNORECASE)
_LONGEST_PARSED_UPLOAD = 2000
# How a macro, or a block of procedural code, finds out whether its work is done already.
_ASKS = re.compile(r"constraint|index|\bkeys\b|privilege|grants|acl|^\s*desc", re.IGNORECASE)
_CATALOGS = ("information_schema", "pg_")
_DEPENDENT = re.compile(r"\bcreate\s+((materialized\s+)?view|(constraint\s+)?trigger|rule)\b", re.IGNORECASE)
_DROPS_A_TRIGGER = re.compile(r"\bdrop\s+(trigger|rule)\s+if\s+exists\b", re.IGNORECASE)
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


def carrying_dependents(sent: list[Sending]) -> Callable[[Relation], bool]:
    """Tells the relations on which they make a view or trigger that only a new build clears away."""
    once = once_in(step for sending in sent for step in sending.steps)
    making = [it for it in sent if not it.guarded and _DEPENDENT.search(it.text)]
    steps = [(it.text, step) for it in making for step in it.steps]
    read = {relation for _, step in steps if step.targets & once for relation in step.reads}
    drops_first = any(_DROPS_A_TRIGGER.search(sending.text) for sending in sent)
    opaque = {text for text, step in steps if step.statement.effect == "unknown" and not drops_first}
    return lambda relation: relation in read or any(names(text, relation.name) for text in opaque)


def is_catalog(read: Read) -> bool:
    return read.kind == "function" or any(part.lower().startswith(_CATALOGS) for part in read.name)


def names(text: str, column: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(column)}(?!\w)", text, re.IGNORECASE))


def uses(text: str, steps: Iterable[Step], columns: Collection[tuple[Relation, str]]) -> bool:
    """Whether the statements may depend on the value of one of those columns."""
    relations = {relation for relation, column in columns if names(text, column)}
    return bool(relations) and any(
        it.effect == "unknown" or (it.part not in ("grants", "upkeep") and relations & (targets | reads))
        for it, targets, reads in steps
    )


def _asks_the_catalog(it: Statement) -> bool:
    """SHOW and DESCRIBE name no read."""
    return it.is_query or (it.effect == "none" and (not it.reads or any(map(is_catalog, it.reads))))


def _is_worth_parsing(text: str) -> bool:
    """Packages upload each run's results, which would take longer to parse than the run saves."""
    if len(text) <= _LONGEST_PARSED_UPLOAD:
        return True
    bare = re.sub(r"(?s)/\*.*?\*/|--[^\n]*", " ", _STRING.sub("''", text))
    return not _UPLOAD.match(bare) or bool(_FROM.search(bare))
