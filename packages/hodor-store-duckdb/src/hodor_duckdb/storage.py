"""How a table is stored, as windows of row ids. Two windows with one signature hold the same rows."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from functools import cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from hodor import Relation, Warehouse
from hodor_duckdb.blocks import BlockFile
from hodor_duckdb.catalog import TableEntry
from hodor_duckdb.column_types import ColumnType
from hodor_duckdb.fingerprint import header
from hodor_duckdb.sql import SYSTEM, each, literal, quote, token

WINDOW_ROWS = 122_880
"""A whole row group's."""
# Their segments do not hold all that decides their values.
_NOT_SIGNED = ("VARIANT", "GEOMETRY")
# A checkpoint merges neighbouring row groups that fit into fewer, and at most this many.
_MOST_MERGED = 3


class Group(NamedTuple):
    """A row group."""

    rows: int
    """Deleted ones too."""
    is_on_disk: bool
    segments: str
    blocks: list[int]


class Layout(NamedTuple):
    groups: list[Group]
    live: Mapping[int, tuple[int, int]]
    """For each window that has rows: how many, and a hash of which, unless they are its first."""

    @property
    def rows(self) -> int:
        return sum(count for count, _ in self.live.values())

    @property
    def starts(self) -> list[int]:
        """Where each row group would start if there were no gaps, and where the last would end."""
        return [0, *accumulate(group.rows for group in self.groups)]

    @property
    def block_count(self) -> int:
        return len({block for group in self.groups for block in group.blocks})


class Window(NamedTuple):
    number: int
    rows: int
    signature: str
    """Empty if some of its data is not in the file yet."""
    outlasts_checkpoint: bool


def can_be_signed(table: TableEntry) -> bool:
    is_plain = all(c["category"] != "GENERATED" and c["name"].lower() != "rowid" for c in table.columns)
    return is_plain and all(_is_all_in_segments(kind) for _, kind in table.types)


def layouts(
    warehouse: Warehouse, counts: Mapping[Relation, int], tables: Mapping[Relation, TableEntry]
) -> dict[Relation, Layout]:
    """A table whose layout cannot be read is left out."""
    listed = each(
        lambda sql: warehouse.query(_by_row_group(sql)),
        {key: _segments_query(tables[key].relation) for key in counts},
    )
    groups = {
        key: [Group(*row[1:]) for row in sorted(rows)]
        for key, rows in listed.items()
        if not isinstance(rows, Exception)
    }
    stored = {key: sum(group.rows for group in found) for key, found in groups.items()}
    # Deleted rows leave no sign in the segments, and a dropped row group can leave a gap in the row ids.
    beyond = each(
        warehouse.query,
        {
            key: f"{SYSTEM}count_star() from {quote(*tables[key].relation)} where rowid >= {rows}"
            for key, rows in stored.items()
            if rows == counts[key]
        },
    )
    dense = {key for key, rows in beyond.items() if rows == [(0,)]}
    census = each(warehouse.query, {key: _census_query(tables[key]) for key in groups.keys() - dense})
    found = {key: Layout(groups[key], _first_rows(stored[key])) for key in dense}
    return found | {
        key: Layout(groups[key], _live(rows))
        for key, rows in census.items()
        if not isinstance(rows, Exception)
    }


def windows(table: TableEntry, layout: Layout, file: BlockFile) -> list[Window]:
    """Each signature covers every row group that the window's rows may be in.

    Only a gap in the row ids moves rows, to later windows, and by no more than the ids unused so far.
    """
    groups, columns = layout.groups, header(table.types)
    starts = layout.starts
    steady_rows, hash_of = starts[_steady_groups(layout)], cache(file.hash_of)
    rows_so_far, found = 0, []
    for number, (rows, which) in sorted(layout.live.items()):
        rows_so_far, end = rows_so_far + rows, (number + 1) * WINDOW_ROWS
        # Always one window further, so that the first deleted row changes no signature but its own.
        reach = 1 + (end - rows_so_far) // WINDOW_ROWS
        first = max(0, bisect_right(starts, (number - reach) * WINDOW_ROWS) - 1)
        near = groups[first : bisect_left(starts, end)]
        signature = ""
        if near and all(group.is_on_disk for group in near):
            stored = [(group.segments, *map(hash_of, group.blocks)) for group in near]
            signature = token([columns, number, rows, which, reach, starts[first], stored])[:24]
        found.append(Window(number, rows, signature, bool(signature) and end <= steady_rows))
    return found


def may_merge(layout: Layout) -> bool:
    """It can take several checkpoints."""
    return _steady_groups(layout) < len(layout.groups)


def _steady_groups(layout: Layout) -> int:
    """How many row groups lie before the first that a checkpoint may merge, which moves all after it."""
    at_least, starts = [], layout.starts
    capacity = max([WINDOW_ROWS, *(group.rows for group in layout.groups)])
    for start, end in pairwise(starts):
        numbers = range(start // WINDOW_ROWS, (end - 1) // WINDOW_ROWS + 1)
        unused = (
            min(WINDOW_ROWS, starts[-1] - n * WINDOW_ROWS) - layout.live.get(n, (0, 0))[0] for n in numbers
        )
        at_least.append(end - start - sum(max(0, count) for count in unused))
    for index, rows in enumerate(at_least):
        runs = (at_least[index : index + count + 1] for count in range(1, _MOST_MERGED + 1))
        if rows <= 0 or any(sum(run) <= (len(run) - 1) * capacity for run in runs):
            return index
    return len(at_least)


def state_query(table: TableEntry) -> str:
    """A query for a text that any write of this process changes, or for null where one might not."""
    segments = f"select 0, {_segments_query(table.relation)}"
    groups = f"select {SYSTEM}list(g order by g)::varchar from ({_by_row_group(segments)}) as g"
    census = f"select {SYSTEM}list(c order by c)::varchar from (select {_census_query(table)}) as c"
    updated = f"{segments} where has_updates"
    state = f"{SYSTEM}sha256({SYSTEM}concat(({groups}), ({census})))"
    return f"select case when not exists ({updated}) then {state} end"


def _segments_query(relation: Relation) -> str:
    return f"* from {SYSTEM}pragma_storage_info({literal(quote(*relation))})"


def _by_row_group(segments: str) -> str:
    """One aggregate over numbered tables' segments, as one for each table takes much memory."""
    # A segment without a block holds one value, which is in its statistics.
    segment = (
        "(column_path, segment_id, segment_type, count, compression, has_updates, block_id, block_offset,"
        " additional_block_ids, case when block_id < 0 then stats::varchar end)"
    )
    blocks = f"{SYSTEM}flatten({SYSTEM}list([block_id] || additional_block_ids) filter (block_id >= 0))"
    return (
        f"select number, row_group_id, {SYSTEM}sum(count) filter (column_path = '[0, 0]'),"
        f" {SYSTEM}bool_and(persistent and not has_updates),"
        f" {SYSTEM}sha256({SYSTEM}list_sort({SYSTEM}list({segment}::varchar))::varchar),"
        f" coalesce({SYSTEM}list_sort({blocks}), [])"
        f" from ({segments}) as segments(number) group by number, row_group_id"
    )


def _census_query(table: TableEntry) -> str:
    return (
        f"rowid // {WINDOW_ROWS} as number, {SYSTEM}count_star(), {SYSTEM}max(rowid),"
        f" {SYSTEM}sum({SYSTEM}hash(rowid)) from {quote(*table.relation)} group by number"
    )


def _live(rows: list[tuple[Any, ...]]) -> dict[int, tuple[int, int]]:
    return {
        number: (count, 0 if last == number * WINDOW_ROWS + count - 1 else which)
        for number, count, last, which in rows
    }


def _first_rows(count: int) -> dict[int, tuple[int, int]]:
    starts = range(0, count, WINDOW_ROWS)
    return {start // WINDOW_ROWS: (min(WINDOW_ROWS, count - start), 0) for start in starts}


def _is_all_in_segments(kind: ColumnType) -> bool:
    return kind.id not in _NOT_SIGNED and all(_is_all_in_segments(member) for _, member in kind.members)
