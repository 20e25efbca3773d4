"""From a ticket and its outcome to a row of the state table."""

from __future__ import annotations

import time
import uuid
from importlib.metadata import version

from hodor.api.values import Record, RelationState, Scope, Table
from hodor.engine.evidence import evidence_of, upstreams_of
from hodor.engine.ticket import Outcome, Ticket
from hodor.model.trace import Details, Notes, Verdict, to_json
from hodor.observe.context import Context
from hodor.observe.observer import Assessor, target_of


class Records:
    def __init__(self, scope: Scope, invocation_id: str, mode: str) -> None:
        self._scope, self._invocation_id, self._mode = scope, invocation_id, mode
        self._hodor_version = version("hodor-core")

    def bare(self, ticket: Ticket, outcome: Outcome, context: Context | None) -> Record:
        """A record from which nothing can be reused."""
        now_ms = context.clock.now_ms() if context else int(time.time() * 1000)
        node, reused = ticket.node, ticket.action == "reuse"
        return Record(
            str(uuid.uuid4()),
            self._invocation_id,
            now_ms,
            *self._scope,
            node_key=node.key,
            unique_id=node.unique_id,
            resource_type=node.resource_type,
            mode=self._mode,
            decision="reuse" if ticket.decision.reuse else "build",
            reason=ticket.decision.reason.value,
            action=ticket.action,
            status="reused" if reused else outcome.status,
            text_hash=node.text_hash or None,
            sql_facts=to_json(Details(_notes(ticket, outcome, context))),
            built_at_ms=None if reused else now_ms - int(outcome.seconds * 1000),
            test_result=to_json(outcome.test_result) if outcome.test_result else None,
            hodor_version=self._hodor_version,
        )

    def full(
        self,
        ticket: Ticket,
        outcome: Outcome,
        context: Context,
        assessor: Assessor,
        after: RelationState | None,
        verdict: Verdict,
    ) -> Record:
        assessment = ticket.assessment
        assert assessment is not None
        facts, record = assessment.facts, self.bare(ticket, outcome, context)
        upstreams = upstreams_of(context, ticket, facts.inputs)
        record = record._replace(
            code_hash=facts.code_hash,
            config_hash=facts.config_hash,
            hash_version=context.analysis.hash_version,
            upstreams=to_json(upstreams),
        )
        if ticket.action == "reuse" or not outcome.succeeded:
            reused = facts.target if ticket.action == "reuse" else None
            return record._replace(data_version=reused.version if reused else None)
        evidence = evidence_of(
            assessor,
            ticket,
            assessment,
            after,
            record_id=record.record_id,
            inputs_held_still=None not in upstreams.values(),
            verdict=verdict,
            seeds_keep_types=context.environment.seeds_keep_types,
        )
        return record._replace(
            unrendered_hash=ticket.node.unrendered_hash() or None,
            sql_facts=to_json(Details(_notes(ticket, outcome, context, verdict), evidence)),
            data_version=target_of(after).version if after else None,
            data_changed_at_ms=after.changed_at_ms if isinstance(after, Table) else None,
            built_at_ms=assessment.started_ms,
        )


def _notes(ticket: Ticket, outcome: Outcome, context: Context | None, verdict: Verdict = "") -> Notes:
    node, decision, source = ticket.node, ticket.decision, ticket.source
    owners = {}
    if context and ticket.assessment and decision.blame:
        facts = ticket.assessment.facts
        for name in decision.blame:
            found = facts.inputs.get(name) or facts.view_inputs.get(name)
            relation = found.relation if found else None
            owner = context.graph.owner(relation) if relation else None
            if owner := owner or context.graph.source(relation or name.removeprefix("file ")):
                owners[name] = owner
    stands_in = source if ticket.action != "build" else None
    borrowed = stands_in and ticket.assessment and stands_in is not ticket.assessment.last
    return Notes(
        kind=node.kind,
        relation=node.relation,
        spelled=node.spelled if node.spelled != node.relation else None,
        parents=(node.tested_model,) if node.tested_model else tuple(p.unique_id for p in node.parents),
        cause=decision.cause,
        blame=decision.blame,
        owners=owners,
        seconds=stands_in.notes.seconds if stands_in else round(outcome.seconds, 3),
        due_ms=decision.due_ms,
        cloned_from=stands_in.place if stands_in and borrowed else "",
        pre_cloned_from=ticket.pre_cloned_from,
        not_cloned=ticket.not_cloned,
        deferred={parent.unique_id: str(parent.relation) for parent in node.parents if parent.deferred},
        verdict=verdict,
    )
