"""Which tables are behind their sources because a lag holds them, or something above them, back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from hodor.model.around import WAITING_FOR_ALL
from hodor.model.observation import Input
from hodor.model.trace import Trace
from hodor.state.codec import may_be_held
from hodor.state.history import History


class Lags:
    def __init__(self, history: History, *, lifted: bool) -> None:
        self._history, self._lifted = history, lifted
        self._clear: set[str] = set()

    def decided(self, key: str, held_by: str) -> None:
        if held_by:
            self._held[key] = held_by
            self._clear = set()
        else:
            self._held.pop(key, None)

    def behind(self, inputs: Mapping[str, Input]) -> dict[str, str]:
        found = {name: self._held_above(name.lower()) for name in inputs} if self._held else {}
        return {name: words for name, words in found.items() if words}

    def above(self, names: Iterable[str], but: Iterable[str] = ()) -> Iterator[tuple[str, Trace]]:
        """The last builds of these relations, and of all that they read, nearest first."""
        waiting = [name.lower() for name in names]
        seen = {*waiting, *but}
        for key in waiting:
            if trace := self._history.last(key):
                yield key, trace
                new = {name.lower() for name in trace.inputs} - seen
                seen |= new
                waiting += sorted(new)

    @cached_property
    def _held(self) -> dict[str, str]:
        """An earlier run's count too, as `dbt test` may follow `dbt run`."""
        keys = (record.node_key for record in self._history.own_records() if may_be_held(record))
        held = {key: trace.around.held_by for key in keys if (trace := self._history.last(key))}
        return {key: by for key, by in held.items() if by == WAITING_FOR_ALL or not self._lifted}

    def _held_above(self, start: str) -> str:
        clear, passed = self._clear, []
        for key, trace in () if start in clear else self.above([start], but=clear):
            if held_by := self._held.get(key):
                return f"{trace.notes.relation}, which is held back by {held_by}"
            passed.append(key)
        clear.update(passed)
        return ""
