"""A large table's state by the cheapest exact question: was it written, and only then, what does it hold?"""

from __future__ import annotations

import json
from dataclasses import replace
from typing import NamedTuple

from hodor import Column, Memory, Relation, Table, Unknown
from hodor_postgres.probe import marks
from hodor_postgres.probe.reader import Reader, literal
from hodor_postgres.probe.tables import Reading, read_table

SMALL_BYTES = 2 << 20
"""Up to here a table's content costs little more than the statement that asks for it."""
# The server's CPU time, measured on rows of 100 bytes.
_SCAN_SECONDS_PER_BYTE = 1.5e-9
_READ_SECONDS_PER_BYTE = 1.2e-8
_READ_SECONDS_PER_ROW = 2e-6
# These print the present name of an object, which can change without a write.
_NAMING_TYPES = ("reg", "aclitem")


class _Memo(NamedTuple):
    mark: str
    era: str
    size: int
    version: str
    write_mark: str


def weigh_and_read(
    reader: Reader, memory: Memory, relation: Relation, columns: tuple[Column, ...]
) -> Table | Unknown:
    heap_bytes, all_bytes = _size(reader, relation)
    if why := memory.why_not_scan(relation, heap_bytes * _SCAN_SECONDS_PER_BYTE):
        return Unknown(why, columns)
    if all_bytes <= SMALL_BYTES or any(column.type.startswith(_NAMING_TYPES) for column in columns):
        return read_table(reader, relation, with_content=True).table

    now = read_table(reader, relation, with_content=False, with_mark=True)
    seconds = now.size * _READ_SECONDS_PER_ROW + all_bytes * _READ_SECONDS_PER_BYTE
    memos = (memo for memo in map(_parsed, memory.memos(relation)) if memo)
    if known := next((memo for memo in memos if (memo.mark, memo.era) == (now.mark, now.era)), None):
        table = _as_remembered(now.table, known)
    else:
        if memory.may_read(relation, seconds, differs=_is_sure_to_differ(memory, relation, now)):
            now = read_table(reader, relation, with_content=True, with_mark=True)
        table = now.table
    memory.keep(relation, json.dumps(_Memo(now.mark, now.era, now.size, table.version, table.write_mark)))
    return replace(table, read_seconds=seconds)


def _size(reader: Reader, relation: Relation) -> tuple[int, int]:
    """Without the values that are stored out of line, and with them."""
    oid = f"{literal(reader.quote(relation.schema, relation.name))}::regclass::oid"
    ((heap, toast),) = reader.query(
        "select sum(pg_relation_size(oid)), sum(pg_relation_size(nullif(reltoastrelid, 0)))"
        f" from pg_class where oid = any(array({marks.family(oid)}))"
    )
    return int(heap or 0), int(heap or 0) + int(toast or 0)


def _is_sure_to_differ(memory: Memory, relation: Relation, now: Reading) -> bool:
    last = _parsed(next(memory.memos(relation)))
    if last is None:
        return False
    # Its write mark makes any write by others count, as a build may have read it half done.
    return last.size != now.size or (last.mark != now.mark and not memory.just_built(relation))


def _as_remembered(table: Table, memo: _Memo) -> Table:
    if memo.version.startswith(marks.PREFIX):
        return table
    return replace(table, version=memo.version, write_mark=memo.write_mark, by_content=True, unread=False)


def _parsed(text: str) -> _Memo | None:
    try:
        memo = _Memo(*json.loads(text))
    except (ValueError, TypeError):
        return None
    return memo if isinstance(memo.version, str) and isinstance(memo.write_mark, str) else None
