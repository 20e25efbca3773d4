"""How far a statement can reach, which decides whether deferral may shape it."""

import pytest

from .by_dialect import analyse_script, read_statements

TOO_DEEP = "not " * 402

STATEMENTS = [
    ("BEGIN", "query", True, ""),
    ("explain select 1", "query", True, ""),
    ("select * from s.t", "query", True, ""),
    (f"select * from s.t where {TOO_DEEP} true", "query", True, ""),
    ("select * from s.t for update", "query", False, ""),
    ("select * from s.t for key share", "query", False, ""),
    ("lock table s.t", "other", False, ""),
    ("explain analyze select 1", "other", False, ""),
    ("select set_config('search_path', 's', false)", "other", False, ""),
    ("select 1); drop table s.t; (select 1", "other", False, ""),
    (f"with d as (delete from s.t returning *) select {TOO_DEEP} true", "other", False, ""),
    ("with d as (delete from s.t returning *) select 1", "rows", True, "s.t"),
    ("select * into s.t from u", "rows", True, "s.t"),
    ("create table s.t as with d as (delete from u returning *) select 1", "rows", True, "s.t u"),
    ("create unlogged table if not exists s.t as select 1", "table", True, "s.t"),
    ("create table s.t (n int references u (n))", "table", False, "s.t"),
    ("create table s.t (like u including all)", "table", False, "s.t"),
    ("create or replace view s.v as select 1", "view", True, "s.v"),
    (f"create view s.v as select {TOO_DEEP} true", "view", False, "s.v"),
    ("alter table s.t rename to u", "other", True, "s.t s.u"),
    ("drop view if exists s.v, w cascade", "other", False, "s.v w"),
    ("truncate s.t, u", "other", True, "s.t u"),
    ("create index on s.t (n)", "other", True, "s.t"),
    ("grant select on all tables in schema s to r", "other", False, ""),
    ("alter table s.t add foreign key (n) references u (n)", "other", False, "s.t"),
    ("select clone, including from s.t", "query", True, ""),
    ("create table s.t as select clone from u", "table", True, "s.t"),
    ("select 'open", "other", False, ""),
]


@pytest.mark.parametrize(
    ("sql", "form", "confined", "targets"), STATEMENTS, ids=[s[0][:40] for s in STATEMENTS]
)
def test_statement(sql, form, confined, targets):
    (sent,) = read_statements(sql, "postgres")
    assert (sent.form, sent.confined) == (form, confined)
    assert [".".join(name) for name in sent.targets] == targets.split()


@pytest.mark.parametrize(
    ("sql", "query"),
    [
        ("create view s.v as ( select 1 as n -- note\n);", "( select 1 as n -- note\n)"),
        ("create or replace temp view v (a) with (security_barrier) as table t", "table t"),
        ("create view v as select * from t with cascaded check option", "select * from t"),
        ("create recursive view v (n) as values (1)", ""),
    ],
)
def test_a_views_query(sql, query):
    assert [sent.view_query for sent in read_statements(sql, "postgres")] == [query]


def test_a_statement_is_its_text_without_what_stands_around_it():
    found = read_statements(
        "/* by dbt */ select E'a;\\'' ;\n create temp table t (n int) -- done", "postgres"
    )
    assert [(s.text, s.temporary) for s in found] == [
        ("select E'a;\\''", False),
        ("create temp table t (n int)", True),
    ]


def test_the_calls_of_a_query_that_cannot_be_parsed_are_still_known():
    (statement,) = analyse_script(f"select mine(1), abs(1) from t where {TOO_DEEP} true", "postgres")
    assert (statement.is_query, statement.functions, statement.unfamiliar) == (
        True,
        ("mine", "abs"),
        ("mine",),
    )
