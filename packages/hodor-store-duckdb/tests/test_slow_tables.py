import pytest

from hodor import Relation, Table, Unknown

SMALL = [Relation("wh", "main", f"small_{n}") for n in range(6)]
LARGE, SLOW = Relation("wh", "main", "large"), Relation("wh", "main", "slow")


@pytest.fixture(scope="module")
def expected(warehouse, probe):
    for n, relation in enumerate(SMALL):
        warehouse.query(f"create table {relation} as select {n} as a")
    warehouse.query("create table large as from range(1_100_000)")
    return probe.inspect([*SMALL, LARGE])


def test_a_table_that_takes_minutes_is_the_only_unknown(warehouse, probe, expected, monkeypatch):
    warehouse.query(
        "create table slow (a bigint, n int, b as (md5(repeat(a::varchar, n))));"
        # An insert would compute the column, and an update does not.
        " insert into slow select range, 0 from range(3_000_000); update slow set n = 2000"
    )
    monkeypatch.setattr(warehouse, "timeout_seconds", 10)
    states = dict(probe.inspect([SLOW, LARGE, *SMALL]))
    slow = states.pop(SLOW)
    assert isinstance(slow, Unknown) and "could not be read in time" in slow.why
    assert states == expected and all(isinstance(state, Table) for state in states.values())


@pytest.mark.parametrize("slow", [[], [SMALL[0]], [SMALL[1], SMALL[4]], [LARGE], [LARGE, SMALL[5]]], ids=str)
def test_whatever_the_catalog_estimates(warehouse, probe, expected, monkeypatch, slow):
    """The clock moves only by the time that slow statements are given."""
    now, scans = [0.0], []

    def query_within(sql, seconds):
        scans.append(sql)
        if any(f'"{relation.name}"' in sql for relation in slow):
            now[0] += seconds
            raise TimeoutError
        return warehouse.query(sql)

    clock = type("Clock", (), {"monotonic": lambda: now[0]})
    for module in ("probe", "scans"):
        monkeypatch.setattr(f"hodor_duckdb.{module}.time", clock)
    monkeypatch.setattr(warehouse, "query_within", query_within)
    states = probe.inspect([LARGE, *SMALL])
    assert {relation for relation in states if states[relation] != expected[relation]} == set(slow)
    assert now[0] < warehouse.timeout_seconds
    assert slow or len(scans) == 1
