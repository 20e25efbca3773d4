"""Shadow mode checks itself: did a build that hodor would have skipped change anything?"""

from __future__ import annotations

from contextlib import suppress

from hodor.api.protocols import BusyError, SupportsDigest
from hodor.api.values import RelationState, Table
from hodor.engine.ticket import Outcome, Ticket
from hodor.model.observation import Reason
from hodor.model.trace import Verdict
from hodor.observe.context import Context, ShadowRebuild
from hodor.observe.observer import Assessment

_CHECKED = (Reason.NO_NEW_DATA, Reason.SHADOW_MISMATCH)


class ShadowCheck:
    def __init__(self, context: Context, setting: str) -> None:
        self._context, self._setting = context, setting

    def before_build(self, ticket: Ticket, assessment: Assessment) -> None:
        relation = ticket.node.relation
        if relation and ticket.node.kind != "test" and self._should_be_equal(ticket, assessment):
            ticket.content_before = self._content(assessment, self._context.state(relation))

    def after_build(
        self, ticket: Ticket, assessment: Assessment, outcome: Outcome, after: RelationState | None
    ) -> Verdict:
        node, last, before = ticket.node, assessment.last, assessment.facts.target
        same = None
        if node.kind == "test":
            if (
                last
                and last.test_result
                and outcome.test_result
                and self._should_be_equal(ticket, assessment)
            ):
                same = last.test_result.outcome == outcome.test_result.outcome
        elif ticket.content_before is not None and (content := self._content(assessment, after)) is not None:
            same = content == ticket.content_before
        if ticket.decision.reuse and same is not False and node.relation and isinstance(after, Table):
            # Children are decided as if it had been left alone, or one rebuild would wake them all.
            if before and before.version and before.version != after.version:
                relaxed = self._is_relaxed(ticket, assessment)
                rebuild = ShadowRebuild(before.version, after.version, assessment.stamps, relaxed)
                self._context.shadow_rebuilds[node.relation] = rebuild
        return "" if same is None else "agrees" if same else "differs"

    def _should_be_equal(self, ticket: Ticket, assessment: Assessment) -> bool:
        return (
            self._setting != "off"
            and ticket.decision.reason in _CHECKED
            and not self._is_relaxed(ticket, assessment)
        )

    def _is_relaxed(self, ticket: Ticket, assessment: Assessment) -> bool:
        """A config, here or upstream, lets the reused content differ from a build's."""
        facts, last, rebuilds = assessment.facts, assessment.last, self._context.shadow_rebuilds
        return (
            ticket.decision.reason not in _CHECKED
            or assessment.ignores_volatility
            or (last is not None and last.record.code_hash != facts.code_hash)
            or any(
                i.relation in rebuilds and rebuilds[i.relation].relaxed
                for i in facts.inputs.values()
                if i.relation
            )
        )

    def _content(self, assessment: Assessment, state: RelationState | None) -> str | None:
        relation, probe = assessment.facts.node.relation, self._context.catalog.probe
        if not isinstance(state, Table) or relation is None:
            return None
        if state.by_content and not assessment.stamps:
            return state.version
        if isinstance(probe, SupportsDigest) and (state.by_content or self._setting == "on"):
            with suppress(BusyError):
                return self._context.workers.call(lambda: probe.digest(relation, assessment.stamps), "digest")
        return None
