"""A run's decisions ahead of time. What rests on a build that has not happened yet is left open."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

from hodor.api.values import Relation
from hodor.engine.run import Run
from hodor.engine.ticket import Ticket
from hodor.model.node import Node
from hodor.model.observation import Reason
from hodor.model.trace import read_notes
from hodor.observe.effects import Effects, effects_of

Action = Literal["build", "clone", "reuse", "depends"]

# No build of a parent can take these away.
_OWN_REASONS = frozenset(
    {Reason.FULL_REFRESH, Reason.UNSUPPORTED, Reason.NO_HISTORY, Reason.RELATION_MISSING, Reason.CODE_CHANGED}
    | {
        Reason.CONFIG_CHANGED,
        Reason.TARGET_MODIFIED,
        Reason.TARGET_UNREADABLE,
        Reason.NOT_SETTLED,
        Reason.HODOR_ERROR,
    }
)


class Forecast(NamedTuple):
    action: Action
    reason: str
    cause: str
    seconds: float | None = None
    replays_failure: bool = False


class Planner:
    """Give it the nodes parents first."""

    def __init__(self, run: Run) -> None:
        assert run.context and run.environments
        self._run, self._context, self._environments = run, run.context, run.environments
        self._open: dict[Relation, str] = {}
        """What the run may write, and who would."""
        self._anything = ""

    def before_nodes(self, hooks: list[str] | None) -> None:
        """The rendered `on-run-start` hooks, or None if rendering them would run a statement."""
        effects = Effects(unknown=True) if hooks is None else effects_of(self._context, hooks)
        self._open |= dict.fromkeys(effects.writes, "an on-run-start hook")
        if effects.unknown:
            self._anything = "an on-run-start hook"

    def forecast(self, outline: Node, rendered: Node | None, also_reads: Iterable[Relation] = ()) -> Forecast:
        ticket = self._run.decide(outline, lambda: rendered) if rendered else None
        if ticket:
            forecast = self._from_ticket(ticket, also_reads)
        elif outline.unsupported:
            forecast = Forecast("build", Reason.UNSUPPORTED.value, outline.unsupported)
        else:
            forecast = Forecast("depends", "", "its SQL is known only once it renders in a run")
        if forecast.action != "reuse":
            written = ticket.assessment.effects.writes if ticket and ticket.assessment else set()
            self._open |= dict.fromkeys(filter(None, (outline.relation, *written)), outline.unique_id)
        record = self._context.history.record(outline.key)
        return forecast._replace(seconds=read_notes(record).seconds if record else None)

    def _from_ticket(self, ticket: Ticket, also_reads: Iterable[Relation]) -> Forecast:
        node, decision = ticket.node, ticket.decision
        facts = ticket.assessment.facts if ticket.assessment else None
        read = {name: found.relation for name, found in facts.inputs.items()} if facts else {}
        read |= {name: found.relation for name, found in facts.view_inputs.items()} if facts else {}
        relations = [
            *read.values(),
            *(parent.relation for parent in node.parents),
            *also_reads,
            node.relation,
        ]
        writer = next((self._open[r] for r in relations if r and r in self._open), self._anything)
        if node.policy.pre_clone == "always" and self._environments.starting_point(node).source:
            writer = writer or "the clone that it starts from"
        if writer and not self._builds_regardless(ticket, read):
            return Forecast("depends", "", f"on what {writer} produces")
        if ticket.action == "clone" and ticket.source:
            return Forecast("clone", Reason.CLONED.value, f"from {ticket.source.place}")
        result = ticket.source.test_result if ticket.source else None
        fails = bool(result and result.should_error and str(node.config.get("severity")).lower() != "warn")
        return Forecast(ticket.action, decision.reason.value, decision.cause, replays_failure=fails)

    def _builds_regardless(self, ticket: Ticket, read: dict[str, Relation | None]) -> bool:
        decision = ticket.decision
        if ticket.action != "build" or self._environments.might_borrow(ticket.node, decision.reason):
            return False
        if decision.reason in _OWN_REASONS:
            return True
        if decision.reason is Reason.UNKNOWN_UPSTREAM or self._anything:
            # The unknown input may be a parent that does not exist yet.
            return False
        return any(name in read and read[name] not in self._open for name in decision.blame)
