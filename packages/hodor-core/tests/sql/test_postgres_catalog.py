"""The analysis against what a real Postgres server says of its own views."""

import pytest

from .by_dialect import analyse_query

VIEWS = """
    select c.oid::regclass::text, pg_get_viewdef(c.oid), array(
        select (regexp_matches(r.ev_action::text, ':relid (\\d+)', 'g'))[1]::oid
    )::regclass[]::text[]
    from pg_class c join pg_rewrite r on r.ev_class = c.oid and r.rulename = '_RETURN'
"""


@pytest.fixture(scope="module")
def database():
    pytest.importorskip("psycopg")
    return pytest.importorskip("tests.support.postgres").new_database()


def test_reads_and_functions_of_the_system_s_views(database):
    known = {name for (name,) in database.sql("select lower(proname) from pg_proc")}
    views = database.sql(VIEWS)
    checked = 0
    for view, definition, relations in views:
        facts = analyse_query(definition, "postgres")
        if facts.unreadable.startswith("sqlglot cannot parse"):
            continue
        checked += 1
        assert not facts.unreadable, view
        read = {".".join(read.name) for read in facts.reads if read.kind == "relation"}
        assert read == set(relations) - {view}, view
        assert set(facts.functions) <= known, view
    assert checked > 0.9 * len(views) > 100
