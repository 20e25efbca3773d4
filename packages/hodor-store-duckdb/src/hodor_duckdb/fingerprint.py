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
_VARIANT_DEPTH = 8
_HASHED_EXACTLY = {
    *("BOOLEAN", "ENUM", "DATE", "TIME", "TIME_NS", "NULL", '"NULL"'),
    *(sign + size for sign in ("", "U") for size in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")),
    *(
        "TIMESTAMP" + unit
        for unit in ("", "_S", "_SEC", "_MS", "_NS", " WITH TIME ZONE", "_TZ", "TZ_NS", "_TZ_NS")
    ),
}
_PRINTED_EXACTLY = {
    *("VARCHAR", "UUID", "INTERVAL", "TIME WITH TIME ZONE", "TIME_TZ"),
    *("UHUGEINT", "BIGNUM", "BIT", "GEOMETRY"),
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
            return _text(value)
        case "BLOB":
            return _bytes(value)
        case "FLOAT" | "DOUBLE":
            return [value, f"{_F}signbit({value})"]
        case "DECIMAL" if kind.details["width"] <= 18:
            return [value]
        case "DECIMAL" | "HUGEINT":
            return _wide_number(value, kind.details.get("scale", 0))
        case "LIST" | "ARRAY" | "MAP":
            items = f"{_F}map_entries({value})" if kind.id == "MAP" else value
            return _list(items, _pieces(f"e{depth}", kind.members[0][1], depth + 1), depth)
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
            return _variant(value, depth, _VARIANT_DEPTH)
    return [f"{_F}error({literal(f'hodor cannot compare values of type {kind.id}')})::int"]


def _bytes(value: str) -> list[str]:
    # Strings that differ only in the last byte of each 8 share just 256 hashes. Shifted by 4, they do not.
    return [value, f"'1234'::blob || {value}"]


def _text(value: str) -> list[str]:
    # As bytes, so that no collation applies.
    return _bytes(f"{_F}encode({value}::varchar)")


def _wide_number(value: str, scale: int) -> list[str]:
    # The two halves of 128 bits are XORed, so -1 is 0. Text is exact but slow, and few values need it.
    if scale > 18:
        return _text(value)
    limit = "9" * (18 - scale) or "0"
    small, large = _hash([value, f"{value} < 0"]), _hash(_text(value))
    return [f"case when {value} between -{limit} and {limit} then {small} else {large} end"]


def _list(items: str, element: Sequence[str], depth: int) -> list[str]:
    return [f"{_F}len({items})", f"{_F}list_transform({items}, lambda e{depth}: {_hash(element)})"]


def _variant(value: str, depth: int, levels: int) -> list[str]:
    """Text shows neither a variant's own type nor those of its parts."""
    kind = f"{_F}variant_typeof({value})"
    children = (
        f"case when {kind} like 'ARRAY%' then try_cast({value} as variant[])"
        f" when {kind} like 'OBJECT%' then {_F}map_values(try_cast({value} as map(varchar, variant))) end"
    )
    if levels:
        element = _variant(f"e{depth}", depth + 1, levels - 1)
    else:
        element = [f"{_F}error('a variant is nested too deeply')::int"]
    return [*_text(kind), *_text(value), _list(children, element, depth)[1]]
