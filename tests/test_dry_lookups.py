"""A dry render asks about a schema that dbt has not listed, while another thread lists it."""

from types import SimpleNamespace

from dbt.adapters.base import BaseRelation
from dbt.adapters.cache import RelationsCache
from dbt.adapters.duckdb import DuckDBAdapter
from dbt.context.providers import RuntimeDatabaseWrapper

from hodor.dbt.render.dry import dry, dry_renders

TABLE = BaseRelation.create("wh", "raw", "orders", type="table")


class Listing(DuckDBAdapter):
    """Without a connection, so that the test can act in the middle of a listing."""

    def __init__(self, meanwhile):
        self.cache, self.meanwhile = RelationsCache(), meanwhile
        self.config = SimpleNamespace(quoting=dict.fromkeys(("database", "schema", "identifier"), True))

    def nice_connection_name(self):
        return "test"

    def list_relations_without_caching(self, schema_relation):
        self.meanwhile()
        return [TABLE]


def ask_dryly(adapter):
    with dry_renders(), dry():
        return RuntimeDatabaseWrapper(adapter, None).get_relation("wh", "raw", "orders")


def test_it_leaves_the_schema_unlisted():
    adapter = Listing(meanwhile=lambda: None)
    assert ask_dryly(adapter) == TABLE
    assert ("wh", "raw") not in adapter.cache


def test_it_leaves_what_the_other_thread_has_listed_so_far():
    other = TABLE.replace_path(identifier="customers")
    adapter = Listing(meanwhile=lambda: adapter.cache.add(other))
    assert ask_dryly(adapter) == TABLE
    assert adapter.cache.get_relations("wh", "raw") == [other]
