"""Shadow mode checks itself: did a build that hodor would have skipped change anything?"""

from __future__ import annotations

from contextlib import suppress

from hodor.api.protocols import BusyError, SupportsDigest
from hodor.api.values import RelationState, Table
from hodor.model.causes import Reason
from hodor.model.decision import Decision, Outcome
from hodor.model.notes import Verdict
from hodor.model.observation import Observation
from hodor.observe.context import Context, ShadowRebuild
from hodor.rules.changes import compare

_CHECKED = (Reason.NO_NEW_DATA, Reason.SHADOW_MISMATCH)


class ShadowCheck:
    def __init__(self, context: Context, setting: str) -> None:
        self._context, self._setting = context, setting

    def before_build(self, decision: Decision) -> Decision:
        node, now = decision.node, decision.now
        if now and node.relation and not node.kind.is_check and self._should_be_equal(decision):
            return decision._replace(content_before=self._content(now, self._context.state(node.relation)))
        return decision

    def after_build(self, decision: Decision, outcome: Outcome, after: RelationState | None) -> Verdict:
        node, now, last = decision.node, decision.now, decision.last
        assert now is not None
        same = None
        if node.kind.is_check:
            if last and last.test_result and outcome.test_result and self._should_be_equal(decision):
                same = last.test_result.outcome == outcome.test_result.outcome
        elif decision.content_before is not None and (content := self._content(now, after)) is not None:
            same = content == decision.content_before
        if decision.cause.allows_reuse and same is not False and node.relation and isinstance(after, Table):
            # Children are decided as if it had been left alone, or one rebuild would wake them all.
            if now.output and now.output.version and now.output.version != after.version:
                self._context.shadow_rebuilds[node.relation] = ShadowRebuild(
                    now.output.version, after.version, now.caveats.stamps, self._is_relaxed(decision)
                )
        return "" if same is None else "agrees" if same else "differs"

    def _should_be_equal(self, decision: Decision) -> bool:
        return self._setting != "off" and not self._is_relaxed(decision)

    def _is_relaxed(self, decision: Decision) -> bool:
        """A config, here or upstream, lets the reused content differ from a build's."""
        now, last, rebuilds = decision.now, decision.last, self._context.shadow_rebuilds
        if decision.reason not in _CHECKED or now is None or last is None:
            return True
        upstream = (
            rebuilds[it.relation] for it in now.inputs.values() if it.relation in rebuilds and it.relation
        )
        return (
            now.caveats.ignores_volatility
            or bool(compare(now, last).edit)
            or any(r.relaxed for r in upstream)
        )

    def _content(self, now: Observation, state: RelationState | None) -> str | None:
        relation, stamps, probe = now.node.relation, now.caveats.stamps, self._context.catalog.probe
        if not isinstance(state, Table) or relation is None:
            return None
        if state.by_content and not stamps:
            return state.version
        if isinstance(probe, SupportsDigest) and (state.by_content or self._setting == "on"):
            with suppress(BusyError):
                return self._context.workers.call(lambda: probe.digest(relation, stamps), "digest")
        return None
