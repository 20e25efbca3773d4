"""The analysis, under the rules that a probe of the named dialect has."""

from hodor import sql
from hodor.api.sql_rules import SqlRules


def rules(dialect):
    return SqlRules(dialect=dialect)


def analyse_query(text, dialect):
    return sql.analyse_query(text, rules(dialect))


def analyse_script(text, dialect):
    return sql.analyse_script(text, rules(dialect))


def read_statements(text, dialect):
    return sql.read_statements(text, rules(dialect))
