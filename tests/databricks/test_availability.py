"""A warehouse that is slow to start, sessions that expire, and statements that do not end."""

import time

import pytest

from hodor.testing import dbt_warehouse
from tests.support.project import Project

REUSED = {"one": "reuse", "two": "reuse"}
TIMEOUT = 8


@pytest.fixture
def state(workspace):
    return f"{workspace.catalog}.{workspace.new_schema(workspace.catalog)}.hodor_state"


@pytest.fixture
def project(workspace, rig, state, tmp_path):
    schema, ops = workspace.schema_name(workspace.catalog), state.split(".")[1]
    target = rig.target(workspace.catalog, schema, retries=True, hodor_schema=ops)
    project = Project(tmp_path, {"prod": target}, env=workspace.env)
    project.write({"models/one.sql": "select 1 as id", "models/two.sql": "select id from {{ ref('one') }}"})
    return project


def test_expired_sessions_and_a_slow_start_lose_nothing(project, rig, state):
    rig.expire_sessions(at=r"(?s)create or replace table \S*two")
    first = project.dbt("--warn-error run")
    assert (first.exit_code, first.warnings) == (0, []), first.output
    assert rig.sql(f"select count(*) from {state}") == [(2,)]

    rig.stop_warehouse(start_takes=TIMEOUT + 4)
    second = project.dbt("--warn-error run", HODOR_TIMEOUT_SECONDS=str(TIMEOUT))
    assert (second.exit_code, second.warnings, second.actions) == (0, [], REUSED), second.output
    assert rig.sql(f"select count(*) from {state}") == [(4,)]


def test_hodor_does_not_wait_on_a_warehouse_that_answers_dbt(project, rig):
    rig.delay(r"hodor_state|current_catalog", 3600)
    done = project.start("run", HODOR_TIMEOUT_SECONDS="2").finish(120)
    assert done.exit_code == 0 and "no answer within 2 s" in done.output, done.output
    assert rig.running() == []


class TestWarehouse:
    @pytest.fixture
    def warehouse(self, workspace, rig, monkeypatch):
        for name, value in workspace.env.items():
            monkeypatch.setenv(name, value)
        with dbt_warehouse(rig.target(workspace.catalog, "default", retries=True), 1) as warehouse:
            yield warehouse

    def test_a_time_limit_spares_the_first_statement_and_cancels_later_ones(self, warehouse, rig):
        rig.delay("select", 2)
        assert warehouse.query_within("select 'slow'", 0.5) == [("slow",)]
        rig.delay("'endless'", 3600)
        with pytest.raises(TimeoutError):
            warehouse.query_within("select 'endless'", 0.5)
        assert rig.running() == [] and warehouse.query("select 2") == [(2,)]

    def test_a_first_statement_that_hangs_alone_is_no_start(self, warehouse, rig):
        rig.delay("'endless'", 120)
        with pytest.raises(TimeoutError):
            warehouse.query_within("select 'endless'", 0.5)

    def test_a_write_is_sent_once_to_a_warehouse_that_has_stopped_since(self, warehouse, workspace, rig):
        table = f"{workspace.catalog}.{workspace.new_schema(workspace.catalog)}.t"
        warehouse.query(f"create table {table} as select 0 as n")
        rig.expire_sessions()
        warehouse.query(f"insert into {table} values (1)")
        rig.stop_warehouse(start_takes=3)
        time.sleep(warehouse.timeout_seconds)
        warehouse.query_within(f"insert into {table} values (2)", 3)
        assert rig.sql(f"select n from {table} order by n") == [(0,), (1,), (2,)]
