"""What a record's JSON columns hold.

`sql_facts` is `{"notes": ..., "evidence": ...}`. Notes are for people, and every later release must read
them. Evidence is for decisions, and is read only under the `hash_version` that wrote it.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct, field

from hodor.api.values import Record, Relation
from hodor.model.query import Query, Statement

EVIDENCE_VERSION = 1
"""Raise this whenever a stored hash or a field of `Evidence` changes its meaning."""

Verdict = Literal["", "agrees", "differs"]


class Notes(Struct, frozen=True, omit_defaults=True):
    kind: str = ""
    relation: Relation | None = None
    spelled: Relation | None = None
    """The relation in dbt's letter case, where that differs."""
    parents: tuple[str, ...] = ()
    cause: str = ""
    """The reason in this node's particulars."""
    blame: tuple[str, ...] = ()
    """The inputs, functions or config keys behind the reason."""
    owners: dict[str, str] = field(default_factory=dict)
    """The nodes that build the inputs in `blame`, or the sources that name them."""
    seconds: float = 0
    """How long the build took; for a reuse or a clone, how long the build that it spared had taken."""
    due_ms: int | None = None
    """When the lag that holds the node back runs out."""
    cloned_from: str = ""
    pre_cloned_from: str = ""
    not_cloned: str = ""
    """Why a target that takes clones built the node, or started it empty."""
    deferred: dict[str, str] = field(default_factory=dict)
    verdict: Verdict = ""
    """How a shadow build compared with what a reuse would have left."""


class Generation(NamedTuple):
    """Moves when a table's content may have changed for a cause other than new source data."""

    code: str
    """Moves with code or config, however far upstream. Empty when no record vouches for the table."""
    doubt: str
    """Moves when such a change cannot be ruled out."""


class Evidence(Struct, frozen=True, omit_defaults=True, kw_only=True):
    generation: Generation
    reusable: bool
    settled: bool
    """Building again from the same inputs would change nothing."""
    from_scratch: bool = False
    """The build made the table, rather than running on the one that was there."""
    created_in: str = ""
    """The code generation in which the table was last made from scratch, if that is known."""
    retyped: bool = False
    """Since then, an input's column has changed its type, so the table may round what it is given."""
    template_hash: str = ""
    query: Query | None = None
    other_queries: dict[str, Query] = field(default_factory=dict)
    scripts: dict[str, tuple[Statement, ...]] = field(default_factory=dict)
    own_text_hash: str = ""
    ephemerals_hash: str = ""
    config: dict[str, str] = field(default_factory=dict)
    annotations: str = ""
    grants: str = ""
    write_mark: str = ""
    generations: dict[str, Generation] = field(default_factory=dict)
    volatile: tuple[str, ...] = ()
    static: bool = False
    """Its content changes only with code, as a seed's does."""
    columns_read: dict[str, tuple[tuple[str, str], ...] | None] = field(default_factory=dict)
    own_columns: str = ""
    distrusted: bool = False
    fresh_as_of_ms: int | None = None
    """For a clone, the start of the build that computed its rows."""
    origin: str = ""
    """For a clone, the identity of the table that it came from."""
    fingerprint: str = ""
    """Equal in any target for the same code, config and input data."""
    recipe: str = ""
    """Equal in any target for the same code and config, here and upstream."""
    branches: tuple[str, ...] = ()
    """An incremental model's code hash without its table, and with it. Empty where only a run can tell."""


class TestResult(Struct, frozen=True):
    status: str
    failures: int
    message: str | None
    should_warn: bool
    should_error: bool

    @property
    def outcome(self) -> tuple[int, bool, bool]:
        """Unlike the status, this does not depend on `--warn-error`."""
        return self.failures, self.should_warn, self.should_error


class Details(Struct, frozen=True, omit_defaults=True):
    notes: Notes
    evidence: Evidence | None = None


class _NotesOnly(Struct):
    notes: Notes


@dataclass(frozen=True, slots=True)
class Build:
    """A successful build or clone, read from its record."""

    record: Record
    notes: Notes
    evidence: Evidence
    upstreams: dict[str, str | None]
    test_result: TestResult | None
    fresh_as_of_ms: int

    @property
    def place(self) -> str:
        target = self.record.target_name
        return f"{target}: {self.notes.relation}" if self.notes.relation else target


_details = msgspec.json.Decoder(Details).decode
_notes = msgspec.json.Decoder(_NotesOnly).decode
_upstreams = msgspec.json.Decoder(dict[str, str | None]).decode
_test_result = msgspec.json.Decoder(TestResult).decode
_UNREADABLE = (ValueError, TypeError, RecursionError, msgspec.MsgspecError)


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def read_build(record: Record, hash_version: str) -> Build | None:
    """None for a record that cannot be trusted to mean what it would mean if written today."""
    if record.hash_version != hash_version or not isinstance(record.built_at_ms, int):
        return None
    try:
        details = _details(record.sql_facts or "")
        upstreams = _upstreams(record.upstreams or "")
        test_result = _test_result(record.test_result) if record.test_result else None
    except _UNREADABLE:
        return None
    evidence = details.evidence
    if evidence is None:
        return None
    fresh_as_of_ms = min(record.built_at_ms, evidence.fresh_as_of_ms or record.built_at_ms)
    return Build(record, details.notes, evidence, upstreams, test_result, fresh_as_of_ms)


def read_notes(record: Record) -> Notes:
    try:
        return _notes(record.sql_facts or "").notes
    except _UNREADABLE:
        return Notes()


def read_upstreams(record: Record) -> dict[str, str | None]:
    try:
        return _upstreams(record.upstreams or "")
    except _UNREADABLE:
        return {}
