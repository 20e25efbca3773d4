"""The analysis, under the rules that a probe of the named dialect has."""

import hodor_delta
import hodor_duckdb
import hodor_postgres
from hodor import SqlRules, sql

OURS = {
    row.dialect: row
    for plugin in (hodor_duckdb, hodor_postgres, hodor_delta)
    for row in plugin.hodor_sql_rules()
}


def rules(dialect):
    return OURS.get(dialect) or SqlRules(dialect=dialect)


def analyse_query(text, dialect):
    return sql.analyse_query(text, rules(dialect))


def analyse_script(text, dialect):
    return sql.analyse_script(text, rules(dialect))


def read_statements(text, dialect):
    return sql.read_statements(text, rules(dialect))
