import pytest

from hodor import HodorError, Relation, SupportsRefill


def named(name):
    return Relation("wh", "main", name)


def test_a_refill_changes_the_rows_and_nothing_else(warehouse, probe, state):
    columns = "(id int primary key, twice as (id * 2), \"É s\" text default 'none')"
    warehouse.query(
        f"create table filled {columns}; insert into filled values (1, 'new'), (2, null);"
        f" create table kept {columns}; insert into kept values (1, 'old'), (3, 'old');"
        " comment on table kept is 'mine'; create index on_kept on kept (\"É s\")"
    )
    before = state("kept")
    assert isinstance(probe, SupportsRefill)
    probe.refill(named("filled"), named("KEPT"), version=state("filled").version)
    assert warehouse.query("from kept order by id") == [(1, 2, "new"), (2, 4, None)]
    assert (state("kept").version, state("kept").annotations) == (state("filled").version, before.annotations)
    assert warehouse.query("select index_name from duckdb_indexes()") == [("on_kept",)]


@pytest.mark.parametrize(
    ("target", "meanwhile", "error"),
    [
        ("a int", "insert into giver values (5)", "has changed"),
        ("a int", "alter table giver rename a to z", '"z"'),
        ("a int", "alter table taker alter a type bigint", "has changed"),
        ("a int check (a > 1)", "select 1", "Constraint Error"),
        ("a bigint", "select 1", "other columns"),
    ],
)
def test_a_refused_refill_leaves_the_rows(warehouse, probe, state, monkeypatch, target, meanwhile, error):
    query = warehouse.query
    query(f"create or replace table giver as select 1 as a; create or replace table taker ({target})")
    query("insert into taker values (2)")
    version = state("giver").version

    def interfering(sql):
        if sql.startswith("begin"):
            query(meanwhile)
        return query(sql)

    monkeypatch.setattr(warehouse, "query", interfering)
    with pytest.raises(Exception, match=error):
        probe.refill(named("giver"), named("taker"), version=version)
    assert query("from taker") == [(2,)]


def test_only_another_table_is_refilled(warehouse, probe, state):
    warehouse.query("create table alone as select 1 as a; create view seen as from alone")
    for target, error in (
        ("Alone", "itself"),
        ("seen", "not a DuckDB table"),
        ("absent", "not a DuckDB table"),
    ):
        with pytest.raises(HodorError, match=error):
            probe.refill(named("alone"), named(target), version=state("alone").version)
    assert warehouse.query("from seen") == [(1,)]
