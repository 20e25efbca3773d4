"""What other targets hold that this one can take: tables to clone or to start from, and test results."""

from __future__ import annotations

from typing import NamedTuple

from hodor.api.protocols import SupportsClone, SupportsRefill
from hodor.api.values import Missing, Relation, Table
from hodor.config.settings import Settings
from hodor.engine.clone_limits import why_not_like_a_build
from hodor.engine.evidence import fingerprints
from hodor.model.node import Node
from hodor.model.observation import Reason
from hodor.model.trace import Build
from hodor.observe.context import Context
from hodor.observe.inputs import built_identity
from hodor.observe.observer import Assessment, Assessor
from hodor.state.base import Base

_ALWAYS_BUILT = (Reason.FULL_REFRESH, Reason.UNSUPPORTED, Reason.SHADOW_MISMATCH, Reason.NOT_SETTLED)
_LIFTED_BY = "set pre_clone to start from it all the same"


class Offer(NamedTuple):
    """Another target's build, or why there is none to take."""

    source: Build | None = None
    behind: bool = False
    """It is older than the inputs, as the node's lag allows."""
    why_not: str = ""


class Environments:
    def __init__(self, context: Context, assessor: Assessor, settings: Settings, target: str) -> None:
        self._context, self._assessor, self._settings = context, assessor, settings
        self._base = Base(context.history, settings.defer_to_target)
        self._in_base = target == self._base.name
        self._refusal = ""
        if settings.allow_clones is False:
            self._refusal = "allow_clones is false"
        elif not isinstance(context.catalog.probe, SupportsClone):
            self._refusal = "the warehouse's probe cannot clone"
        self._asks = settings.mode == "on" and (not self._in_base or bool(settings.allow_clones))

    def learn_of_others(self, node: Node, reason: Reason) -> bool:
        """Load the other targets' records if this node's build could be shared. They name deferred views."""
        if not self._might_share(node, reason):
            return False
        self._context.history.records_of(node.unique_id)
        return True

    def might_borrow(self, node: Node, reason: Reason) -> bool:
        """Whether `equivalent` could find something once the node's parents are in place."""
        return self._might_share(node, reason) and bool(self._candidates(node))

    def equivalent(self, assessment: Assessment, reason: Reason) -> Offer:
        """A build that can stand in for this one."""
        node = assessment.facts.node
        if not self._might_share(node, reason):
            explains = self._asks and node.kind in ("table", "seed", "snapshot")
            return Offer(why_not=(self._refusal or f"{reason.value} calls for a build") * explains)
        candidates = self._candidates(node)
        if node.kind == "test":
            fingerprint = (
                fingerprints(self._assessor, assessment)[0] if candidates and not node.relation else ""
            )
            same = (b for b in candidates if fingerprint and b.evidence.fingerprint == fingerprint)
            return Offer(next((build for build in same if build.test_result), None))
        if not candidates:
            return Offer(why_not=f"{self._base.name} has no usable build of it")
        if why := self._why_not_replaced(assessment):
            return Offer(why_not=why)
        offers = [self._compare(build, assessment) for build in candidates]
        why = offers[0].why_not
        for offer in sorted(offers, key=lambda offer: offer.behind):
            if offer.source and not (why := self._why_not_intact(offer.source, node)):
                why = why_not_like_a_build(self._context, node, starts_from_it=False)
                return Offer(why_not=why) if why else offer
        return Offer(why_not=why)

    def starting_point(self, node: Node) -> Offer:
        """The base's build from which an incremental model or snapshot should start."""
        wanted = node.policy.pre_clone
        if (
            not self._asks
            or self._in_base
            or node.kind not in ("incremental", "snapshot")
            or not node.relation
        ):
            return Offer()
        if self._refusal or wanted == "never":
            return Offer(why_not=self._refusal or "pre_clone is never")
        if node.full_refresh or node.always_from_scratch or node.partial:
            return Offer()
        if wanted != "always" and not isinstance(self._context.state(node.relation), Missing):
            return Offer()
        builds = self._context.history.builds_of(node.unique_id)
        source = next((build for build in builds if build.record.target_name == self._base.name), None)
        if source is None:
            return Offer(why_not=f"{self._base.name} has no usable build of it")
        why = self._why_other_code(source, node) if wanted == "if_same_code" else ""
        why = why or self._why_not_intact(source, node)
        why = why or why_not_like_a_build(self._context, node, starts_from_it=True)
        return Offer(why_not=why) if why else Offer(source)

    def clone(self, source: Build, node: Node) -> bool:
        """Returns whether the table that was there was kept, and only given other rows."""
        probe, version, original = (
            self._context.catalog.probe,
            source.record.data_version,
            source.notes.relation,
        )
        assert isinstance(probe, SupportsClone) and original and version and node.relation and node.spelled
        try:
            if isinstance(probe, SupportsRefill) and self._is_written_in_place(node):
                probe.refill(original, node.spelled, version=version)
                return True
            probe.clone(original, node.spelled, version=version, independent=self._must_be_deep(source, node))
            return False
        finally:
            self._context.catalog.built(node.relation)

    def _might_share(self, node: Node, reason: Reason) -> bool:
        may_clone = self._asks and not self._refusal
        return (
            may_clone and reason not in _ALWAYS_BUILT and node.kind in ("table", "seed", "snapshot", "test")
        )

    def _candidates(self, node: Node) -> list[Build]:
        """Data flows from the base outward, unless the user lets it flow from anywhere."""
        return [
            build
            for build in self._context.history.builds_of(node.unique_id)
            if self._settings.allow_clones or build.record.target_name == self._base.name
            if build.evidence.settled and not build.evidence.distrusted
        ]

    def _why_not_replaced(self, assessment: Assessment) -> str:
        node, target = assessment.facts.node, assessment.facts.target
        if not assessment.idempotent:
            return "its build depends on its own table"
        if node.kind == "snapshot" and node.policy.pre_clone == "never":
            return "pre_clone is never"
        if node.kind == "table" or (target and not target.exists):
            return ""
        # Where dbt replaces a seed, it still refuses to replace a view with one.
        is_replaced = node.kind == "seed" and not self._context.environment.seeds_keep_types
        if is_replaced and node.relation and isinstance(self._context.state(node.relation), Table):
            return ""
        return "dbt writes it in place, which keeps what a clone would lose"

    def _compare(self, source: Build, assessment: Assessment) -> Offer:
        facts, last, name = assessment.facts, assessment.last, source.record.target_name
        fingerprint, recipe = fingerprints(self._assessor, assessment)
        if not fingerprint:
            return Offer(why_not="not all of its inputs have versions")
        if source.evidence.fingerprint == fingerprint:
            return Offer(source)
        if source.record.code_hash != facts.code_hash:
            return Offer(why_not=f"its code differs from {name}'s")
        if not recipe or source.evidence.recipe != recipe:
            return Offer(why_not=f"its config, or something upstream, differs from {name}'s")
        lag_ms = facts.node.policy.lag_tolerance * 1000
        oldest_ms = max(self._context.clock.now_ms() - lag_ms, last.fresh_as_of_ms if last else 0)
        if lag_ms and source.fresh_as_of_ms > oldest_ms and self._has_the_inputs_of(source, assessment):
            return Offer(source, behind=True)
        return Offer(why_not=f"{name}'s table was built from other data")

    def _has_the_inputs_of(self, source: Build, assessment: Assessment) -> bool:
        """Whether its table lags behind the very inputs that this target has, or copies of them."""
        return all(
            name in source.upstreams
            or (found.relation and self._is_copy(found.relation, source.record.target_name))
            for name, found in assessment.reach.inputs.items()
        )

    def _is_copy(self, relation: Relation, target: str) -> bool:
        history, state = self._context.history, self._context.state(relation)
        if not isinstance(state, Table) or not (own := history.voucher(relation, state.version)):
            return False
        theirs = (b for b in history.builds_of(own.record.unique_id) if b.record.target_name == target)
        newest = next(theirs, None)
        return newest is not None and built_identity(newest, state) == built_identity(own, state)

    def _why_other_code(self, source: Build, node: Node) -> str:
        """SQL may mask data outside production: in either of its branches, anywhere upstream, or by role."""
        name, evidence, graph = self._base.name, source.evidence, self._context.graph
        as_there = graph.preview(node.unique_id, table_exists=not evidence.from_scratch)
        is_incremental = node.kind == "incremental"
        if as_there is None or not evidence.recipe or (is_incremental and not all(evidence.branches or [""])):
            return f"what shapes its rows cannot be compared with {name}'s; {_LIFTED_BY}"
        if fingerprints(self._assessor, self._assessor.assess(as_there))[1] != evidence.recipe:
            return f"its code or config, or something upstream, differs from {name}'s; {_LIFTED_BY}"
        exists = evidence.from_scratch
        if (
            is_incremental
            and self._assessor.code_when(node, table_exists=exists) != evidence.branches[exists]
        ):
            return f"its SQL differs from {name}'s in one branch of is_incremental(); {_LIFTED_BY}"
        return ""

    def _why_not_intact(self, source: Build, node: Node) -> str:
        relation, context = source.notes.relation, self._context
        if relation is None or node.relation is None or relation == node.relation:
            return f"its relation is {source.record.target_name}'s too"
        if not self._in_base and self._base.builds(node.relation):
            return f"its relation is {self._base.name}'s too"
        state = context.state(relation)
        if not isinstance(state, Table):
            return f"{source.place} cannot be read, or is gone"
        if (state.version, state.annotations) != (source.record.data_version, source.evidence.annotations):
            return f"{source.place} was changed after its build"
        if node.kind in ("incremental", "snapshot") and isinstance(context.catalog.probe, SupportsRefill):
            own = context.state(node.relation)
            if not isinstance(own, Missing) and not (isinstance(own, Table) and own.columns == state.columns):
                return f"its columns differ from those of {source.place}; drop it to start anew"
        return ""

    def _is_written_in_place(self, node: Node) -> bool:
        state = self._context.state(node.relation) if node.relation else None
        return node.kind in ("incremental", "snapshot") and isinstance(state, Table)

    def _must_be_deep(self, source: Build, node: Node) -> bool:
        record, depth = source.record, self._settings.clone_depth
        # Only the base's own tables can be counted on to stay.
        if record.target_name != self._base.name or record.action == "clone":
            return True
        # dbt-databricks replaces a seed in place, which a shallow clone refuses.
        if record.resource_type == "seed":
            return True
        # A shallow clone can make the warehouse refuse to drop its source.
        return depth == "deep" or (depth == "auto" and node.rebuild_drops)
