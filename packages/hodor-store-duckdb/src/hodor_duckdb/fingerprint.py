"""SQL for a table's version: its columns, its row count and a sum of its rows' hashes.

DuckDB's `hash` is made for joins, and gives one hash to many values that a query can tell apart. So
each value is first taken apart into pieces that it does tell apart.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from hodor import Relation
from hodor_duckdb.column_types import ColumnType
from hodor_duckdb.sql import literal, quote, token

# A user's macro can shadow a bare function name.
_F = "system.main."
_HASHED_EXACTLY = {
    *("BOOLEAN", "ENUM", "DATE", "TIME", "TIME_NS", "NULL", '"NULL"'),
    *(sign + size for sign in ("", "U") for size in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")),
    *(
        "TIMESTAMP" + unit
        for unit in ("", "_S", "_SEC", "_MS", "_NS", " WITH TIME ZONE", "_TZ", "TZ_NS", "_TZ_NS")
    ),
}
_PRINTED_EXACTLY = {
    *("UUID", "INTERVAL", "TIME WITH TIME ZONE", "TIME_TZ"),
    *("BIGNUM", "BIT", "GEOMETRY"),
}


def version_query(
    relation: Relation, columns: Sequence[tuple[str, ColumnType]], ignore: Collection[str] = ()
) -> str:
    """A query for the version, without its leading `select`."""
    kept = {f"c{n}": column for n, column in enumerate(columns) if column[0].lower() not in ignore}
    pieces = [piece for alias, (_, kind) in kept.items() for piece in _pieces(alias, kind, 0)]
    header = literal(token([(name, str(kind)) for name, kind in kept.values()]))
    # The last piece is only XORed in. Hashing again keeps a swap of it between rows from cancelling out.
    total = f"coalesce({_F}sum({_hash([_hash(pieces or ['0'])])}), 0)"
    aliases = ", ".join(f"c{n}" for n in range(len(columns)))
    return (
        f"{_F}count_star() || ':' || {_F}sha256({header} || {total})[:32]"
        f" from {quote(*relation)} as t({aliases})"
    )


def _hash(pieces: Sequence[str]) -> str:
    return f"{_F}hash({', '.join(pieces)})"


def _pieces(value: str, kind: ColumnType, depth: int) -> list[str]:
    match kind.id:
        case known if known in _HASHED_EXACTLY:
            return [value]
        case known if known in _PRINTED_EXACTLY:
            return _text(f"{value}::varchar")
        case "VARCHAR":
            return _text(f"{value}::varchar" if "alias" in kind.details else value)
        case "BLOB":
            return [value, f"'1234'::blob || {value}"]
        case "FLOAT" | "DOUBLE":
            return [value, f"{_F}signbit({value})"]
        case "DECIMAL" if kind.details["width"] <= 18:
            return [value]
        case "DECIMAL":
            return _wide_decimal(value, kind.details.get("scale", 0))
        case "HUGEINT" | "UHUGEINT":
            # The two halves of 128 bits are XORed, so that -1 has the hash of 0.
            return [value, f"({value} >> 64)::{kind.id.replace('HUGE', 'BIG')}"]
        case "LIST" | "ARRAY" | "MAP":
            items = f"{_F}map_entries({value})" if kind.id == "MAP" else value
            element = _hash(_pieces(f"e{depth}", kind.members[0][1], depth + 1))
            return [f"{_F}len({items})", f"{_F}list_transform({items}, lambda e{depth}: {element})"]
        case "STRUCT" | "TUPLE":
            fields = [
                (f"{_F}struct_extract_at({value}, {n})", member)
                for n, (_, member) in enumerate(kind.members, 1)
            ]
            return [f"{value} is null", *(p for field in fields for p in _pieces(*field, depth))]
        case "UNION":
            fields = [
                (f"{_F}union_extract({value}, {literal(name)})", member) for name, member in kind.members
            ]
            return [f"{_F}union_tag({value})", *(p for field in fields for p in _pieces(*field, depth))]
        case "VARIANT":
            # Text shows the order of keys, and the sort key the type of every part.
            parts = f"{_F}create_sort_key({_F}variant_normalize({value}), 'asc nulls last')"
            return [*_text(f"{value}::varchar"), *_pieces(parts, kind._replace(id="BLOB"), depth)]
    return [f"{_F}error({literal(f'hodor cannot compare values of type {kind.id}')})::int"]


def _text(value: str) -> list[str]:
    # Strings that differ only in the last byte of each 8 share just 256 hashes. Shifted by 4, they do not.
    return [f"{value} collate c", f"{_F}concat('1234', {value}) collate c"]


def _wide_decimal(value: str, scale: int) -> list[str]:
    # Text is exact but slow, and within 64 bits the sign is enough.
    limit = "9" * (18 - scale) or "0"
    small, large = f"({value} < 0)::ubigint", _hash([f"{value}::varchar"])
    return [value, f"case when {value} between -{limit} and {limit} then {small} else {large} end"]
