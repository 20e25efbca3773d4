from pathlib import Path
from uuid import uuid4

import pytest

from hodor import StoreContext
from hodor.testing import ProbeContract, StoreContract
from hodor_duckdb import hodor_probe, hodor_stores


class TestProbe(ProbeContract):
    awkward_names = (*ProbeContract.awkward_names, "a b", "a.b", 'a"b', "漢字", "a\\b?")

    @pytest.fixture
    def warehouse(self, warehouse):
        return warehouse

    @pytest.fixture
    def probe(self, warehouse):
        return hodor_probe(warehouse)


class TestStore(StoreContract):
    @pytest.fixture
    def store_factory(self):
        return hodor_stores()["duckdb"]

    @pytest.fixture
    def context(self, tmp_path):
        # Named like the file.
        return StoreContext(project_dir=tmp_path, schema="state", database="ignored")

    def table_exists(self, context):
        return any(context.project_dir.iterdir())


class TestStoreInTheWarehouse(TestStore):
    @pytest.fixture
    def context(self, warehouse):
        path = Path(warehouse.profile["path"])
        return StoreContext(
            project_dir=path.parent, settings={"path": path.name}, table=uuid4().hex, warehouse=warehouse
        )

    def table_exists(self, context):
        return bool(context.warehouse.query(f"from duckdb_tables() where table_name = '{context.table}'"))
