"""What other targets hold that this one can take: tables to clone, test results, relations to defer to."""

from __future__ import annotations

from hodor.engine.assess import Assessment, Assessor
from hodor.engine.context import Context
from hodor.engine.evidence import fingerprints
from hodor.facts import Reason
from hodor.node import Node
from hodor.protocols import SupportsClone
from hodor.settings import Settings
from hodor.stored import Build, read_notes
from hodor.values import Missing, Relation, Table

_ALWAYS_BUILT = (Reason.FULL_REFRESH, Reason.UNSUPPORTED, Reason.SHADOW_MISMATCH, Reason.NOT_SETTLED)


class Environments:
    def __init__(self, context: Context, assessor: Assessor, settings: Settings, target: str) -> None:
        self._context, self._assessor = context, assessor
        self._base = settings.defer_to_target
        self._in_base = target == self._base
        allowed = not self._in_base if settings.allow_clones is None else settings.allow_clones
        self._may_clone = (
            settings.mode == "on" and allowed and isinstance(context.catalog.probe, SupportsClone)
        )
        self.may_defer = settings.mode == "on" and not self._in_base

    def learn_of_others(self, node: Node, reason: Reason) -> bool:
        """Load the other targets' records if this node's build could be shared. They name deferred views."""
        if not self._might_share(node, reason):
            return False
        self._context.history.records_of(node.unique_id)
        return True

    def equivalent(self, assessment: Assessment, reason: Reason) -> tuple[Build, bool] | None:
        """Another target's build that can stand in for this one, and whether it lags behind the inputs."""
        node = assessment.facts.node
        if not self._might_share(node, reason) or not self._can_take(assessment):
            return None
        candidates = [b for b in self._context.history.builds_of(node.unique_id) if _is_sound(b)]
        if not candidates:
            return None
        fingerprint, recipe = fingerprints(self._assessor, assessment)
        oldest_ms = self._context.clock.now_ms() - node.policy.lag_tolerance * 1000
        exact = [(b, False) for b in candidates if fingerprint and b.evidence.fingerprint == fingerprint]
        if node.kind == "test":
            return next((found for found in exact if found[0].test_result), None)
        lagging = [
            (build, True)
            for build in candidates
            if recipe and build.evidence.recipe == recipe and node.policy.lag_tolerance
            if build.fresh_as_of_ms > max(oldest_ms, assessment.last.fresh_as_of_ms if assessment.last else 0)
        ]
        return next((found for found in exact + lagging if self._is_intact(found[0], node)), None)

    def might_borrow(self, node: Node, reason: Reason) -> bool:
        """Whether `equivalent` could find something once the node's parents are in place."""
        return self._might_share(node, reason) and bool(self._context.history.builds_of(node.unique_id))

    def starting_point(self, node: Node) -> Build | None:
        """The base's build from which an incremental model or snapshot should start."""
        wanted = node.policy.pre_clone
        if not self._may_clone or self._in_base or wanted == "never" or node.relation is None:
            return None
        if node.kind not in ("incremental", "snapshot") or node.full_refresh or node.partial:
            return None
        if node.has_constraints:
            return None
        if wanted == "if_missing" and not isinstance(self._context.state(node.relation), Missing):
            return None
        builds = self._context.history.builds_of(node.unique_id)
        newest = next((build for build in builds if build.record.target_name == self._base), None)
        return newest if newest and self._is_intact(newest, node) else None

    def clone(self, source: Build, node: Node) -> None:
        probe = self._context.catalog.probe
        assert isinstance(probe, SupportsClone) and source.notes.relation and source.record.data_version
        assert node.relation and node.spelled
        # Only the base's own tables can be counted on to stay.
        independent = source.record.target_name != self._base or source.record.action == "clone"
        # dbt-databricks replaces a seed in place, which a shallow clone refuses.
        independent |= source.record.resource_type == "seed"
        try:
            probe.clone(
                source.notes.relation,
                node.spelled,
                version=source.record.data_version,
                independent=independent,
            )
        finally:
            self._context.catalog.built(node.relation)

    def base_relation(self, unique_id: str) -> tuple[Relation, Relation] | None:
        """Where the base keeps a node, as hodor and as dbt spell it. Any release's notes can tell."""
        records = [r for r in self._context.history.records_of(unique_id) if r.target_name == self._base]
        for record in sorted(records, key=lambda record: -(record.built_at_ms or 0)):
            notes = read_notes(record)
            if notes.relation and not isinstance(self._context.state(notes.relation), Missing):
                return notes.relation, notes.spelled or notes.relation
        return None

    def _might_share(self, node: Node, reason: Reason) -> bool:
        return self._may_clone and reason not in _ALWAYS_BUILT and node.kind not in ("view", "incremental")

    def _can_take(self, assessment: Assessment) -> bool:
        facts, effects = assessment.facts, assessment.effects
        node = facts.node
        if node.kind == "test":
            return node.relation is None and any(found.cloned for found in facts.inputs.values())
        if effects.writes or effects.unknown or node.has_constraints or not assessment.idempotent:
            return False
        if node.kind == "snapshot":
            return bool(facts.target and not facts.target.exists) and node.policy.pre_clone != "never"
        return node.kind in ("table", "seed")

    def _is_intact(self, source: Build, node: Node) -> bool:
        relation, history = source.notes.relation, self._context.history
        if relation is None or node.relation is None or relation == node.relation:
            return False
        if not self._in_base and history.is_built_by(self._base, node.relation):
            return False
        state = self._context.state(relation)
        if not isinstance(state, Table) or state.version != source.record.data_version:
            return False
        if node.kind == "seed" and self._context.environment.seeds_keep_types:
            own = self._context.state(node.relation)
            return isinstance(own, Missing) or (isinstance(own, Table) and own.columns == state.columns)
        return True


def _is_sound(build: Build) -> bool:
    return build.evidence.settled and not build.evidence.distrusted
