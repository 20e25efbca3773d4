"""The builds that the store remembers, of this target and of the project's others."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain

from hodor.api.values import Record, Relation
from hodor.model.trace import Build, read_build

# Records stay as text, which is several times smaller; only the neighbourhood being decided is parsed.
_PARSED_RECORDS_KEPT = 512


def key_of(relation: Relation) -> str:
    return str(relation).lower()


class History:
    def __init__(
        self, records: Iterable[Record], hash_version: str, load_others: Callable[[], Iterable[Record]]
    ) -> None:
        self._own = {record.node_key: record for record in records}
        self._read = lru_cache(_PARSED_RECORDS_KEPT)(lambda record: read_build(record, hash_version))
        self._load_others = load_others
        self._lock = threading.Lock()
        self._by_id: dict[str, list[Record]] | None = None
        self._others_by_key: dict[str, list[Record]] = {}

    def record(self, key: str) -> Record | None:
        return self._own.get(key)

    def own_records(self) -> list[Record]:
        return list(self._own.values())

    def last(self, key: str) -> Build | None:
        record = self._own.get(key)
        build = self._read(record) if record else None
        return build if build and build.evidence.reusable else None

    def add(self, record: Record) -> None:
        self._own[record.node_key] = record

    def voucher(self, relation: Relation, version: str) -> Build | None:
        """This target's build that left the relation as it is now."""
        return self._matching([self._own.get(key_of(relation))], relation, version)

    def other_voucher(self, relation: Relation, version: str) -> Build | None:
        """The same from another target, once those have been loaded."""
        return self._matching(self._others_by_key.get(key_of(relation), ()), relation, version)

    @property
    def knows_others(self) -> bool:
        return self._by_id is not None

    def builds_of(self, unique_id: str) -> list[Build]:
        """A node's builds in the other targets, freshest first."""
        builds = (self._read(record) for record in self.records_of(unique_id))
        return sorted((b for b in builds if b and b.evidence.reusable), key=lambda b: -b.fresh_as_of_ms)

    def records_of(self, unique_id: str) -> list[Record]:
        return self._others().get(unique_id, [])

    def other_records(self) -> Iterator[Record]:
        return chain.from_iterable(self._others().values())

    def _others(self) -> dict[str, list[Record]]:
        with self._lock:
            if self._by_id is None:
                by_id: dict[str, list[Record]] = {}
                for record in self._load_others():
                    self._others_by_key.setdefault(record.node_key, []).append(record)
                    by_id.setdefault(record.unique_id, []).append(record)
                self._by_id = by_id
            return self._by_id

    def _matching(self, records: Iterable[Record | None], relation: Relation, version: str) -> Build | None:
        for record in records:
            if record and record.data_version == version:
                build = self._read(record)
                if build and build.evidence.reusable and build.notes.relation == relation:
                    return build
        return None
