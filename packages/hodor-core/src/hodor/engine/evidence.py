"""What a finished build leaves for later decisions."""

from __future__ import annotations

from collections.abc import Mapping

from hodor.api.values import RelationState, Table
from hodor.engine.continuity import Continuity, columns_read, continuity
from hodor.engine.ticket import Ticket
from hodor.model.hashing import digest
from hodor.model.observation import Input
from hodor.model.trace import Evidence
from hodor.observe.context import Context
from hodor.observe.inputs import built_identity
from hodor.observe.observer import Assessment, Assessor, target_of

_BEHIND = "older"


def fingerprints(assessor: Assessor, assessment: Assessment) -> tuple[str, str]:
    """What another target's build must share to be equivalent: code and data, or the code alone."""
    facts, reach = assessment.facts, assessment.reach
    if facts.obstacle or not reach.is_known:
        return "", ""
    own = (facts.code_hash, assessor.portable_config_hash(facts.node))
    volatile = {name: found.version for name, found in facts.inputs.items() if found.kind == "volatile"}
    # SQL can mask rows by role or by session, which its code does not show.
    kinds = {value.kind for value in reach.volatile}
    by_user = (assessor.user,) * ("user" in kinds)
    recipe = "" if None in reach.recipe or "random" in kinds else digest(own, reach.recipe, *by_user)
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
    seeds_keep_types: bool,
) -> Evidence:
    facts, node, last = assessment.facts, ticket.node, assessment.last
    target = target_of(after) if after else None
    fingerprint, recipe = fingerprints(assessor, assessment)
    source = ticket.source if ticket.action == "clone" else None
    origin = ""
    if source and source.notes.relation and isinstance(after, Table):
        # The source was checked to be at its recorded version.
        origin = built_identity(source, after)
    still_distrusted = bool(last and last.evidence.distrusted and last.record.code_hash == facts.code_hash)
    past = continuity(assessment, after, record_id[:8], restarted=bool(ticket.pre_cloned_from))
    if node.kind == "seed" and seeds_keep_types and not source and past.created_in != past.generation.code:
        # Loaded into an older table, it may differ from what the same file gives anywhere else.
        fingerprint = recipe = ""
    return Evidence(
        generation=past.generation,
        from_scratch=past.from_scratch,
        created_in=past.created_in,
        retyped=past.retyped,
        template_hash=past.template_hash,
        reusable=not node.partial,
        settled=past.settled,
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
        columns_read=columns_read(facts),
        distrusted=verdict == "differs" or (still_distrusted and verdict != "agrees"),
        fresh_as_of_ms=source.fresh_as_of_ms if source else None,
        origin=origin,
        fingerprint=source.evidence.fingerprint if source else fingerprint if inputs_held_still else "",
        recipe=recipe,
        branches=_branches(assessor, assessment, past),
    )


def _branches(assessor: Assessor, assessment: Assessment, past: Continuity) -> tuple[str, ...]:
    node, last = assessment.facts.node, assessment.last
    if node.kind != "incremental" or node.unsupported:
        return ()
    same_template = last is not None and last.evidence.template_hash == past.template_hash
    other = (
        last.evidence.branches[past.from_scratch] if last and same_template and last.evidence.branches else ""
    )
    other = other or assessor.code_when(node, table_exists=past.from_scratch)
    return (assessment.facts.code_hash, other) if past.from_scratch else (other, assessment.facts.code_hash)
