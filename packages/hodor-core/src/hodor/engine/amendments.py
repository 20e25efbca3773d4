"""Adds to a build's trace what shows only later: a hold, a failure below it, and what the run's end did."""

from __future__ import annotations

import re
import threading
import uuid
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from hodor.api.values import Record, Relation
from hodor.engine.burdens import Burden, Burdens
from hodor.engine.finishes import Finishes
from hodor.model.around import RUN_HOOKS, WAITING_FOR_ALL, Around
from hodor.model.causes import Why
from hodor.model.decision import Decision, Outcome
from hodor.model.durations import format_duration
from hodor.model.effects import BY_A_HOOK, HookRun
from hodor.model.hashing import text_digest
from hodor.model.observation import Caveats
from hodor.observe.context import Context
from hodor.observe.effects import runs_code
from hodor.observe.lags import Lags
from hodor.observe.run_hooks import Sending, depend_on, names, sendings, uses
from hodor.state import codec

_MAY_ADD_TO_A_TABLE = re.compile(
    r"\balter\s+(table|publication)\b|\bcreate\s+(\w+\s+){0,3}(index|view|trigger|rule|policy|statistics)\b",
    re.IGNORECASE,
)


class _Done(NamedTuple):
    relation: Relation
    was_built: bool
    caveats: Caveats
    logs: frozenset[Relation]
    before: Around
    """Of the last build before this run."""


class Amendments:
    def __init__(self, context: Context, lags: Lags, write: Callable[[Record], None]) -> None:
        self._context, self._lags, self._write = context, lags, write
        self._finishes, self._burdens = Finishes(context), Burdens(context)
        self._lock = threading.RLock()
        self._has_failures = False
        self._succeeded: set[str] = set()
        self._done: dict[str, _Done] = {}

    def after_node(self, decision: Decision, outcome: Outcome) -> None:
        node, now = decision.node, decision.now
        if outcome.status in ("error", "fail"):
            self._has_failures = True
            # The cure may be in data that a lag would hold back.
            read = [name.removesuffix(BY_A_HOOK) for name in now.inputs] if now else []
            for key, trace in self._lags.above(read):
                versions = [found.version for found in trace.inputs.values()]
                if trace.inputs and None not in versions and not trace.past.static:
                    self._amend(key, suspect=True)
        if outcome.succeeded:
            self._succeeded.add(node.unique_id)
        if now and not node.partial:
            self._note(self._burdens.after_node(node, now.effects))
        if now is None or node.partial or not outcome.succeeded or node.relation is None:
            return
        before = decision.last.around if decision.last else Around()
        if decision.action != "build" and (held_by(decision) or before.held_by):
            self._amend(node.key, held_by=held_by(decision))
        if decision.action == "reuse" and now.around.default_grants.keys() - before.default_grants:
            # It has them all, so a build would differ once one is taken away.
            self._amend(node.key, default_grants=tuple(sorted(now.around.default_grants)))
        logs = frozenset(relation for log in now.effects.logs for relation in log)
        self._done[node.key] = _Done(node.relation, decision.action != "reuse", now.caveats, logs, before)
        if decision.action != "reuse" or node.policy.execute_hooks_on_any_reuse:
            self._finishes.note_hooks(node, now.effects)

    def after_run(self, hooks: Sequence[HookRun], *, failed: bool) -> None:
        """`hooks` are those of `on-run-end`."""
        context, texts = self._context, [text for hook in hooks for text in hook.texts]
        built = {done.relation for done in self._done.values() if done.was_built}
        reused = {key: done for key, done in self._done.items() if not done.was_built}
        scripts = {text_digest(text) for text in texts}
        finishes = {key: done.before.finish for key, done in reused.items() if done.before.finish}
        unsure = {key: it for key, it in finishes.items() if not scripts.issuperset(it.expected.values())}
        watched = {column for done in self._done.values() for _, column in done.caveats.stamped}
        watched |= {log.name for done in self._done.values() for log in done.logs}
        # A run in which nothing changed should not have to load the parser.
        may_matter = any(
            _MAY_ADD_TO_A_TABLE.search(text) or any(names(text, c) for c in watched) for text in texts
        )
        sent = list(sendings(context, hooks)) if built or unsure or failed or may_matter else []
        self._note_what_they_count_on(sent, failed=failed)
        at_the_start = (it for it in context.start_hooks if any(map(_MAY_ADD_TO_A_TABLE.search, it.texts)))
        self._note(self._burdens.after_run(sendings(context, at_the_start), sent))
        keys = {step.statement.key for sending in sent for step in sending.steps}
        cut_short = set(context.graph.selected) - self._succeeded
        for key, finish in finishes.items():
            has_stopped = key in unsure and not failed and not keys.issuperset(finish.expected)
            if has_stopped or not cut_short.isdisjoint(finish.by):
                # A build would now go without it.
                self._amend(key, finish=None)
                del reused[key]
        for key, finish in self._finishes.found(sent, built, {done.relation for done in reused.values()}):
            self._amend(key, finish=finish)

    def _note_what_they_count_on(self, sent: list[Sending], *, failed: bool) -> None:
        steps = [step for sending in sent for step in sending.steps]
        timed = {r for it, targets, _ in steps if it.volatile and it.again != "appends" for r in targets}
        # A hook may hold back after a failure, and so shows nothing by what it leaves alone.
        is_proof = not (failed or self._has_failures)
        for key, (relation, was_built, caveats, logs, before) in self._done.items():
            if caveats.run_hooks:
                is_used = any(uses(self._context, it, caveats.stamped) for it in sent)
                if is_used or is_proof:
                    self._amend(key, stamps_cleared_by="" if is_used else caveats.run_hooks)
            if relation in timed or (was_built and is_proof and sent):
                self._amend(key, timed_by_run_hook=relation in timed)
            is_blamed = (
                failed and sent and not was_built and self._may_have_failed(sent[-1], relation, before)
            )
            if is_blamed or (logs and depend_on(sent, logs)):
                self._amend(key, counted_on_by=self._context.graph.run_hooks([relation]))
            elif before.counted_on_by and is_proof:
                if before.counted_on_by != self._context.graph.run_hooks([relation]):
                    self._amend(key, counted_on_by="")

    def _may_have_failed(self, last: Sending, reused: Relation, around: Around) -> bool:
        """Whether the run hook's failure may be for what an earlier run left on that relation."""
        for it, targets, _ in last.steps:
            if (it.again in ("once", "resets") and reused in targets) or (
                (it.drops or it.hangs_on) and RUN_HOOKS in around.carries
            ):
                return True
            if runs_code(self._context, it) and names(last.text, reused.name):
                return True
        return False

    def _note(self, burdens: Iterable[Burden]) -> None:
        with self._lock:
            for key, carries in burdens:
                self._amend(key, carries=carries)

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
    return WAITING_FOR_ALL if why is Why.WAITING else ""
