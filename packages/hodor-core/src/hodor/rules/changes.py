"""What differs between the last trace and the present. Each kind of change is defined here, once."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from hodor.model.observation import Observation
from hodor.model.trace import Trace


class Edit(Enum):
    """Why the code hash is another."""

    OWN = auto()
    EPHEMERAL = auto()
    MEANING = auto()
    """The same text names another node."""
    RENDERING = auto()
    """The same template rendered otherwise, which `compare_unrendered_code` forgives."""


class Changes(NamedTuple):
    edit: Edit | None
    rebound: bool
    """The same code names other relations, or the same ones in another order."""
    config: bool
    code: list[str]
    """This and the rest name inputs."""
    data: list[str]
    volatile: list[str]
    unexplained: list[str]
    """Those of `data` that may stem from a code change, which no lag may hold back."""
    reshaped: list[str]
    """Those of `data` whose columns changed, which no lag may hold back either."""


def compare(now: Observation, last: Trace) -> Changes:
    edit = _edit(now, last)
    rebound = not edit and _is_rebound(now, last)
    config = now.code.config_hash != last.code.config_hash or now.around.answers != last.around.answers
    changes = Changes(edit, rebound, config, [], [], [], [], [])
    for name, found in now.inputs.items():
        before = last.inputs.get(name)
        if found.kind == "columns":
            continue
        if before and before.version is not None and before.version in (found.version, found.counts_as):
            continue
        was, has = before.generation if before else None, found.generation
        if found.kind == "volatile":
            changes.volatile.append(name)
        elif found.kind == "code" or (was and has and was.code and has.code and was.code != has.code):
            changes.code.append(name)
        else:
            changes.data.append(name)
            if not before or before.kind == "columns" or was != has:
                changes.unexplained.append(name)
            elif before.shape and before.shape != found.shape:
                changes.reshaped.append(name)
    gone = [name for name, before in last.inputs.items() if before.kind == "data" and name not in now.inputs]
    if rebound and not gone and not changes.unexplained:
        gone = ["where its refs point"]
    changes.data.extend(gone)
    changes.unexplained.extend(gone)
    return changes


def _edit(now: Observation, last: Trace) -> Edit | None:
    node, code, before = now.node, now.code, last.code
    if code.hash == before.hash:
        return None
    if not (code.own_text_hash and code.own_text_hash == before.own_text_hash):
        by_template = node.policy.compare_unrendered_code and not node.kind.from_file
        if not (by_template and node.text.unrendered_hash() == last.unrendered_hash):
            return Edit.OWN
    if code.ephemerals_hash != before.ephemerals_hash:
        return Edit.EPHEMERAL
    return Edit.MEANING if code.text_hash == before.text_hash else Edit.RENDERING


def _is_rebound(now: Observation, last: Trace) -> bool:
    query, before = now.code.query, last.code.query
    if query is before or not query or not before:
        return False
    return [read.name for read in query.reads] != [read.name for read in before.reads]
