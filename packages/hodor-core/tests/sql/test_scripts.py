"""The effects of the statements in hooks."""

import pytest

from hodor.model.query import Volatile

from .by_dialect import analyse_script

ALL = ("duckdb", "postgres", "databricks")

STATEMENTS = [
    (ALL, "begin", "none", "", ""),
    (ALL, "BEGIN TRANSACTION", "none", "", ""),
    (ALL, "commit", "none", "", ""),
    (ALL, "show tables", "none", "", ""),
    (ALL, "describe t", "none", "", ""),
    (ALL, "select count(*) from s.t", "none", "", "s.t"),
    (ALL, "insert into s.T (a) values (1)", "writes", "s.t", ""),
    (ALL, "insert into t select * from t join u on true", "writes", "t", "t u"),
    (ALL, "with c as (select * from u) insert into t select * from c", "writes", "t", "u"),
    (ALL, "insert into t with c as (select * from u) select * from c", "writes", "t", "u"),
    (ALL, "update t set a = a + 1 where t.b > 0", "writes", "t", ""),
    (ALL, "update t x set a = (select max(a) from t) from u join v on true", "writes", "t", "t u v"),
    (ALL, "delete from t where id in (select id from raw.u)", "writes", "t", "raw.u"),
    (ALL, "delete from t using u, v where true", "writes", "t", "u v"),
    (
        ALL,
        """merge into t using (select * from u) s on t.a = s.a
     when matched then update set a = (select 1 from v)
     when not matched then insert (a) values (s.a)""",
        "writes",
        "t",
        "u v",
    ),
    (ALL, "merge into t using u on true when matched then delete", "writes", "t", "u"),
    (ALL, "create or replace table t as select * from u", "writes", "t", "u"),
    (ALL, "create table if not exists s.t (a int, b varchar(3))", "writes", "s.t", ""),
    (ALL, "create or replace view v as (select * from u)", "writes", "v", "u"),
    (ALL, "truncate table t", "writes", "t", ""),
    (ALL, "drop table if exists s.t, u", "writes", "s.t u", ""),
    (ALL, "alter table t add column a int", "writes", "t", ""),
    (ALL, "alter table t drop column a", "writes", "t", ""),
    (ALL, "alter table t rename column a to b", "writes", "t", ""),
    (ALL, "alter table t alter column a type bigint", "writes", "t", ""),
    (["postgres"], "alter table t add constraint k unique (a), add column b int", "writes", "t", ""),
    (ALL, "grant select on s.t to reader", "annotates", "s.t", ""),
    (ALL, "revoke all on table t, u from reader", "annotates", "t u", ""),
    (ALL, "grant usage on schema s to reader", "annotates", "", ""),
    (ALL, "grant select on schema.t to reader", "annotates", "schema.t", ""),
    (ALL, "comment on table s.t is 'a; b'", "annotates", "s.t", ""),
    (ALL, "comment on column s.t.c is 'a'", "annotates", "s.t", ""),
    (ALL, "analyze s.t", "annotates", "s.t", ""),
    (ALL, "vacuum", "annotates", "", ""),
    (ALL, "create unique index if not exists i on s.t (a)", "annotates", "s.t", ""),
    (ALL, "drop index if exists i", "annotates", "", ""),
    (ALL, "alter table s.t add constraint k primary key (a, b)", "annotates", "s.t", ""),
    (ALL, "alter table t owner to admin", "annotates", "t", ""),
    (ALL, "alter table t alter column a set not null", "annotates", "t", ""),
    (ALL, "set timezone = 'UTC'", "session", "", ""),
    (ALL, "use s", "session", "", ""),
    (ALL, "call p()", "unknown", "", ""),
    (ALL, "execute p", "unknown", "", ""),
    (ALL, "rollback", "unknown", "", ""),
    (ALL, "drop schema s", "unknown", "", ""),
    (ALL, "drop table t cascade", "unknown", "t", ""),
    (ALL, "drop function f", "unknown", "", ""),
    (["duckdb", "postgres"], "create function f(x int) returns int return x", "unknown", "", ""),
    (["databricks"], "create temporary function f(x int) returns int return x", "defines", "f", ""),
    (ALL, "explain analyze delete from t", "unknown", "", ""),
    (ALL, "insert into t selec 1", "unknown", "", ""),
    (ALL, "select 'open", "unknown", "", ""),
    (["duckdb", "postgres"], "alter table s.t rename to u", "writes", "s.t s.u", ""),
    (
        ["duckdb", "postgres"],
        "insert into t values (1) on conflict (a) do update set a = excluded.a",
        "writes",
        "t",
        "",
    ),
    (["duckdb"], "copy t to 'a.csv'", "unknown", "", ""),
    (["duckdb"], "copy (select 1) to 'file:///a.csv'", "unknown", "", ""),
    (["duckdb", "postgres"], "copy t to 's3://b/a.csv'", "none", "", "t"),
    (["postgres"], "copy (select * from t) to '/a.csv' with csv", "none", "", "t"),
    (["postgres"], "copy (delete from t returning *) to stdout", "writes", "t", ""),
    (["postgres"], "copy t to program 'cat'", "unknown", "", ""),
    (["postgres"], "truncate only a, b *, only c", "writes", "a b c", ""),
    (["postgres"], "create statistics s on a, b from t", "annotates", "", ""),
    (["postgres"], "call checkpoint()", "unknown", "", ""),
    (["duckdb", "postgres"], 'explain ("analyze") delete from t', "unknown", "", ""),
    (["duckdb", "postgres"], "create sequence if not exists s", "annotates", "", ""),
    (["duckdb"], "call checkpoint()", "none", "", ""),
    (["duckdb"], "force checkpoint", "none", "", ""),
    (["duckdb"], "pragma threads = 4", "session", "", ""),
    (["duckdb"], "pragma disable_progress_bar", "session", "", ""),
    (["duckdb"], "pragma import_database('a')", "unknown", "", ""),
    (["databricks"], "alter table t alter column a comment 'x'", "annotates", "t", ""),
    (["databricks"], "alter table t change column a comment 'x' after b", "unknown", "", ""),
    (["databricks"], "alter table t enable predictive optimization", "annotates", "t", ""),
    (["databricks"], "reorg table t apply (purge)", "annotates", "t", ""),
    (["databricks"], "set tag on table s.t a = b", "annotates", "s.t", ""),
    (["databricks"], "unset tag on column s.t.c a", "annotates", "s.t", ""),
    (["duckdb", "postgres"], "checkpoint", "none", "", ""),
    (["duckdb"], "insert or replace into t by name from u", "writes", "t", "u"),
    (["duckdb"], "copy t from 'a.csv' (header)", "writes", "t", "a.csv"),
    (["duckdb"], "set variable n = (select max(a) from u)", "session", "", "u"),
    (["duckdb"], "create or replace temp macro f(x) as x + (select max(n) from u)", "defines", "f", "u"),
    (["duckdb"], "create macro f() as table from u", "unknown", "", ""),
    (["duckdb"], "create macro f(x := now()) as x", "unknown", "", ""),
    (["duckdb"], "attach 'a.db'", "unknown", "", ""),
    (
        ["postgres"],
        "with d as (delete from t returning *) insert into u select * from d",
        "writes",
        "t u",
        "",
    ),
    (["postgres"], "with d as (update t set a = 1 returning *) select * from d", "writes", "t", ""),
    (["postgres"], "select * into t from u", "writes", "t", "u"),
    (["postgres"], "create table t (like u)", "writes", "t", "u"),
    (["postgres"], 'vacuum (analyze) "S".t', "annotates", "S.t", ""),
    (["postgres"], "create index on t using gin (a)", "annotates", "t", ""),
    (["postgres"], "grant select on all tables in schema s to reader", "annotates", "", ""),
    (["postgres"], "select set_config('search_path', 's', false)", "session", "", ""),
    (["postgres"], "do $$ begin delete from t; end $$", "unknown", "", ""),
    (["postgres"], "alter table t enable row level security", "unknown", "", ""),
    (["postgres"], "create table p partition of t for values in (1)", "unknown", "", ""),
    (["postgres"], "refresh materialized view m", "unknown", "", ""),
    (["databricks"], "optimize `c`.`s`.`T` zorder by (a)", "annotates", "c.s.t", ""),
    (["databricks"], "analyze table t compute statistics for all columns", "annotates", "t", ""),
    (["databricks"], "vacuum delta.`/A` retain 168 hours", "annotates", "delta./A", ""),
    (["databricks"], "alter table t set tblproperties ('a' = 'b', 'c' = 'd')", "annotates", "t", ""),
    (["databricks"], "alter table t alter column a set tags ('a' = 'b')", "annotates", "t", ""),
    (["databricks"], "insert overwrite table t partition (a = 1) select * from u", "writes", "t", "u"),
    (["databricks"], "create table t shallow clone u", "writes", "t", "u"),
    (["databricks"], "set spark.sql.ansi.enabled = true", "session", "", ""),
    (["databricks"], "alter table t set row filter f on (a)", "unknown", "", ""),
    (["databricks"], "create table t using delta location '/a'", "unknown", "", ""),
    (["databricks"], "delete from identifier('t')", "unknown", "", ""),
    (["databricks"], "insert overwrite directory '/a' select 1", "unknown", "", ""),
    (["databricks"], "begin delete from t", "unknown", "", ""),
]


@pytest.mark.parametrize(
    ("dialect", "sql", "effect", "targets", "reads"),
    [(dialect, *rest) for dialects, *rest in STATEMENTS for dialect in dialects],
)
def test_statement(dialect, sql, effect, targets, reads):
    (statement,) = analyse_script(sql, dialect)
    assert statement.effect == effect
    assert [".".join(name) for name in statement.targets] == targets.split()
    assert [".".join(read.name) for read in statement.reads] == reads.split()


@pytest.mark.parametrize("text", ["", " \n", "-- a; b", "/* a */ ;;"])
def test_nothing_to_run(text):
    assert analyse_script(text, "duckdb") == ()


def test_each_statement_stands_alone():
    statements = analyse_script("begin; vacuum t; what is this; delete from t -- ;\n; commit;", "postgres")
    assert [statement.effect for statement in statements] == [
        "none",
        "annotates",
        "unknown",
        "writes",
        "none",
    ]


def test_volatile_values_and_functions():
    (statement,) = analyse_script(
        "insert into t select now() as a, mine(1), '__hodor_run_id__', (now() at time zone 'UTC')::date",
        "duckdb",
    )
    assert statement.volatile == (
        Volatile("now", "clock"),
        Volatile("invocation_id", "run"),
        Volatile("now", "clock", daily=True, zone="UTC"),
    )
    assert (statement.functions, statement.unfamiliar) == (("now", "mine"), ("mine",))


def test_deleting_duplicates_by_rowid_is_not_volatile():
    (statement,) = analyse_script("delete from t where rowid > (select min(rowid) from t)", "duckdb")
    assert (statement.effect, statement.volatile) == ("writes", ())


@pytest.mark.parametrize(
    ("dialect", "text", "again", "part", "subject"),
    [
        ("duckdb", "CREATE OR REPLACE TABLE t AS select 1", "resets", "whole", ""),
        ("duckdb", "create temp table if not exists t (a int)", "same", "whole", ""),
        ("duckdb", "create table t (a int)", "once", "whole", ""),
        ("postgres", "drop materialized view if exists t", "resets", "whole", ""),
        ("postgres", "drop table t", "once", "whole", ""),
        ("postgres", "drop view if exists t cascade", "resets", "whole", ""),
        ("postgres", "alter table t add column if not exists a int", "same", "whole", ""),
        ("postgres", "alter table t add column a int", "once", "whole", ""),
        ("postgres", "truncate t", "resets", "", ""),
        ("postgres", "delete from t", "resets", "", ""),
        ("postgres", "delete from t where a = 1", "differs", "", ""),
        ("postgres", "insert into t values ('on conflict')", "appends", "", ""),
        ("postgres", "insert into t values (1) on conflict do nothing", "differs", "", ""),
        ("duckdb", "insert or replace into t values (1)", "differs", "", ""),
        ("databricks", "insert overwrite t select 1", "resets", "", ""),
        ("databricks", "insert overwrite t partition (a = 1) select 1", "differs", "", ""),
        ("postgres", "grant select on t to bi", "same", "grants", ""),
        ("postgres", "analyze t", "same", "upkeep", ""),
        ("postgres", "comment on table t is 'a'", "same", "", ""),
        ("postgres", 'create unique index concurrently "Ix" on t (a)', "once", "key", "ix"),
        ("postgres", "create index on t (a)", "once", "", ""),
        ("postgres", "create index if not exists ix on t (a)", "same", "", "ix"),
        ("postgres", "drop index if exists s.ix", "resets", "", "ix"),
        ("postgres", "alter table t add constraint k primary key (a)", "once", "key", "k"),
        (
            "postgres",
            "alter table t drop constraint if exists k, add constraint k unique (a)",
            "resets",
            "key",
            "k",
        ),
        ("postgres", "alter table t drop constraint if exists k, add unique (a)", "once", "key", ""),
        ("postgres", "alter table t owner to admin", "same", "", ""),
    ],
)
def test_what_a_second_run_does(dialect, text, again, part, subject):
    (found,) = analyse_script(text, dialect)
    assert (found.again, found.part, found.subject) == (again, part, subject)


@pytest.mark.parametrize(
    ("dialect", "text", "part"),
    [
        ("duckdb", "SET GLOBAL threads TO 2", "harmless"),
        ("duckdb", "pragma enable_progress_bar", "harmless"),
        ("duckdb", "reset memory_limit", "harmless"),
        ("duckdb", "set default_order = 'desc'", "lasting"),
        ("duckdb", "set global TimeZone = 'UTC'", "lasting"),
        ("duckdb", "set session default_order = 'desc'", ""),
        ("duckdb", "set TimeZone = 'UTC'", ""),
        ("duckdb", "set variable threads = 2", ""),
        ("duckdb", "use s", ""),
        ("duckdb", "load spatial", "extension"),
        ("postgres", "set local enable_seqscan = off", "harmless"),
        ("postgres", "select set_config('work_mem', '8MB', true)", "harmless"),
        ("postgres", "select set_config('timezone', 'UTC', true)", ""),
        ("postgres", "set role loader", ""),
        ("databricks", "set spark.databricks.delta.optimizeWrite.enabled = true", "harmless"),
        ("databricks", "set ansi_mode = true", ""),
    ],
)
def test_how_far_a_setting_reaches(dialect, text, part):
    (found,) = analyse_script(text, dialect)
    assert (found.effect, found.part) == ("session", part)


@pytest.mark.parametrize(
    ("text", "carriers"),
    [
        ("create or replace view s.v as select * from s.a join s.b using (id)", "s.a s.b"),
        ("CREATE MATERIALIZED VIEW IF NOT EXISTS s.v AS select * from s.a", "s.a"),
        ("create table s.v as select * from s.a", ""),
        ('create policy p on s."A" using (id in (select id from s.b))', "s.A s.b"),
        ("create statistics x on i, j from s.a", "s.a"),
        ("alter publication p add table only s.a, s.b", "s.a s.b"),
        (
            "alter table s.a add foreign key (i) references s.b (i), add foreign key (j) references s.c",
            "s.b s.c",
        ),
        ("alter table s.a add check (i > 0)", ""),
        ("create function f() returns int language sql as 'select count(*) from s.a'", ""),
        ("do $$ begin execute 'create policy p on s.a'; end $$", "s.a"),
        ("do $$ begin grant select on s.a to bi; end $$", ""),
        ("do $$ begin perform from s.a; /* add a check */ end $$", ""),
        ("do $$ begin create materialized view if not exists v as table s.a; end $$", "s.a"),
        ("do $$ begin create role r password 'my.secret-add-on'; end $$", ""),
    ],
)
def test_what_a_new_object_hangs_on(text, carriers):
    (found,) = analyse_script(text, "postgres")
    assert [".".join(name) for name in found.hangs_on if len(name) == 2] == carriers.split()


def test_nothing_hangs_on_a_table_where_a_build_drops_nothing_else():
    (found,) = analyse_script("create view v as select * from s.a", "duckdb")
    assert found.hangs_on == ()


@pytest.mark.parametrize(
    ("text", "stars"),
    [
        ("insert into h select * from a", "a"),
        ("insert into h select a.*, b.id from a, b", "a"),
        ("insert into h with c as (select * from a) select * from c", "a"),
        ("insert into h select count(*) from a", ""),
    ],
)
def test_whose_columns_are_taken_unnamed(text, stars):
    (found,) = analyse_script(text, "postgres")
    assert [".".join(name) for name in found.stars] == stars.split()


@pytest.mark.parametrize(
    ("code", "again"),
    [
        ("create policy p on s.a; exception when duplicate_object then null;", "same"),
        ("IF NOT EXISTS(select from pg_policy) then create policy p on s.a; end if;", "same"),
        ("create unique index if not exists i on s.a (id);", "same"),
        ("create schema if not exists x; create view x.v as table s.a;", "differs"),
        ("create materialized view if not exists v as table s.a;", "differs"),
    ],
)
def test_whether_a_block_can_run_again(code, again):
    (found,) = analyse_script(f"do $$ begin {code} end $$", "postgres")
    assert (("s", "a") in found.hangs_on, found.again) == (True, again)
