"""Where the base target keeps its relations. Any release's records can tell."""

from __future__ import annotations

from functools import cached_property

from hodor.api.values import Record, Relation
from hodor.model.notes import Notes
from hodor.state.codec import read_notes
from hodor.state.history import History, key_of


class Base:
    def __init__(self, history: History, name: str) -> None:
        self._history, self.name = history, name

    def notes_of(self, unique_id: str) -> Notes | None:
        """Those of the node's newest build there."""
        records = [r for r in self._history.records_of(unique_id) if r.target_name == self.name]
        notes = read_notes(max(records, key=lambda record: record.built_at_ms or 0)) if records else None
        return notes if notes and notes.relation else None

    def builds(self, relation: Relation) -> bool:
        return key_of(relation) in self._records

    def has_schema_of(self, relation: Relation) -> bool:
        return (relation.database.lower(), relation.schema.lower()) in self.schemas

    @cached_property
    def schemas(self) -> frozenset[tuple[str, str]]:
        """Each database and schema that it builds in, in lower case."""
        relations = (read_notes(r).relation for r in self._records.values())
        return frozenset((r.database.lower(), r.schema.lower()) for r in relations if r)

    @cached_property
    def _records(self) -> dict[str, Record]:
        return {r.node_key: r for r in self._history.other_records() if r.target_name == self.name}
