"""The Postgres store under real dbt: its pairings, its faults, and many processes at once."""

import shutil
import socket

import pytest

from tests.postgres.twins import assert_no_secret
from tests.support.postgres import HOST, Server, free_port, new_database, wait_until
from tests.support.project import DUCKDB_TARGETS, Project

MODELS = {"models/a.sql": "select 1 as id", "models/b.sql": "select id from {{ ref('a') }}"}
BUILT = {"a": "success", "b": "success"}
REUSED = {"a": "reuse", "b": "reuse"}


def store_keys(login):
    keys = login.settings() | {"store": "postgres", "database": login.name, "schema": "ops"}
    return {f"hodor_{key}": value for key, value in keys.items()}


def test_a_duckdb_warehouse_with_a_role_that_may_only_select_and_insert(tmp_path):
    database = new_database()
    role = database.new_role()
    project = Project(tmp_path, {"prod": DUCKDB_TARGETS["prod"] | store_keys(role)})
    project.write(MODELS)
    ddl = project.hodor("ddl")
    assert ddl.exit_code == 0, ddl.output
    database.sql(
        f"{ddl.output}; grant usage on schema ops to {role.user};"
        f" grant select, insert on ops.hodor_state to {role.user}"
    )
    project.dbt("run")
    run = project.dbt("run")
    assert (run.actions, run.warnings) == (REUSED, []), run.output
    assert not (tmp_path / ".hodor").exists()
    assert_no_secret(project, run, role.password)


def test_a_postgres_warehouse_with_a_duckdb_store(tmp_path):
    project = Project(tmp_path, {"prod": new_database().target(hodor_store="duckdb", autocommit=True)})
    project.write(MODELS)
    project.dbt("run")
    run = project.dbt("run")
    assert (run.actions, run.warnings) == (REUSED, []), run.output
    assert project.state("select count(*) from hodor_state") == [(4,)]


@pytest.fixture(scope="module")
def parsed_once(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("faults"))
    project.write(MODELS)
    return project


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("down", "Cannot connect"),
        ("silent", "no answer within 10 s"),
        ("password", "authentication failed"),
        ("no right to create", "dbt-hodor ddl"),
        ("other columns", "not hodor's state table"),
        ("bad port", "1 to 65535"),
        ("no schema", "hodor_schema"),
    ],
)
def test_a_fault_gives_one_warning_and_a_normal_build(parsed_once, fault, words):
    project = parsed_once
    (project.root / "wh.duckdb").unlink(missing_ok=True)
    database = new_database()
    role = database.new_role()
    if fault == "other columns":
        database.sql("create schema ops; create table ops.hodor_state (id int)")
    with socket.create_server((HOST, 0)) as silent:
        keys = {
            "down": {"hodor_port": str(free_port())},
            "silent": {"hodor_port": str(silent.getsockname()[1])},
            "password": {"hodor_password": "dummy-wrong-password"},
            "bad port": {"hodor_port": "54x"},
            "no schema": {"hodor_schema": None},
        }
        settings = store_keys(role) | keys.get(fault, {})
        run = project.dbt("--warn-error run", **{key.upper(): value for key, value in settings.items()})
    assert (run.exit_code, run.statuses) == (0, BUILT), run.output
    assert len(run.warnings) == 1 and words in run.warnings[0], run.output
    assert project.sql("select id from b") == [(1,)]
    assert_no_secret(project, run, role.password, "dummy-wrong-password")


def test_the_stores_server_restarts_mid_run(tmp_path):
    server, warehouse = Server(), new_database()
    try:
        store = server.new_database()
        project = Project(tmp_path, {"prod": warehouse.target(**store_keys(store))})
        project.write(MODELS)
        project.write(
            {"models/a.sql": "{{ config(pre_hook='select pg_advisory_xact_lock(1)') }} select 1 as id"}
        )
        with warehouse.connect() as gate:
            gate.execute("select pg_advisory_xact_lock(1)")
            running = project.start("run")
            wait_until(
                lambda: warehouse.sql("select 1 from pg_locks where locktype = 'advisory' and not granted")
            )
            server.restart()
        done = running.finish()
        assert done.exit_code == 0 and "dbt-hodor warning" not in done.output, done.output
        assert store.sql("select unique_id from ops.hodor_state order by 1") == [
            ("model.shop.a",),
            ("model.shop.b",),
        ]
    finally:
        server.remove()


def test_eight_one_model_processes_share_a_new_store(tmp_path):
    database, names = new_database(), [f"m{number}" for number in range(8)]
    # Plain dbt's processes would race for their schema too.
    database.sql("create schema analytics; create table shared as select 1 as id")
    project = Project(tmp_path, {"prod": database.target(hodor_schema="ops")})
    project.write({f"models/{name}.sql": f"select id, '{name}' as name from public.shared" for name in names})

    # As Cosmos starts them: each with its own folders, and a copy of one parse.
    project.dbt("parse")
    for name in names:
        (tmp_path / "target" / name).mkdir()
        shutil.copy(tmp_path / "target/partial_parse.msgpack", tmp_path / "target" / name)
    jobs = [
        project.start(f"run -s {name} --target-path target/{name} --log-path logs/{name}") for name in names
    ]
    for done in [job.finish() for job in jobs]:
        assert done.exit_code == 0 and "dbt-hodor warning" not in done.output, done.output
    counts = "select count(*), count(distinct node_key), count(distinct invocation_id) from ops.hodor_state"
    assert database.sql(counts) == [(8, 8, 8)]
    assert project.dbt("run").actions == dict.fromkeys(names, "reuse")
