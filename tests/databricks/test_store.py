from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from hodor import HodorError, Record, Scope, StoreContext
from hodor.testing import StoreContract
from hodor_delta import hodor_stores

SCOPE = Scope("shop", "prod")
open_store = hodor_stores()["delta"]


def record(key, **fields):
    words = (key, key, "model", "on", "build", "no_history", "build", "success")
    return Record(key, "run", 1, *SCOPE, *words, built_at_ms=1, **fields)


def verbs(rig):
    return [statement.split()[0].lower() for statement in rig.take_statements()]


@pytest.fixture
def context(workspace, databricks):
    schema = workspace.new_schema(workspace.catalog)
    return StoreContext(schema=schema, profile=databricks.profile, warehouse=databricks)


class TestDeltaStore(StoreContract):
    big_batch = 520

    @pytest.fixture
    def store_factory(self):
        return open_store

    @pytest.fixture
    def context(self, context):
        return context

    def table_exists(self, context):
        schema = context.warehouse.quote(context.profile["catalog"], context.schema)
        return any(not temporary for *_, temporary in context.warehouse.query(f"show tables in {schema}"))


def test_a_run_costs_one_load_and_one_insert(context, rig):
    open_store(context).latest(SCOPE, 0)
    _, confirmed, created = rig.take_statements()
    assert confirmed.endswith("limit 0") and created.startswith("CREATE TABLE")
    store = open_store(context)
    store.latest(SCOPE, 0)
    store.append([record("a"), record("b")])
    store.prune(SCOPE, 2, dry_run=False)
    assert verbs(rig) == ["select", "insert", "select", "delete"]


def test_inserts_are_bounded_in_rows_and_bytes(context, rig):
    store = open_store(context)
    store.latest(SCOPE, 0)
    rig.take_statements()
    store.append([record(f"n{n}") for n in range(501)])
    assert [statement.count("'no_history'") for statement in rig.take_statements()] == [500, 1]
    store.append([record(f"big{n}", sql_facts="🚪" * 2**18) for n in range(5)])
    assert [statement.count("'no_history'") for statement in rig.take_statements()] == [3, 2]
    assert len(list(store.latest(SCOPE, 0))) == 506


def test_eight_jobs_create_and_append_at_once(context):
    def job(number):
        store = open_store(context)
        store.latest(SCOPE, 0)
        store.append([record(f"job{number}")])
        context.warehouse.release()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(job, range(8)))
    assert sorted(r.node_key for r in open_store(context).latest(SCOPE, 0)) == [f"job{n}" for n in range(8)]


def test_losing_the_race_to_create_is_no_error(context, rig):
    class Overtaken:
        adapter_type = "databricks"

        def query(self, sql):
            if sql.startswith("CREATE"):
                rig.sql(sql)
                raise RuntimeError("[TABLE_OR_VIEW_ALREADY_EXISTS] Cannot create table.")
            return context.warehouse.query(sql)

    open_store(replace(context, warehouse=Overtaken())).append([record("a")])
    assert list(open_store(context).history(SCOPE)) == [record("a")]


def test_a_missing_schema_is_not_created(context):
    store = open_store(replace(context, schema=f"{context.schema}_absent"))
    with pytest.raises(HodorError, match=r"cannot create .*SCHEMA_NOT_FOUND.*dbt-hodor ddl"):
        store.latest(SCOPE, 0)


def test_without_the_right_to_create_a_table_from_ddl_works(context, rig):
    store = open_store(context)
    rig.fail(r"^(create|drop|alter|delete)")
    for refused in (lambda: store.latest(SCOPE, 0), store.check_writable):
        with pytest.raises(HodorError, match=r"cannot create .*PERMISSION_DENIED.*dbt-hodor ddl"):
            refused()
    rig.sql(store.ddl().rstrip(";"))
    store.check_writable()
    store.append([record("a")])
    assert list(store.latest(SCOPE, 0)) == [record("a")]


def test_a_refused_write_names_the_privileges(context, rig):
    store = open_store(context)
    store.latest(SCOPE, 0)
    rig.fail("^insert")
    for refused in (lambda: store.append([record("a")]), store.check_writable):
        with pytest.raises(HodorError, match=r"cannot write to .*SELECT and MODIFY"):
            refused()


def test_an_unreadable_table_is_not_taken_for_a_missing_one(context, rig):
    rig.fail("^select")
    with pytest.raises(HodorError, match="cannot read"):
        open_store(context).latest(SCOPE, 0)
    assert verbs(rig) == ["select"]


def test_another_table_under_our_name_is_left_alone(context, workspace):
    store = open_store(context)
    workspace.sql(f"create table {store.table} as select 1 as id")
    with pytest.raises(HodorError, match=r"other columns.*hodor_table"):
        store.latest(SCOPE, 0)
    with pytest.raises(HodorError):
        store.append([record("a")])
    assert workspace.sql(f"select * from {store.table}") == [(1,)]


def test_a_read_only_store_refuses_to_write(context):
    open_store(context).append([record("a")])
    reader = open_store(replace(context, read_only=True))
    for write in (lambda: reader.append([record("b")]), lambda: reader.prune(SCOPE, 2, dry_run=False)):
        with pytest.raises(HodorError, match="reading only"):
            write()
    assert list(reader.history(SCOPE)) == [record("a")]
