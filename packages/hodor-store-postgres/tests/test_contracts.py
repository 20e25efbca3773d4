import pytest

from hodor import Relation, StoreContext
from hodor.testing import ProbeContract, StoreContract, dbt_warehouse
from hodor_postgres import hodor_probe, hodor_stores
from tests.support.postgres import new_database


class TestStore(StoreContract):
    @pytest.fixture
    def store_factory(self):
        return hodor_stores()["postgres"]

    @pytest.fixture
    def context(self, database, schema):
        self.database = database
        return StoreContext(database=database.name, schema=schema, settings=database.settings())

    def table_exists(self, context):
        return bool(self.database.sql("select 1 from pg_namespace where nspname = %s", [context.schema]))


class TestHandMadeTableWithoutTheIndex(TestStore):
    """The role may use the table but not index it."""

    @pytest.fixture
    def context(self, database, schema, store_factory):
        role = database.new_role()
        context = StoreContext(database=database.name, schema=schema, settings=role.settings())
        database.sql(
            f"{store_factory(context).ddl()} drop index {schema}.hodor_state_latest;"
            f" grant usage on schema {schema} to {role.user};"
            f" grant select, insert, delete on {schema}.hodor_state to {role.user}"
        )
        return context

    def table_exists(self, context):
        return None


class TestProbe(ProbeContract):
    awkward_names = (*ProbeContract.awkward_names, 'A "b".c', "100% %s", "back\\slash", "$$", "é🚪", "x" * 70)

    @pytest.fixture(scope="class")
    @classmethod
    def warehouse(cls):
        with dbt_warehouse(new_database().target()) as warehouse:
            yield warehouse

    @pytest.fixture
    def probe(self, warehouse):
        return hodor_probe(warehouse)

    @pytest.fixture
    def name(self, warehouse, schema):
        # `create schema` takes no database in Postgres.
        warehouse.query(f"create schema {schema}")
        return lambda name: Relation(warehouse.profile["dbname"], schema, name)
