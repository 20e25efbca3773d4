"""One dbt invocation, and the one boundary at which hodor's errors turn into warnings and builds."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from hodor.api.protocols import SupportsFunctions
from hodor.api.values import Function, HodorError, Record
from hodor.calls.errors import describe
from hodor.engine.environments import Environments, Offer
from hodor.engine.records import Records
from hodor.engine.shadow import ShadowCheck
from hodor.engine.startup import Setup, Startup
from hodor.engine.tally import Tally
from hodor.engine.ticket import Outcome, Ticket
from hodor.model.node import Node
from hodor.model.observation import Decision, Reason
from hodor.model.trace import Build, Verdict
from hodor.observe.context import Context
from hodor.observe.effects import Effects, apply_effects, effects_of
from hodor.observe.observer import Assessor
from hodor.rules.decide import decide
from hodor.state.history import History
from hodor.state.recorder import Recorder

T = TypeVar("T")
_MOST_WARNINGS = 25


@dataclass(frozen=True)
class _Engine:
    context: Context
    assessor: Assessor
    environments: Environments
    shadow: ShadowCheck


class Run:
    """No method raises an `Exception`."""

    def __init__(self, setup: Setup) -> None:
        self.settings = setup.settings
        self._setup = setup
        self._shadow = setup.settings.mode == "shadow"
        self._warned: set[str] = set()
        self._lock = threading.RLock()
        self._tally = Tally(shadow=self._shadow)
        self._records = Records(setup.scope, setup.invocation_id, setup.settings.mode)
        self._startup = Startup(setup, self._failed)
        self._started = self._asked_store = False
        self._history: History | None = None
        self.rules = self._startup.rules
        self.cancelled = False
        self._engine: _Engine | None = None
        self._recorder: Recorder | None = None
        self.blind = Decision(Reason.UNKNOWN_UPSTREAM, "no probe is installed for this adapter")
        """The decision for every node when hodor cannot look."""

    @property
    def context(self) -> Context | None:
        return self._engine.context if self._engine else None

    @property
    def environments(self) -> Environments | None:
        return self._engine.environments if self._engine else None

    def guard(self, doing: str, call: Callable[[], T], otherwise: T) -> T:
        try:
            return call()
        except Exception as error:
            self._failed(f"Could not {doing}: {describe(error)}", once_for=describe(error))
            return otherwise

    def warn(self, message: str, once_for: str = "") -> None:
        with self._lock:
            if (once_for or message) in self._warned or len(self._warned) >= _MOST_WARNINGS:
                return
            self._warned.add(once_for or message)
        self._setup.warn(message)

    def begin_reading(self, *, prefetch: bool) -> None:
        self.guard("start reading", lambda: self._startup.begin_reading(prefetch=prefetch), None)

    def history(self) -> History | None:
        """Wait for the records. None if the store cannot be read."""
        if not self._asked_store:
            self._asked_store = True
            try:
                self._history = self._startup.history()
            except HodorError as error:
                self.blind = Decision(Reason.NO_HISTORY, "the state store could not be read")
                self._failed(str(error))
        return self._history

    def functions(self, names: Collection[str]) -> Mapping[str, Function | None]:
        """Unlike the catalog's, this answers before the run has started too."""
        probe = self._setup.probe
        if context := self.context:
            return context.catalog.functions(names)
        if isinstance(probe, SupportsFunctions):
            return self._startup.ask(lambda: probe.functions(list(names)))
        return {}

    def start(self) -> None:
        """Wait for the records and the warehouse's first answer."""
        if self._started:
            return
        self._started = True
        if self.history() is None:
            return
        assert self._startup.store is not None
        self._recorder = Recorder(self._startup.store, self._startup.store_worker, self._write_failed)
        if self._setup.probe:
            self.blind = Decision(Reason.HODOR_ERROR, "the warehouse could not be read")
            self._engine = self.guard("read the warehouse, so everything builds", self._build, None)

    def decide(self, plain: Node, describe_node: Callable[[], Node]) -> Ticket:
        """`plain` is the little that is known of the node should `describe_node` fail."""
        engine = self._engine
        if engine is None:
            return Ticket(plain, self.blind)
        try:
            return self._decide(engine, describe_node())
        except Exception as error:
            self._failed(
                f"Could not decide {plain.unique_id}, so it builds: {describe(error)}", describe(error)
            )
            return Ticket(plain, Decision(Reason.HODOR_ERROR, self._setup.scrub(describe(error))))

    def clone(self, ticket: Ticket, adopt: Callable[[], None]) -> bool:
        """Carry out a clone and let dbt `adopt` the table. On failure the ticket becomes a build's."""
        engine, source = self._engine, ticket.source
        assert engine and source
        try:
            engine.environments.clone(source, ticket.node)
            adopt()
        except Exception as error:
            self._failed(f"Could not clone {source.place}, so it builds: {describe(error)}", describe(error))
            ticket.build_instead(self._setup.scrub(describe(error)))
            return False
        ticket.decision = Decision(
            Reason.CLONED, f"cloned from {source.place}" + " (within its lag)" * ticket.behind
        )
        return True

    def starting_point(self, outline: Callable[[], Node]) -> Offer:
        """The base's table, if an incremental model or snapshot should start from it."""
        engine = self._engine
        if engine is None:
            return Offer()
        return self.guard(
            "start from a clone", lambda: engine.environments.starting_point(outline()), Offer()
        )

    def pre_clone(self, source: Build, outline: Callable[[], Node], adopt: Callable[[bool], None]) -> bool:
        """`adopt` is told whether the table was refilled, and so has all that it had."""

        def attempt() -> bool:
            assert self._engine is not None
            adopt(self._engine.environments.clone(source, outline()))
            return True

        return self.guard("start from a clone", attempt, False)

    def note_deferred(self, unique_id: str) -> None:
        self._tally.deferred(unique_id)

    def saw_statements(self, statements: Iterable[str] | None, key: str = "") -> None:
        """Statements ran outside a plain build; None if there is no telling which. `key` is their node's."""
        if context := self.context:

            def analyse() -> Effects:
                context.analysis.recall(context.history.last(key))
                return effects_of(context, statements or (), sent=True)

            effects = statements and self.guard("analyse a statement", analyse, None)
            apply_effects(context, effects) if effects else context.catalog.written(None)

    def finish(self, ticket: Ticket, outcome: Outcome) -> None:
        self._tally.count(ticket)
        record = self.guard(f"record {ticket.node.unique_id}", lambda: self._conclude(ticket, outcome), None)
        if record is None:
            self.saw_statements(None)
            record = self.guard(
                "record a node", lambda: self._records.bare(ticket, outcome, self.context), None
            )
        if record and self._engine and record.built_at_ms is not None and outcome.succeeded:
            self._engine.context.history.add(record)
        if record and self._recorder:
            self._recorder.add(record)

    def cancel(self) -> None:
        """dbt is cancelling its queries, hodor's among them. Nobody should wait for an answer now."""
        self.cancelled = True
        self._startup.stop_reading()

    def flush(self, seconds: float | None = None) -> None:
        if recorder := self._recorder:
            self.guard("write the records", lambda: recorder.flush(seconds), None)

    def close(self) -> None:
        self._recorder = self._engine = None
        self.guard("close the store", self._startup.close, None)

    def summary(self) -> list[str]:
        base = self.settings.defer_to_target
        return self._tally.borrowed(base) + (self._tally.lines() if self._started else [])

    def _build(self) -> _Engine:
        context = self._startup.context()
        assessor = Assessor(context)
        environments = Environments(context, assessor, self.settings, self._setup.scope.target)
        return _Engine(context, assessor, environments, ShadowCheck(context, self.settings.shadow_check))

    def _decide(self, engine: _Engine, node: Node) -> Ticket:
        knew_others = engine.context.history.knows_others
        assessment = engine.assessor.assess(node)
        decision = decide(assessment.facts, assessment.last, assessment.started_ms)
        if not (decision.reuse or knew_others) and engine.environments.learn_of_others(node, decision.reason):
            return self._decide(engine, node)
        if decision.reason in (Reason.UNKNOWN_UPSTREAM, Reason.TARGET_UNREADABLE):
            # These quote a plugin.
            decision = decision._replace(cause=self._setup.scrub(decision.cause))
        ticket = Ticket(node, decision, assessment)
        if self._shadow:
            self.guard(
                f"check {node.unique_id}", lambda: engine.shadow.before_build(ticket, assessment), None
            )
        elif decision.reuse:
            ticket.action, ticket.source = "reuse", assessment.last
        else:
            offer = engine.environments.equivalent(assessment, decision.reason)
            ticket.source, ticket.behind, ticket.not_cloned = offer
            if offer.source and node.kind == "test":
                ticket.action = "reuse"
                ticket.decision = Decision(Reason.NO_NEW_DATA, f"replayed from {offer.source.place}")
            elif offer.source:
                ticket.action = "clone"
        return ticket

    def _conclude(self, ticket: Ticket, outcome: Outcome) -> Record:
        engine, assessment, node = self._engine, ticket.assessment, ticket.node
        if engine is None or assessment is None:
            self.saw_statements(None)
            return self._records.bare(ticket, outcome, self.context)
        context = engine.context
        if ticket.action != "reuse" or node.policy.execute_hooks_on_any_reuse:
            apply_effects(context, assessment.effects)
        if node.writes_anything:
            context.catalog.written(None)
        for relation in node.also_writes:
            context.catalog.built(relation)
        after = None
        verdict: Verdict = ""
        if ticket.action != "reuse" and node.relation:
            context.catalog.built(node.relation)
            after = context.state(node.relation) if outcome.succeeded and not node.partial else None
        if self._shadow and outcome.succeeded:
            verdict = engine.shadow.after_build(ticket, assessment, outcome, after)
            self._tally.note(verdict)
        if verdict == "differs":
            self.warn(
                f"{node.unique_id} would have been reused, but building it changed it. It has an input that"
                " hodor cannot see, or its result depends on row order. It now builds until its code"
                " changes or a later shadow check agrees."
            )
        return self._records.full(ticket, outcome, context, engine.assessor, after, verdict)

    def _failed(self, message: str, once_for: str = "") -> None:
        if self.cancelled and once_for != "write":
            return
        self._tally.note("error")
        self.warn(message, once_for)

    def _write_failed(self, message: str) -> None:
        self._failed(message, once_for="write")
