import pytest

from hodor import Relation
from hodor.testing import dbt_warehouse
from hodor_duckdb import hodor_probe


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    path = str(tmp_path_factory.mktemp("db") / "wh.duckdb")
    with dbt_warehouse({"type": "duckdb", "path": path}) as opened:
        yield opened


@pytest.fixture(scope="module")
def probe(warehouse):
    return hodor_probe(warehouse)


@pytest.fixture(scope="module")
def state(probe):
    def read(name, schema="main", database="wh"):
        relation = Relation(database, schema, name)
        return probe.inspect([relation])[relation]

    return read
