"""What a query reads and calls."""

import duckdb
import msgspec
import pytest

from hodor.model.query import Query

from .by_dialect import analyse_query

ALL = ("duckdb", "postgres", "databricks")

READS = [
    (ALL, "select 1", []),
    (
        ALL,
        "select (select 1 from b), x from A.B.C join b on true where x in (select 1 from d)",
        ["b", "a.b.c", "d"],
    ),
    (ALL, "with orders as (select * from orders) select * from orders", ["orders"]),
    (ALL, "with a as (select 1) select * from s.a, a", ["s.a"]),
    (ALL, "with a as (select * from b), b as (select 1) select * from a, b", ["b"]),
    (ALL, "select * from (with a as (select 1) select * from a) x, a", ["a"]),
    (ALL, "(with a as (select 1) select * from a) union all select * from a", ["a"]),
    (ALL, "with a as (select 1) select * from b union all select * from a", ["b"]),
    (
        ALL,
        "with __dbt__cte__e as (with t as (select * from r) select * from t) select * from __dbt__cte__e, t",
        ["r", "t"],
    ),
    (ALL, "with recursive r as (select 1 from a union all select 1 from r, b) select * from r", ["a", "b"]),
    (
        ALL,
        "select * from (a join (b join c on true) on true) j, lateral (select 1 from d) l",
        ["a", "b", "c", "d"],
    ),
    (ALL, "select * from ((values (1)) v(a) join t on true)", ["t"]),
    (ALL, "select 1 from a order by (select 1 from b) limit (select 1 from c)", ["a", "b", "c"]),
    (ALL, "select 1 union select 2 order by (select 1 from b)", ["b"]),
    (
        ALL,
        "select sum(x) filter (where x in (select 1 from b)) over (order by (select 1 from c))",
        ["b", "c"],
    ),
    (ALL, "select * from (values ((select 1 from a))) v", ["a"]),
    (ALL, "select extract(year from d), substring(s from n), a is distinct from b from t", ["t"]),
    (["duckdb", "postgres"], "select * from a where x in (table b)", ["a", "b"]),
    (ALL, "select * from s.f(1)", ["function:f"]),
    (
        ["duckdb", "postgres"],
        "select * from generate_series(1, (select max(n) from a)), unnest((select l from b))",
        ["a", "b"],
    ),
    (["duckdb", "postgres"], "select * from s.generate_series(1, 2)", ["function:generate_series"]),
    (["duckdb"], 'from "My Db"."A.b"', ["my db.a.b"]),
    (["duckdb"], "with recursive t as (from t union all from t) from t", ["t"]),
    (["duckdb"], "pivot a on x in (select x from b) using sum(y)", ["a", "b"]),
    (["duckdb"], "with c as (from a) unpivot c on x", ["a"]),
    (["duckdb"], "from a pivot (sum(x) for y in (1, 2)) p, range(3), json_each('[]')", ["a"]),
    (
        ["duckdb"],
        "from 'Data/a.csv', \"d/b.parquet\", 'orders'",
        ["files:Data/a.csv", "files:d/b.parquet", "orders"],
    ),
    (["duckdb"], "from read_parquet(['a/*.parquet', 'b'], union_by_name = true)", ["files:a/*.parquet.b"]),
    (
        ["duckdb"],
        "from read_csv('a' || '.csv'), read_json(['a', 's3://b/c'])",
        ["function:read_csv", "function:read_json"],
    ),
    (["duckdb"], "from 's3://b/c.csv'", ["function:remote_file"]),
    (
        ["duckdb"],
        "from query('from a'), query_table('b'), glob('*')",
        ["function:query", "function:query_table", "function:glob"],
    ),
    (["duckdb"], "from t at (version => 1)", ["function:time_travel"]),
    (["postgres"], 'select * from "S".T, only "T"', ["S.t", "T"]),
    (["postgres"], 'with "A" as (select 1) select * from A, "A"', ["a"]),
    (["postgres"], "with recursive a as (select * from b), b as (select 1) select * from a", []),
    (
        ["postgres"],
        "select * from t, jsonb_array_elements(j), lateral regexp_split_to_table(s, ',') r",
        ["t"],
    ),
    (
        ["postgres"],
        "select * from rows from (f(1), unnest(a)) r, lateral s.g(1)",
        ["function:f", "function:g"],
    ),
    (["postgres"], " SELECT t.a,\n 'x'::text AS b\n FROM s.t\n WHERE (t.a = ANY (ARRAY[1, 2]));", ["s.t"]),
    (["postgres"], f"select * from {'n' * 70}", ["n" * 63]),
    (["databricks"], "select * from `C`.`S`.T lateral view explode(l) e as x", ["c.s.t"]),
    (
        ["databricks"],
        "select * from DELTA.`/Mnt/A`, delta.`abfss://c@a.example/P`",
        ["delta./Mnt/A", "delta.abfss://c@a.example/P"],
    ),
    (
        ["databricks"],
        "select * from delta.`s3://k:s@b/p`, parquet.`/a`",
        ["function:delta", "function:parquet"],
    ),
    (
        ["databricks"],
        "select * from identifier('a'), read_files('/a')",
        ["function:identifier", "function:read_files"],
    ),
    (["databricks"], "select identifier('f') from t", ["function:identifier", "t"]),
    (
        ["databricks"],
        "select * from t version as of 1, u@v1",
        ["function:time_travel", "function:time_travel"],
    ),
    (["databricks"], "select * from stream t", ["function:stream", "t"]),
    (["snowflake"], 'select * from db.s."t"', ["DB.S.t"]),
    (["bigquery"], "select * from `p.D.t`", ["p.D.t"]),
]


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"), [(d, sql, reads) for dialects, sql, reads in READS for d in dialects]
)
def test_reads(dialect, sql, expected):
    facts = analyse_query(sql, dialect)
    assert not facts.unreadable
    found = [f"{read.kind}:{'.'.join(read.name)}".removeprefix("relation:") for read in facts.reads]
    assert found == expected


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("duckdb", ""),
        ("duckdb", "-- nothing"),
        ("duckdb", "select 1; select 2"),
        ("duckdb", "delete from t"),
        ("duckdb", "create table t as select 1"),
        ("duckdb", "from (describe t)"),
        ("duckdb", "select 'open"),
        ("duckdb", "select '\ud800'"),
        ("duckdb", 'from "É", "é"'),
        ("postgres", "with d as (delete from t returning *) select * from d"),
        ("postgres", "select 1 into t"),
        ("databricks", "select * from ${name}"),
        ("databricks", "select transform(a) using 'script' from t"),
        ("databricks", "from t |> limit 1"),
        ("sqlite", "select 1 where 1 in t"),
        ("no such dialect", "select 1"),
    ],
)
def test_gives_up(dialect, sql):
    facts = analyse_query(sql, dialect)
    assert facts.unreadable
    assert facts.lineage.follow(0, ["a"]).computed_on
    assert facts.lineage.mentions("a")


@pytest.mark.parametrize(
    ("dialect", "sql", "functions", "unfamiliar"),
    [
        (
            "duckdb",
            "select LEN(a), a.upper().mine(), max(b), s.lower(c) from t x(a)",
            "len upper mine max lower",
            "upper mine lower",
        ),
        (
            "duckdb",
            "select cast(a as decimal(9, 2)), coalesce(a, b), extract(year from d) from range(3)",
            "",
            "",
        ),
        (
            "duckdb",
            "with c(a) as materialized (select 1) select * exclude (a) from c using sample reservoir(5)",
            "",
            "",
        ),
        (
            "postgres",
            "select greatest(a, b), nullif(a, b), row(a), array(select 1), trim(a), left(a, 1)",
            "left",
            "",
        ),
        (
            "postgres",
            "select string_agg(a, ','), substring(a from 1), \"Mine\"(a)",
            "string_agg substring mine",
            "mine",
        ),
        (
            "databricks",
            "select nvl(a, b), named_struct('a', 1), mine(a) from t where a and (b or (c))",
            "nvl named_struct mine",
            "mine",
        ),
    ],
)
def test_functions(dialect, sql, functions, unfamiliar):
    facts = analyse_query(sql, dialect)
    assert not facts.unreadable
    assert (facts.functions, facts.unfamiliar) == (tuple(functions.split()), tuple(unfamiliar.split()))


def test_duckdb_has_every_function_named_in_its_own_syntax():
    sql = """
        select try_cast(a as int), try(a / 0), if(a > 0, 1, 2), ifnull(a, 1), nullif(a, 1), greatest(a, 1),
            row(a, 1), array[a], array(select 1), exists(select 1), trim(both 'x' from s), date(d),
            substring(s from 1 for 2), position('a' in s), overlay(s placing 'x' from 1), map([1], [2]),
            map {'a': 1}, unnest([1]), columns('^a$'), a = any(select 1), a in (1), s like ('x'),
            interval (a) day, d at time zone ('UTC'), grouping(a), count(*) filter (where a > 0),
            mode() within group (order by a), row_number() over (partition by (a)), listagg(s), ceil(a),
            s::varchar(3), d::timestamp(3), case (a) when (1) then (2) else (3) end, s similar to ('x')
        from (values (1, 'a', now())) t(a, s, d) group by grouping sets ((a, s, d)), rollup (a), cube (s)
    """
    with duckdb.connect() as connection:
        connection.execute(sql)
        known = {
            name for (name,) in connection.execute("select function_name from duckdb_functions()").fetchall()
        }
    facts = analyse_query(sql, "duckdb")
    assert {"greatest", "mode", "row_number", "listagg", "ceil"} <= set(facts.functions) <= known


def test_reads_duckdb_s_own_view_definitions():
    with duckdb.connect() as connection:
        connection.execute("create table t (a int, d date)")
        connection.execute("""
            create view "a view" (n, stamp) as
            select a, now() from t where d > date_trunc('day', now() - interval 3 day)
                and list_transform([1], lambda x: x + 1) = [2]
        """)
        (definition,) = connection.execute("select sql from duckdb_views() where not internal").fetchone()
    facts = analyse_query(definition, "duckdb")
    assert [read.name for read in facts.reads] == [("t",)]
    assert [(value.daily, value.columns) for value in facts.volatile] == [(False, ("stamp",)), (True, ())]
    assert facts.lineage.follow(0, ["a"]).outputs == {"n"}


def test_the_same_call_has_the_same_hash():
    def call(sql):
        return analyse_query(sql, "duckdb").reads[-1].call

    assert call("from f('a', 1)") == call("select x from t, F( 'a',1 ) as u") != call("from f('A', 1)")


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("duckdb", "select 'hunter2' as p from read_csv('https://u:hunter2@example.com/a.csv')"),
        ("duckdb", "from 'https://example.com/a.csv?key=hunter2', \"s3://hunter2/a\""),
        ("duckdb", "from postgres_scan('password=hunter2', 's', 't')"),
        ("duckdb", "select 'hunter2' 'hunter2' from from"),
        ("duckdb", "select 'hunter2"),
        ("databricks", "select * from delta.`s3://key:hunter2@bucket/a`, csv.`s3://bucket/a?hunter2`"),
        ("postgres", "select j ->> 'hunter2', x at time zone 'hunter2', interval 'hunter2' from t"),
    ],
)
def test_facts_and_logs_hold_no_literal(dialect, sql, caplog):
    facts = analyse_query(sql, dialect)
    stored = msgspec.json.encode(facts)
    assert b"hunter2" not in stored.lower()
    assert "hunter2" not in caplog.text
    assert msgspec.json.decode(stored, type=Query) == facts


@pytest.mark.parametrize(
    ("sql", "functions"),
    [
        (
            'select x::Mood as a, x::s."Size"[] as b, x::struct(k money) as c from t',
            ("mood", "size", "money"),
        ),
        ("select x::number as a, vector, 'ref' as object, x::int as b from t", ("number",)),
        ("pivot t on x in mood", ("mood",)),
        ("from t pivot (sum(y) for x in mood)", ("sum", "mood")),
        ("from t unpivot include nulls (v for k in (a, b))", ()),
    ],
)
def test_a_duckdb_user_s_types_are_looked_up_like_functions(sql, functions):
    facts = analyse_query(sql, "duckdb")
    assert (facts.unreadable, facts.functions) == ("", functions)


def test_duckdb_s_invisible_spaces_hide_nothing():
    facts = analyse_query("\ufeffselect \u200bcurrent_date as d, (select c from\u2060u) as c", "duckdb")
    assert [read.name for read in facts.reads] == [("u",)]
    assert [value.name for value in facts.volatile] == ["current_date"]
    assert analyse_query("select '\u200b'", "duckdb").shape != analyse_query("select ' '", "duckdb").shape
    assert analyse_query("select a\u200cb", "duckdb").shape != analyse_query("select a b", "duckdb").shape
