"""What a finished build leaves for later decisions."""

from __future__ import annotations

from collections.abc import Mapping

from hodor.engine.assess import Assessment, Assessor, target_of
from hodor.engine.context import Context
from hodor.engine.inputs import table_identity
from hodor.engine.ticket import Ticket
from hodor.facts import Input
from hodor.hashing import digest
from hodor.rules import changes
from hodor.stored import Evidence, Generation
from hodor.values import RelationState, Table

_BEHIND = "older"


def fingerprints(assessor: Assessor, assessment: Assessment) -> tuple[str, str]:
    """What another target's build must share to be equivalent: code and data, or the code alone."""
    facts, reach = assessment.facts, assessment.reach
    if facts.obstacle or not reach.is_known:
        return "", ""
    own = (facts.code_hash, assessor.portable_config_hash(facts.node))
    volatile = {name: found.version for name, found in facts.inputs.items() if found.kind == "volatile"}
    recipe = "" if None in reach.recipe else digest(own, reach.recipe)
    return digest(own, reach.identity, volatile), recipe


def upstreams_of(context: Context, ticket: Ticket, inputs: Mapping[str, Input]) -> dict[str, str | None]:
    """The versions read before the build, less any that this run rewrote meanwhile."""
    versions = {name: found.version for name, found in inputs.items()}
    if ticket.behind:
        return {
            name: version if inputs[name].kind == "code" else _BEHIND for name, version in versions.items()
        }
    if ticket.action == "build":
        tables = {found.relation: name for name, found in inputs.items() if found.relation and found.version}
        for relation, state in context.states(tables).items():
            name = tables[relation]
            if isinstance(state, Table) and not str(versions[name]).startswith(state.version):
                versions[name] = None
    return versions


def evidence_of(
    assessor: Assessor,
    ticket: Ticket,
    assessment: Assessment,
    after: RelationState | None,
    *,
    record_id: str,
    inputs_held_still: bool,
    verdict: str,
) -> Evidence:
    facts, node, last = assessment.facts, ticket.node, assessment.last
    target = target_of(after) if after else None
    fingerprint, recipe = fingerprints(assessor, assessment)
    source = ticket.source if ticket.action == "clone" else None
    origin = ""
    if source and source.notes.relation and isinstance(after, Table):
        # The source was checked to be at its recorded version.
        as_source = Table(version=source.record.data_version or "", by_content=after.by_content)
        origin = source.evidence.origin or table_identity(source.notes.relation, as_source)
    still_distrusted = bool(last and last.evidence.distrusted and last.record.code_hash == facts.code_hash)
    return Evidence(
        generation=_generation(assessment, record_id[:8], restarted=bool(ticket.pre_cloned_from)),
        reusable=not node.partial,
        settled=_is_settled(assessment, target.version if target else None),
        query=facts.query,
        other_queries=assessment.reach.analyses,
        scripts=assessment.effects.scripts,
        own_text_hash=node.own_text_hash,
        ephemerals_hash=node.ephemerals_hash,
        config=facts.config_digests(),
        annotations=target.annotations if target else "",
        grants=target.grants if target else "",
        own_columns=target.columns if target else "",
        write_mark=after.write_mark if isinstance(after, Table) else "",
        generations={name: found.generation for name, found in facts.inputs.items() if found.generation},
        volatile=tuple(name for name, found in facts.inputs.items() if found.kind == "volatile"),
        static=not node.unsupported and all(i.static or i.kind == "code" for i in facts.inputs.values()),
        columns_read={name: read.columns for name, read in facts.view_inputs.items()},
        distrusted=verdict == "differs" or (still_distrusted and verdict != "agrees"),
        fresh_as_of_ms=source.fresh_as_of_ms if source else None,
        origin=origin,
        fingerprint=source.evidence.fingerprint if source else fingerprint if inputs_held_still else "",
        recipe=recipe,
    )


def _generation(assessment: Assessment, fresh: str, *, restarted: bool) -> Generation:
    facts, last = assessment.facts, assessment.last
    if last is None or restarted:
        return Generation(fresh, "")
    found = changes(facts, last)
    if found.code or (facts.code_hash, facts.config_hash) != (last.record.code_hash, last.record.config_hash):
        return Generation(fresh, "")
    before = last.evidence.generation
    return before._replace(doubt=fresh) if found.unexplained else before


def _is_settled(assessment: Assessment, version_after: str | None) -> bool:
    node, before = assessment.facts.node, assessment.facts.target
    # A first or full build runs other SQL than the next one will, so it shows nothing about that.
    ran_on_itself = bool(before and before.exists and not before.columns and not node.full_refresh)
    if assessment.idempotent and (ran_on_itself or node.kind != "incremental"):
        return True
    return bool(ran_on_itself and before and version_after and before.version == version_after)
