"""Which rules a probe gets, and how they fold names."""

import os
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from hodor import Environment, Relation, SqlRules
from hodor.config import plugins
from hodor.model.names import Names, rules_hash, rules_of
from hodor.sql import analyse_query, analyse_script

from .by_dialect import OURS

UPPER = SqlRules(dialect="snowflake", folding=SqlRules.Folding(case="upper"))


def rules_for(**probe):
    return rules_of(SimpleNamespace(**probe), plugins.Plugins(pytest.fail).sql_rules)


@pytest.fixture
def without_our_plugins(monkeypatch):
    extras = SimpleNamespace(get_all=lambda key: ["duckdb", "postgres"])
    installed = SimpleNamespace(entry_points=lambda group: [], metadata=lambda name: extras)
    monkeypatch.setattr(plugins, "metadata", installed)


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "databricks", " Postgres"])
def test_a_probe_without_rules_borrows_an_installed_plugin_s(dialect):
    assert rules_for(dialect=dialect) is OURS[dialect.strip().lower()]


def test_a_probe_s_own_rules_come_first():
    own = SqlRules(dialect="postgres")
    assert rules_for(dialect="postgres", sql_rules=own) is own


@pytest.mark.parametrize("inherited", [OURS["postgres"], "something else"])
def test_rules_of_another_dialect_are_not_the_probe_s(inherited):
    assert rules_for(dialect="redshift", sql_rules=inherited) == SqlRules(dialect="redshift")


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_nothing_volatile_is_missed_without_the_plugin(without_our_plugins, dialect):
    listed, rules = OURS[dialect].volatility, rules_for(dialect=dialect)
    assert rules is not OURS[dialect]
    calls = (listed.instants, listed.local_times, listed.dates, listed.from_date, listed.from_clock)
    names = " ".join((*calls, listed.clocks, listed.users, listed.random)).replace("*", "x").split()
    columns = f"{listed.system_columns} {listed.row_ids}".split()
    for value in (*(name.partition("<")[0] + "()" for name in names), *columns):
        text = f"select {value} as a from t"
        if analyse_query(text, OURS[dialect]).volatile:
            assert analyse_query(text, rules).volatile, value


def test_no_input_or_write_is_missed_without_the_plugin(without_our_plugins):
    postgres, duckdb = rules_for(dialect="postgres"), rules_for(dialect="duckdb")
    assert postgres.statements.writes_through_views and postgres.functions.can_write
    assert analyse_script("truncate a, only b", postgres)[0].targets == (("a",), ("b",))
    assert analyse_query("select * from flatten(1)", postgres).reads
    assert "mood" in analyse_query("select a::mood as a from t", duckdb).functions
    assert analyse_query("select a.lower() as b from t", duckdb).lineage.follow(0, ["a"]).computed_on
    assert rules_for(dialect="snowflake") == SqlRules(dialect="snowflake")


@pytest.mark.parametrize(
    ("rules", "case_sensitive", "rendered", "expected"),
    [
        (UPPER, True, 'Db.Raw."Orders"', ("DB", "RAW", "Orders")),
        (UPPER, False, "Db.Raw.Orders", ("db", "raw", "orders")),
        (SqlRules(dialect="snowflake"), False, "Db.Raw.Orders", ("db", "raw", "orders")),
        (OURS["postgres"], True, '"Db".Raw.ÉTAT', ("Db", "raw", "État")),
        (OURS["postgres"], True, f'db.raw."{"X" * 70}"', ("db", "raw", "X" * 63)),
        (OURS["duckdb"], False, '"Db".Raw."État"', ("db", "raw", "état")),
        (OURS["databricks"], False, "`Db`.Raw.`Orders`", ("db", "raw", "orders")),
    ],
)
def test_sql_and_dbt_name_a_relation_alike(rules, case_sensitive, rendered, expected):
    names = Names(rules, Environment(now_ms=0, database="db", search_path=(), case_sensitive=case_sensitive))
    (read,) = analyse_query(f"select * from {rendered}", rules).reads
    parts = tuple(part.strip('"`') for part in rendered.split("."))
    assert names.meanings(read.name) == (names.relation(parts, rendered),) == (Relation(*expected),)


def test_a_path_keeps_its_case():
    names = Names(OURS["databricks"], Environment(now_ms=0, database="db", search_path=()))
    (read,) = analyse_query("select * from DELTA.`/Data/T`", names.rules).reads
    assert names.meanings(read.name) == (Relation("", "delta", "/Data/T"),)


def test_the_hash_is_the_same_in_another_process_and_needs_no_analysis():
    code = """
import sys
from hodor.model.names import rules_hash
from hodor_duckdb.sql_rules import SQL_RULES
print(rules_hash(SQL_RULES), "sqlglot" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": "7"})
    rules = OURS["duckdb"]
    assert printed.decode().split() == [rules_hash(rules), "False"]
    assert rules_hash(replace(rules, dates=SqlRules.Dates())) != rules_hash(rules)
