import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st

from hodor import BusyError, Column, HodorError, Relation, Scope, StoreContext
from hodor_delta import hodor_probe, hodor_stores
from hodor_delta.sql import literal
from hodor_delta.states import columns_of_struct

DUCKDB = SimpleNamespace(adapter_type="duckdb")
open_store = hodor_stores()["delta"]


def test_loading_the_plugin_imports_nothing_else():
    script = (
        "import sys, hodor_delta; print([m for m in sys.modules if m.startswith(('hodor_delta.', 'dbt'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_another_adapter_gets_no_probe_and_a_clear_error():
    assert hodor_probe(DUCKDB) is None
    with pytest.raises(HodorError, match="needs a Databricks target, and this one is duckdb"):
        open_store(StoreContext(schema="ops", warehouse=DUCKDB)).latest(Scope("shop", "prod"), 0)


def test_the_schema_is_required():
    with pytest.raises(HodorError, match=r"hodor_schema.*dbt-hodor ddl"):
        open_store(StoreContext(database="main"))


def test_the_catalog_defaults_to_the_targets():
    profile = {"type": "databricks", "catalog": "Main"}
    assert open_store(StoreContext(schema="ops", profile=profile)).location == "main.ops.hodor_state"
    elsewhere = StoreContext(database="admin", schema="ops", table="state", profile=profile)
    assert open_store(elsewhere).location == "admin.ops.state"


def test_ddl_needs_no_connection():
    ddl = open_store(StoreContext(database="main", schema="dbt-ops")).ddl()
    statement = sqlglot.parse_one(ddl, read="databricks")
    assert [part.name for part in statement.this.this.parts] == ["main", "dbt-ops", "hodor_state"]
    types = {column.name: column.kind.sql("databricks") for column in statement.this.expressions}
    assert (types["built_at_ms"], types["upstreams"]) == ("BIGINT", "STRING")
    assert "CLUSTER BY (target_name, node_key)" in ddl


@settings(derandomize=True, max_examples=200, database=None)
@given(st.text("'\\$;{}u0\n\0\ud800é🚪 "))
def test_a_literal_cannot_end_early_or_be_substituted(text):
    written = literal(text)
    assert re.fullmatch(r"'([^'\\]|\\.)*'", written) and "${" not in written
    read = re.sub(r"\\(.)", lambda escape: {"n": "\n"}.get(escape[1], escape[1]), written[1:-1])
    assert read == re.sub("[\0\ud800]", "\ufffd", text)


@pytest.mark.parametrize(
    ("catalog", "body", "opaque"),
    [
        ("prod", "select max(n) from raw.rates", True),
        ("prod", "select max(n) FROM prod.raw.a join `raw`.`b` using (id)", True),
        ("prod", "select max(n) from prod.raw.a, raw.b", True),
        ("prod", "select max(r.n) from `prod`.`raw`.`rates` r where r.n > 0", False),
        ("prod", "extract(year from day)", False),
        ("ci", "select max(n) from raw.rates", False),
    ],
)
def test_a_function_of_another_catalog_must_name_its_tables_in_full(catalog, body, opaque):
    routine = ("rate", catalog, "util", "FUNCTION", "INT", "SQL", body, "YES", "1")
    warehouse = SimpleNamespace(
        adapter_type="databricks",
        profile={"catalog": "CI"},
        query=lambda sql: [routine] if "routines" in sql else [],
    )
    assert hodor_probe(warehouse).functions(["rate"])["rate"].opaque is opaque


@pytest.mark.parametrize("catalog", ["main", "hive_metastore"])
def test_a_busy_warehouse_is_left_for_hodor_to_ask_again(catalog):
    def query(sql):
        raise BusyError("no connection is free")

    probe = hodor_probe(SimpleNamespace(adapter_type="databricks", query=query))
    with pytest.raises(BusyError):
        probe.inspect([Relation(catalog, "raw", "orders")])


def test_nested_types_stay_whole():
    assert columns_of_struct("struct<a:decimal(9,2),m:map<string,struct<x:int,y:int>>,b c:int>") == (
        Column("a", "decimal(9,2)"),
        Column("m", "map<string,struct<x:int,y:int>>"),
        Column("b c", "int"),
    )
