"""Which rules a probe gets, and how they fold names."""

import os
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from hodor import Environment, Relation, SqlRules
from hodor.config.sql_rules import rules_of
from hodor.model.names import Names, rules_hash
from hodor.sql import analyse_query, analyse_script

from .by_dialect import OURS

UPPER = SqlRules(dialect="snowflake", folding=SqlRules.Folding(case="upper"))


def rules_for(**probe):
    return rules_of(SimpleNamespace(**probe))


@pytest.mark.parametrize(
    ("dialect", "known"),
    [("duckdb", "f526d3dc"), ("postgres", "86f8bf65"), (" Postgres", "86f8bf65"), ("databricks", "e6e75104")],
)
def test_a_probe_without_rules_keeps_those_of_the_first_release(dialect, known):
    assert rules_hash(rules_for(dialect=dialect)) == known


def test_a_probe_s_own_rules_come_first():
    own = SqlRules(dialect="postgres")
    assert rules_for(dialect="postgres", sql_rules=own) is own


@pytest.mark.parametrize("inherited", [OURS["postgres"], "something else"])
def test_rules_of_another_dialect_are_not_the_probe_s(inherited):
    assert rules_for(dialect="redshift", sql_rules=inherited) == SqlRules(dialect="redshift")


def test_it_misses_no_input_or_write():
    postgres, duckdb = rules_for(dialect="postgres"), rules_for(dialect="duckdb")
    assert postgres.statements.writes_through_views and postgres.functions.can_write
    assert analyse_script("truncate a, only b", postgres)[0].targets == (("a",), ("b",))
    assert analyse_query("select * from flatten(1)", postgres).reads
    assert "mood" in analyse_query("select a::mood as a from t", duckdb).functions
    assert analyse_query("select a.lower() as b from t", duckdb).lineage.follow(0, ["a"]).computed_on
    assert analyse_query("select _metadata.file_size as a from t", rules_for(dialect="databricks")).volatile
    assert analyse_query("from read_csv('a.csv')", duckdb).reads[0].kind == "files"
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
