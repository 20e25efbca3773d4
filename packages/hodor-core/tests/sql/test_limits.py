"""Large SQL is analysed; absurd SQL is given up on, without a crash."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from hodor.sql.tokens import MAX_CHARACTERS

from .by_dialect import analyse_query, analyse_script

MANY = 5000


def stacked(count, body):
    ctes = (f"c{n} as ({body.format(last=f'c{n - 1}')})" for n in range(1, count))
    return f"with c0 as (select *, now() as ts from t), {', '.join(ctes)} select * from c{count - 1}"


def in_a_thread(function, *arguments):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


LARGE = {
    "unions": " union all ".join(
        f"select {', '.join(f'c{c}' for c in range(10))} from t{n}" for n in range(300)
    ),
    "ors": "select 1 from t where " + " or ".join(f"a = {n}" for n in range(1200)),
    "sums": "select " + " + ".join(f"coalesce(c{n}, 0)" for n in range(1200)) + " as n from t",
    "cases": "select case " + " ".join(f"when a = {n} then -{n}" for n in range(600)) + " end as n from t",
    "joins": "select * from t " + " ".join(f"left join t{n} on t.id = t{n}.id" for n in range(150)),
    "a catalog's brackets": "select " + "(" * 150 + "a" + " || b)" * 150 + " as n from t",
    "joined diamonds": stacked(200, "select * from {last} a, {last} b"),
    "united diamonds": stacked(200, "select * from {last} union all select * from {last}"),
    "doubled stars": stacked(60, "select *, * from {last}"),
}

ABSURD = {
    "text": "select 1" + " " * MAX_CHARACTERS,
    "brackets": "select " + "(" * MANY + "1" + ")" * MANY,
    "cases": "select " + "case when " * MANY,
    "nots": "select " + "a = not " * MANY + "a",
    "signs": "select " + "- " * MANY + "1",
    "assignments": "select " + "a := a or " * MANY + "1",
    "ifs": "select " + "if a or b then " * MANY + "1",
    "methods": "select a" + ".f()" * MANY,
    "nested joins": "select 1 from t " + "join t join t on true " * MANY,
    "backtracking joins": "select 1 from t " + "join t " * 60,
    "backtracking types": "select " + "struct(" * 60 + "1" + ")" * 60,
}


@pytest.mark.parametrize("name", LARGE)
def test_large_sql_is_analysed(name):
    facts = in_a_thread(analyse_query, LARGE[name], "duckdb")
    assert not facts.unreadable
    assert facts.reads


@pytest.mark.parametrize("name", ABSURD)
def test_absurd_sql_is_given_up_on(name):
    reason = in_a_thread(analyse_query, ABSURD[name], "databricks").unreadable
    assert reason
    assert "failed" not in reason
    assert [statement.effect for statement in in_a_thread(analyse_script, ABSURD[name], "duckdb")] == [
        "unknown"
    ]


def test_threads_share_nothing():
    texts = [f"with c as (select a{n}, now() as ts from t{n}) select * from c" for n in range(100)]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(analyse_query, texts, ["duckdb"] * len(texts)))
    assert together == [analyse_query(text, "duckdb") for text in texts]
