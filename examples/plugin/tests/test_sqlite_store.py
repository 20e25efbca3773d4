import pytest

from hodor import StoreContext
from hodor.testing import StoreContract
from hodor_sqlite import SqliteStore


class TestSqliteStore(StoreContract):
    @pytest.fixture
    def store_factory(self):
        return SqliteStore

    @pytest.fixture
    def context(self, tmp_path):
        return StoreContext(project_dir=tmp_path)

    def table_exists(self, context):
        return (context.project_dir / "hodor.sqlite").exists()
