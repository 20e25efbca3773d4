"""What a build inherits from the builds before it: its generation, and whether its table has settled."""

from __future__ import annotations

from typing import NamedTuple

from hodor.api.values import RelationState, Table
from hodor.model.hashing import digest
from hodor.model.observation import Facts
from hodor.model.trace import Build, Generation
from hodor.observe.observer import Assessment
from hodor.rules.decide import changes

# A build of these runs on the table that is there.
_CUMULATIVE = ("incremental", "snapshot", "seed")


class Continuity(NamedTuple):
    """Each field is the one of the same name in `Evidence`."""

    generation: Generation
    settled: bool
    from_scratch: bool
    created_in: str
    retyped: bool
    template_hash: str


def continuity(
    assessment: Assessment, after: RelationState | None, fresh: str, *, restarted: bool
) -> Continuity:
    """`fresh` names the generation, should it be a new one."""
    facts, node, before = assessment.facts, assessment.facts.node, assessment.facts.target
    last = None if restarted else assessment.last
    was_a_table = bool(before and before.exists and not before.columns)
    from_scratch = not was_a_table or (node.full_refresh and node.kind != "snapshot")
    template = ""
    if node.unsupported or node.kind == "incremental":
        template = digest(node.unrendered_hash(), node.variables_hash(), node.ephemerals_hash)

    generation = Generation(fresh, "")
    if last and not _has_new_code(facts, last, template, from_scratch):
        generation = last.evidence.generation
        if changes(facts, last).unexplained:
            generation = generation._replace(doubt=fresh)
    inherits = last and not from_scratch and node.kind in _CUMULATIVE
    created_in = generation.code if from_scratch else last.evidence.created_in if last and inherits else ""
    retyped = bool(last and inherits and (last.evidence.retyped or _is_retyped(facts, last)))

    # A first or full build runs other SQL than the next one will, so it shows nothing about that.
    by_shape = assessment.idempotent and not retyped and not (from_scratch and node.kind == "incremental")
    if isinstance(after, Table) and after.columns:
        by_shape &= {name.lower() for name, _ in after.columns}.issuperset(node.checked_columns)
    unchanged = bool(
        not from_scratch and before and isinstance(after, Table) and before.version == after.version
    )
    cumulative = node.kind in _CUMULATIVE
    return Continuity(
        generation,
        by_shape or unchanged,
        from_scratch and cumulative,
        created_in * cumulative,
        retyped,
        template,
    )


def columns_read(facts: Facts) -> dict[str, tuple[tuple[str, str], ...] | None]:
    if facts.node.kind in _CUMULATIVE:
        return {name: found.columns for name, found in facts.inputs.items() if found.columns}
    return {name: read.columns for name, read in facts.view_inputs.items()}


def _has_new_code(facts: Facts, last: Build, template: str, from_scratch: bool) -> bool:
    node, evidence = facts.node, last.evidence
    if facts.config_hash != last.record.config_hash or changes(facts, last).code:
        return True
    if node.kind in _CUMULATIVE and from_scratch and evidence.created_in != evidence.generation.code:
        # Only now do earlier edits reach the old rows.
        return True
    if node.unsupported and template != evidence.template_hash:
        return True
    if node.kind == "incremental" and from_scratch != evidence.from_scratch:
        # is_incremental() changed the SQL by itself, so only the template can tell.
        return template != evidence.template_hash
    return facts.code_hash != last.record.code_hash


def _is_retyped(facts: Facts, last: Build) -> bool:
    for name, now in columns_read(facts).items():
        before = dict(last.evidence.columns_read.get(name) or ())
        if any(before.get(column, kind) != kind for column, kind in now or ()):
            return True
    return False
