"""A record as people read it. Anyone may have written the table, so no field is taken on trust."""

from __future__ import annotations

import re
from dataclasses import dataclass

from hodor.api.values import Record
from hodor.model.causes import Reason, Why
from hodor.model.decision import SUCCESSFUL
from hodor.model.kind import Kind, kind_named
from hodor.model.notes import Notes
from hodor.state.codec import AMEND, LEDGER, read_notes

_TEXT_FIELDS = [index for index, name in enumerate(Record._fields[:13]) if not name.endswith("_ms")]
_LONGEST_BUILD_SECONDS = 366 * 86_400
_TEST_HASH = re.compile(r"\.[0-9a-f]{10}$")


@dataclass(frozen=True, slots=True, eq=False)
class Entry:
    record: Record
    notes: Notes

    @classmethod
    def of(cls, record: Record) -> Entry:
        if None in record[:13]:
            blanks = {Record._fields[index]: "" for index in _TEXT_FIELDS if record[index] is None}
            record = record._replace(recorded_at_ms=record.recorded_at_ms or 0, **blanks)  # type: ignore[arg-type]
        if record.action == AMEND:
            # It stands for the record that it repeats.
            was_reused = (record.decision, record.mode) == ("reuse", "on")
            action = "clone" if record.reason == Reason.CLONED else "reuse" if was_reused else "build"
            record = record._replace(action=action)
        if record.action == "reuse" and record.built_at_ms is not None:
            # It carries a trace over from another release, and so is stored as a build would be.
            record = record._replace(status="reused")
        return cls(record, read_notes(record))

    @property
    def unique_id(self) -> str:
        return self.record.unique_id

    @property
    def kind(self) -> Kind:
        return kind_named(self.notes.kind)

    @property
    def at_ms(self) -> int:
        return self.record.recorded_at_ms

    @property
    def is_build(self) -> bool:
        """A successful build or clone."""
        return self.record.built_at_ms is not None and self.record.status in SUCCESSFUL

    @property
    def seconds(self) -> float:
        return self.notes.seconds if 0 <= self.notes.seconds < _LONGEST_BUILD_SECONDS else 0

    @property
    def looked(self) -> float:
        return self.notes.looked if 0 <= self.notes.looked < _LONGEST_BUILD_SECONDS else 0

    @property
    def is_ledger(self) -> bool:
        return self.record.action == LEDGER

    @property
    def lags(self) -> bool:
        """A clone of a table that had itself not caught up with its inputs."""
        return self.notes.why == Why.CLONED_BEHIND.name

    @property
    def outcome(self) -> str:
        """`build`, `clone`, `reuse`, or in shadow mode `could_reuse`."""
        if self.record.action in ("reuse", "clone"):
            return self.record.action
        return "could_reuse" if self.record.decision == "reuse" else "build"


def name_of(unique_id: str) -> str:
    """The name by which dbt's users know a node."""
    kind, *parts = unique_id.split(".", 2)
    name = parts[-1] if parts else kind
    if kind == "unit_test":
        return name.partition(".")[2] or name
    return _TEST_HASH.sub("", name) if kind == "test" else name
