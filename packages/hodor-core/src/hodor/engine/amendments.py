"""Adds to a build's trace what shows only later: a hold, a failure below it, and what the run's end did."""

from __future__ import annotations

import re
import threading
import uuid
from collections.abc import Callable, Sequence
from typing import NamedTuple

from hodor.api.values import Record, Relation
from hodor.engine.finishes import Finishes
from hodor.model.causes import Why
from hodor.model.decision import Decision, Outcome
from hodor.model.durations import format_duration
from hodor.model.hashing import text_digest
from hodor.model.observation import Caveats
from hodor.observe.context import Context
from hodor.observe.lags import Lags
from hodor.observe.run_hooks import Sending, names, sendings, uses
from hodor.state import codec

_MAY_ADD_A_KEY = re.compile(r"\b(alter\s+table|index)\b", re.IGNORECASE)


class _Done(NamedTuple):
    relation: Relation
    was_built: bool
    caveats: Caveats


class Amendments:
    def __init__(self, context: Context, lags: Lags, write: Callable[[Record], None]) -> None:
        self._context, self._lags, self._write = context, lags, write
        self._finishes = Finishes(context)
        self._lock = threading.Lock()
        self._done: dict[str, _Done] = {}

    def after_node(self, decision: Decision, outcome: Outcome) -> None:
        node, now = decision.node, decision.now
        if now is None or node.partial:
            return
        if outcome.status in ("error", "fail"):
            # The cure may be in data that a lag would hold back.
            for key, trace in self._lags.above(now.inputs):
                versions = [found.version for found in trace.inputs.values()]
                if trace.inputs and None not in versions and not trace.past.static:
                    self._amend(key, suspect=True)
        if not outcome.succeeded or node.relation is None:
            return
        if decision.action != "build" and (held_by(decision) or decision.last):
            self._amend(node.key, held_by=held_by(decision))
        self._done[node.key] = _Done(node.relation, decision.action != "reuse", now.caveats)
        if decision.action != "reuse" or node.policy.execute_hooks_on_any_reuse:
            self._finishes.note_hooks(node, now.effects)

    def after_run(self, end_hooks: Sequence[Sequence[str]]) -> None:
        """`end_hooks` holds what each `on-run-end` hook sent."""
        texts = [text for hook in end_hooks for text in hook]
        built = {done.relation for done in self._done.values() if done.was_built}
        stamps = {column for done in self._done.values() for _, column in done.caveats.stamped}
        # A run in which nothing changed should not have to load the parser.
        matters = built or any(
            _MAY_ADD_A_KEY.search(text) or any(names(text, column) for column in stamps) for text in texts
        )
        sent = list(sendings(self._context, end_hooks)) if matters else []
        timed, keys = _written_by_time(sent), set(map(text_digest, texts))
        for key, (relation, was_built, caveats) in self._done.items():
            trace = self._context.history.last(key) if caveats.run_hooks or texts else None
            if caveats.run_hooks:
                is_used = any(uses(it.text, it.steps, caveats.stamped) for it in sent)
                self._amend(key, stamps_cleared_by="" if is_used else caveats.run_hooks)
            if trace and (was_built or relation in timed):
                self._amend(key, timed_by_run_hook=relation in timed)
            if trace and trace.around.finish and not keys.issuperset(trace.around.finish.expected):
                # A build would now go without it.
                self._amend(key, finish=None)
        for key, finish in self._finishes.found(sent, built):
            self._amend(key, finish=finish)

    def _amend(self, key: str, **changes: object) -> None:
        history = self._context.history
        with self._lock:
            record, trace = history.record(key), history.last(key)
            if record and trace and (around := trace.around._replace(**changes)) != trace.around:
                amended = codec.amended(record, trace, around, str(uuid.uuid4()))
                history.add(amended)
                self._write(amended)


def held_by(decision: Decision) -> str:
    """The config that leaves the node's table behind its inputs."""
    why = decision.cause.why if decision.action != "build" else None
    if why in (Why.WITHIN_LAG, Why.CLONED_BEHIND):
        return f"its lag of {format_duration(decision.node.policy.lag_tolerance)}"
    return "require_fresh_data_from: all" if why is Why.WAITING else ""


def _written_by_time(sent: list[Sending]) -> set[Relation]:
    steps = (step for it in sent for step in it.steps if step.statement.volatile)
    return {relation for step in steps if step.statement.again != "appends" for relation in step.targets}
