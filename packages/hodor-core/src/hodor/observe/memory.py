"""A probe's memos, and how much of the warehouse's time it may spend on each table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

from hodor.api.values import Record, Relation
from hodor.config.settings import Settings
from hodor.model.effects import BY_A_HOOK
from hodor.model.ledger import SMALL_SECONDS
from hodor.model.node import Graph
from hodor.observe.worth import Worth
from hodor.state.codec import read_notes, read_upstreams
from hodor.state.history import History

# Too little to give up a lag, a clone or a replayed test for.
_CHEAP_SCAN_SECONDS = 1
# The read of a table that has changed spares nothing now, and perhaps nothing the next time.
_SHARE_FOR_NEXT_TIME = 0.1
# An estimate can be well off, and a read that runs out of time leaves the table unknown.
_SHARE_OF_TIMEOUT = 1 / 3


class RunMemory:
    """The `Memory` that a probe is given."""

    def __init__(self, graph: Graph, history: History, settings: Settings, target: str) -> None:
        self._graph, self._history, self._settings = graph, history, settings
        self._shares = target != settings.defer_to_target or settings.asks_for_clones(target)
        self._takes_clones = settings.asks_for_clones(target)
        self._worth = Worth(graph, history)
        self._recalled = dict(history.ledger.memos)
        self._kept: dict[str, str] = {}
        self.built: set[Relation] = set()
        self.passed_over: set[Relation] = set()
        """Tables that could have had an exact version, had it been worth its cost."""

    def memos(self, relation: Relation) -> Iterator[str]:
        name = str(relation)
        yield self._kept.get(name) or self._recalled.get(name, "")
        if self._shares:
            yield from (memos[name] for memos in self._memos_elsewhere if name in memos)

    def keep(self, relation: Relation, memo: str) -> None:
        self._kept[str(relation)] = memo

    def just_built(self, relation: Relation) -> bool:
        return relation in self.built

    def is_trusted(self, relation: Relation) -> bool:
        source = self._graph.loaded_at().get(relation)
        return bool(source and source.is_trusted and not self._graph.owner(relation))

    def why_not_scan(self, relation: Relation, seconds: float) -> str:
        if self.is_trusted(relation):
            return "its loaded_at is trusted instead"
        why = "" if seconds <= SMALL_SECONDS else self._why_not_worth_a_scan(relation, seconds)
        self.passed_over.add(relation) if why else self.passed_over.discard(relation)
        return why

    def may_read(self, relation: Relation, seconds: float, *, differs: bool) -> bool:
        if seconds <= SMALL_SECONDS or self._is_known_only_by_content(relation):
            return True
        is_built = relation in self.built
        # Without a memo there is no earlier content to find it equal to.
        if self._settings.mode == "shadow" or not (is_built or next(self.memos(relation))):
            return False
        stakes, last = self._worth.of(relation), self._history.last(str(relation).lower())
        # Only its content can show that a build left a table as it was.
        spares_itself = not is_built or bool(last and not last.past.settled)
        spared = stakes.seconds_behind + stakes.own_seconds * spares_itself
        allowed = spared * (_SHARE_FOR_NEXT_TIME if differs else 1)
        return seconds <= min(allowed, self._settings.timeout_seconds * _SHARE_OF_TIMEOUT)

    def to_hand_on(self) -> tuple[tuple[str, str], ...]:
        """All memos, but for those of tables that no record names any more."""
        if self._kept.items() <= self._recalled.items():
            return self._history.ledger.memos
        named = _named_by(self._history.own_records())
        return tuple(
            ({name: it for name, it in self._recalled.items() if name in named} | self._kept).items()
        )

    def _why_not_worth_a_scan(self, relation: Relation, seconds: float) -> str:
        stakes = self._worth.of(relation)
        if not stakes.is_needed:
            return "no node of this run is known to need its rows"
        spared = stakes.own_seconds + stakes.seconds_behind
        if stakes.is_complete and seconds > max(spared, _CHEAP_SCAN_SECONDS):
            return f"a look would take about {seconds:.0f} s, and the builds behind it took {spared:.1f} s"
        return ""

    def _is_known_only_by_content(self, relation: Relation) -> bool:
        """To the records of a release that kept no memos, here or in the base."""
        name = str(relation)
        if relation in self.built:
            return False
        if name in self._named_by_older_records and not next(self.memos(relation)):
            return True
        return self._takes_clones and name in self._named_by_an_older_base

    @cached_property
    def _named_by_older_records(self) -> set[str]:
        return _named_by(filter(self._is_older, self._history.own_records()))

    @cached_property
    def _named_by_an_older_base(self) -> set[str]:
        base = self._settings.defer_to_target
        if base in self._history.ledgers_elsewhere():
            return set()
        return _named_by(
            r for r in self._history.other_records() if r.target_name == base and self._is_older(r)
        )

    def _is_older(self, record: Record) -> bool:
        return not self._history.is_current(record)

    @cached_property
    def _memos_elsewhere(self) -> list[dict[str, str]]:
        ledgers, base = self._history.ledgers_elsewhere(), self._settings.defer_to_target
        return [dict(ledgers[target].memos) for target in sorted(ledgers, key=lambda name: name != base)]


def _named_by(records: Iterable[Record]) -> set[str]:
    names: set[str] = set()
    for record in records:
        names.update(name.removesuffix(BY_A_HOOK) for name, it in read_upstreams(record).items() if it)
        if record.data_version:
            names.add(str(read_notes(record).relation))
    return names
