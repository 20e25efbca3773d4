"""Equal versions must mean equal rows and equal columns."""

from itertools import count

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hodor import Relation, Table, Unknown
from hodor_duckdb import hodor_probe
from hodor_duckdb.sql import literal

# For each type, values of which a query can tell any two apart. NULL is added to each.
DISTINCT = {
    "boolean": ["true", "false"],
    "integer": ["0", "1", "-1"],
    "bigint": ["0", "-1", "4294967295", "4294967296"],
    "hugeint": ["0", "-1", "1", "-2", str(2**64), str(2**64 + 1), str(2**64 - 1), str(-(2**127))],
    "uhugeint": ["0", "1", str(2**64), str(2**128 - 1)],
    "bignum": ["0", "-1", f"'{10**50}'"],
    "decimal(9,2)": ["0", "0.01", "-0.01"],
    "decimal(38,2)": ["0", "0.01", "-0.01", "184467440737095516.16", "184467440737095516.17"],
    "decimal(38,18)": ["0", "'1e-18'", "'-1e-18'", "18.446744073709551616"],
    "decimal(38,30)": ["0", "'1e-30'", "'-1e-30'"],
    "double": ["'0.0'", "'-0.0'", "'nan'", "'-nan'", "'inf'", "0.1", "'0.10000000000000002'"],
    "float": ["'0.0'", "'-0.0'", "'nan'"],
    "varchar": ["''", "'NULL'", "'a'", "'A'", "'a '", "chr(0)", "'é'", "'e' || chr(769)"],
    "blob": ["''", "'\\x00'", "'\\x00\\x00'"],
    "bit": ["'0'", "'00'", "'1'"],
    "uuid": [
        f"'{upper:016x}{lower:016x}'"
        for upper, lower in [(2**63, 0), (2**63 + 1, 1), (2**63, 1), (2**63 + 1, 0)]
    ],
    "json": ["'null'", "'{}'", "'{ }'", "'1'", "'1.0'", "'\"1\"'"],
    "interval": ["'1 month'", "'30 days'", "'720 hours'", "'0 days'"],
    "date": ["'1970-01-01'", "'infinity'"],
    "time": ["'00:00'", "'24:00'"],
    "time_ns": ["'00:00:00'", "'00:00:00.000000001'"],
    "timetz": ["'12:00:00+00'", "'13:00:00+01'", "'12:00:00+01'", "'12:00:00+00:00:01'"],
    "timestamp": ["'1970-01-01'", "'1970-01-01 00:00:00.000001'"],
    "timestamp_s": ["'1970-01-01'", "'1970-01-02'"],
    "timestamp_ms": ["'1970-01-01'", "'1970-01-02'"],
    "timestamp_ns": ["'1970-01-01'", "'1970-01-01 00:00:00.000000001'"],
    "timestamptz": ["'2020-10-25 00:30:00+00'", "'2020-10-25 01:30:00+00'"],
    "enum('a', 'NULL')": ["'a'", "'NULL'"],
    "int[]": ["[]", "[null]", "[null, null]", "[0]", "[0, 0]", "[1, 2]", "[2, 1]"],
    "int[][]": ["[[]]", "[null]", "[[1], [2]]", "[[1, 2]]", "[[1, 2], []]", "[[], [1, 2]]"],
    "varchar[]": ["[null]", "['NULL']", "['a, b']", "['a', 'b']"],
    "int[2]": ["[null, null]", "[0, 0]", "[0, null]", "[null, 0]"],
    "struct(a int, b int)": ["(null, null)", "(0, null)", "(null, 0)", "(1, 2)", "(2, 1)"],
    "map(int, int)": ["map {}", "map {1: null}", "map {1: 2, 3: 4}", "map {3: 4, 1: 2}", "map {1: 4, 3: 2}"],
    "union(a int, b int)": [f"union_value({tag} := {value}::int)" for tag in "ab" for value in ("1", "null")],
}
if not duckdb.__version__.startswith("1."):
    DISTINCT["geometry"] = ["'POINT(0 0)'", "'POINT(0 0.1)'", "'POINT EMPTY'"]
    DISTINCT["timestamptz_ns"] = ["'1970-01-01'", "'1970-01-01 00:00:00.000000001'"]
    DISTINCT["variant"] = [
        *("1::int", "1::bigint", "'1'", "'NULL'", "[]::int[]", "[1::utinyint]", "[1::smallint]", "['1']"),
        *(
            "{'a': [1::int]}",
            "{'a': [1::bigint]}",
            "{'b': [1::int]}",
            "{'b': {'c': 1::utinyint}}",
            "{'b': {'c': 1::smallint}}",
            "'0.0'::double",
            "'-0.0'::double",
        ),
    ]
VALUES = {kind: [f"({value})::{kind}" for value in ["null", *values]] for kind, values in DISTINCT.items()}
NESTINGS = ["{}", "[{}]", "{{'k': {}}}", "map {{1: {}}}", "union_value(u := {})"]


@pytest.fixture(scope="module")
def versions(warehouse, probe):
    """The version of a table made from each query."""
    warehouse.query("attach ':memory:' as scratch")
    numbers = count()

    def read(*queries):
        tables = {Relation("scratch", "main", f"t{next(numbers)}"): query for query in queries}
        warehouse.query("; ".join(f"create table {table} as {query}" for table, query in tables.items()))
        states = probe.inspect(list(tables))
        assert [state for state in states.values() if not isinstance(state, Table)] == []
        return [states[table].version for table in tables]

    return read


@pytest.mark.parametrize("kind", VALUES)
def test_values_are_told_apart(versions, kind):
    found = versions(*(f"select {value} as t" for value in VALUES[kind]))
    assert [
        value for value, version in zip(VALUES[kind], found, strict=True) if found.count(version) > 1
    ] == []


@st.composite
def related_tables(draw):
    """The rows of a table, in another order, and with two cells swapped or one changed."""
    values = VALUES[draw(st.sampled_from(sorted(VALUES)))]
    for nesting in draw(st.lists(st.sampled_from(NESTINGS), max_size=2)):
        values = [nesting.format(value) for value in values]
    width, height = draw(st.integers(1, 3)), draw(st.integers(1, 3))
    cells = draw(st.lists(st.sampled_from(values), min_size=width * height, max_size=width * height))
    edited = list(cells)
    a, b = (draw(st.integers(0, len(cells) - 1)) for _ in range(2))
    edited[a], edited[b] = cells[b], cells[a] if a != b else draw(st.sampled_from(values))
    rows, edited_rows = ([c[n : n + width] for n in range(0, len(c), width)] for c in (cells, edited))
    return rows, draw(st.permutations(rows)), edited_rows


@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(related_tables())
def test_versions_are_equal_exactly_when_rows_are(versions, tables):
    rows, _, edited_rows = tables
    queries = ["values " + ", ".join(f"({', '.join(row)})" for row in table) for table in tables]
    original, reordered, edited = versions(*queries)
    assert reordered == original
    assert (edited == original) == (sorted(edited_rows) == sorted(rows))


def test_strings_that_share_a_native_hash(warehouse, versions):
    ((twins,),) = warehouse.query(
        "select list(s) from (select 'aaaaaaa' || chr(a::int) || 'aaaaaaa' || chr(b::int) as s"
        " from range(65, 91) x(a), range(65, 91) y(b)) group by hash(s) order by count(*) desc limit 1"
    )
    assert len(set(versions(*(f"select {literal(text)} as s" for text in twins)))) == len(twins)


def test_columns_are_told_apart_without_rows(versions):
    nocase = "('a' collate nocase)"
    columns = [
        *("1 as a", '1 as "A"', "1 as b", "1::bigint as a", "1 as a, 1 as b", "1 as b, 1 as a"),
        *("'a' as a", f"{nocase} as a", "'1'::json as a", "['a'] as a", f"[{nocase}] as a"),
        *("{'x': 'a'} as a", "{'X': 'a'} as a", f"{{'x': {nocase}}} as a", "['a']::varchar[1] as a"),
        *(
            "null::enum('a', 'b') as a",
            "null::enum('b', 'a') as a",
            "1::decimal(9, 1) as a",
            "1::decimal(9, 2) as a",
        ),
    ]
    assert len(set(versions(*(f"select {column} where false" for column in columns)))) == len(columns)


def test_collations_hide_nothing(warehouse, versions):
    assert len(set(versions(*(f"select '{s}' collate nocase as a" for s in "aA")))) == 2
    warehouse.query("set default_collation = 'nocase'")
    try:
        assert len(set(versions("select 'a' as a", "select 'A' as a"))) == 2
    finally:
        warehouse.query("reset default_collation")


def test_macros_named_like_built_ins_hide_nothing(warehouse, versions):
    warehouse.query("create macro hash(x) as 0; create macro encode(x) as ''::blob")
    try:
        assert len(set(versions("select 'a' as a", "select 'b' as a"))) == 2
    finally:
        warehouse.query("drop macro hash; drop macro encode")


def test_shredded_variants_keep_their_version(warehouse, state, tmp_path):
    if "variant" not in VALUES:
        pytest.skip("this DuckDB cannot store variants")
    attach = f"attach '{tmp_path}/shredded.duckdb' (storage_version 'latest')"
    value = "case when i % 3 = 0 then [i]::variant else {'z': i, 'a': {'s': i::text}}::variant end"
    warehouse.query(f"{attach}; create table shredded.t as select {value} as v from range(31000) r(i)")
    before = state("t", database="shredded").version
    warehouse.query(f"detach shredded; {attach}")
    assert state("t", database="shredded").version == before


def test_a_state_survives_reopening_and_the_time_zone(warehouse, tmp_path):
    attach = f"attach '{tmp_path}/kept.duckdb' (storage_version 'latest')"
    columns = ", ".join(f"{values[-1]} as c{n}" for n, values in enumerate(VALUES.values()))
    warehouse.query(
        f"{attach}; create table kept.every as select {columns}, ['a' collate nocase] as l;"
        " create type kept.mood as enum('x'); create type kept.amount as decimal(9, 2);"
        " create table kept.rules (id int primary key check (id > 0), m kept.mood, a kept.amount,"
        " s text collate nocase default 'a' not null, g as (id + 1));"
        " comment on column kept.rules.id is 'key';"
        " create view kept.v as select id from kept.rules; comment on column kept.v.id is 'key'"
    )
    relations = [Relation("kept", "main", name) for name in ("every", "rules", "v")]
    before = hodor_probe(warehouse).inspect(relations)
    assert not any(isinstance(state, Unknown) for state in before.values())
    warehouse.query(f"detach kept; {attach}; set timezone = 'Asia/Tokyo'")
    assert hodor_probe(warehouse).inspect(relations) == before
    warehouse.query("reset timezone")
