"""The traces that the store holds, of this target and of the project's others."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache, partial
from itertools import chain

from hodor.api.values import Record, Relation
from hodor.model.ledger import Ledger
from hodor.model.trace import Trace
from hodor.state.codec import LEDGER, is_current, ledger_key, read_ledger, read_trace, read_upstreams

# Records stay as text, which is several times smaller; only the neighbourhood being decided is parsed.
_PARSED_RECORDS_KEPT = 512


def key_of(relation: Relation) -> str:
    return str(relation).lower()


class History:
    def __init__(
        self, records: Iterable[Record], analyser: str, load_others: Callable[[], Iterable[Record]]
    ) -> None:
        self._own: dict[str, Record] = {}
        self._ledgers: dict[str, Record] = {}
        for record in records:
            (self._ledgers if record.action == LEDGER else self._own)[record.node_key] = record
        self.is_current = partial(is_current, analyser=analyser)
        self.order = list(self._own)
        """The key of each record, and again whenever another is added."""
        self._read = lru_cache(_PARSED_RECORDS_KEPT)(lambda record: read_trace(record, analyser))
        self._load_others = load_others
        self._lock = threading.Lock()
        self._by_id: dict[str, list[Record]] | None = None
        self._others_by_key: dict[str, list[Record]] = {}
        self._other_ledgers: dict[tuple[str, str], Record] = {}

    def record(self, key: str) -> Record | None:
        return self._own.get(key)

    def own_records(self) -> list[Record]:
        return list(self._own.values())

    def last(self, key: str) -> Trace | None:
        record = self._own.get(key)
        return self._read(record) if record else None

    def add(self, record: Record) -> None:
        self._own[record.node_key] = record
        self.order.append(record.node_key)

    @cached_property
    def names_read(self) -> frozenset[str]:
        """The inputs of the builds so far, whether declared or not."""
        return frozenset(name for record in self.own_records() for name in read_upstreams(record))

    def voucher(self, relation: Relation, version: str) -> Trace | None:
        """This target's build that left the relation as it is now."""
        return self._matching([self._own.get(key_of(relation))], relation, version)

    def other_voucher(self, relation: Relation, version: str, *, load: bool) -> Trace | None:
        """The same from another target. Without `load`, only if those have been loaded."""
        if load:
            self._others()
        return self._matching(self._others_by_key.get(key_of(relation), ()), relation, version)

    @property
    def knows_others(self) -> bool:
        return self._by_id is not None

    def elsewhere(self, unique_id: str, target: str | None = None) -> list[Trace]:
        """A node's traces in one other target, or in all, freshest first."""
        records = (r for r in self.records_of(unique_id) if target in (None, r.target_name))
        return sorted(filter(None, map(self._read, records)), key=lambda trace: -trace.fresh_as_of_ms)

    def records_of(self, unique_id: str) -> list[Record]:
        return self._others().get(unique_id, [])

    def other_records(self) -> Iterator[Record]:
        return chain.from_iterable(self._others().values())

    def ledger(self, relation: Relation | None = None) -> Ledger:
        """As this run found it."""
        return read_ledger(self._ledgers.get(ledger_key(relation)))

    def ledger_in(self, target: str, relation: Relation) -> Ledger:
        self._others()
        return read_ledger(self._other_ledgers.get((target, ledger_key(relation))))

    def _others(self) -> dict[str, list[Record]]:
        with self._lock:
            if self._by_id is None:
                by_id: dict[str, list[Record]] = {}
                for record in self._load_others():
                    if record.action == LEDGER:
                        self._other_ledgers[record.target_name, record.node_key] = record
                        continue
                    self._others_by_key.setdefault(record.node_key, []).append(record)
                    by_id.setdefault(record.unique_id, []).append(record)
                self._by_id = by_id
            return self._by_id

    def _matching(self, records: Iterable[Record | None], relation: Relation, version: str) -> Trace | None:
        for record in records:
            if record and record.data_version == version:
                trace = self._read(record)
                if trace and trace.notes.relation == relation:
                    return trace
        return None
