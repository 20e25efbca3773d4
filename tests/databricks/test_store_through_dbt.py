"""The stores that a Databricks target can use, their faults, and the commands that read them."""

import pytest

from tests.support.project import Project

BUILT, REUSED = {"one": "build", "two": "build"}, {"one": "reuse", "two": "reuse"}


@pytest.fixture
def ops(workspace):
    return workspace.new_schema(workspace.catalog)


@pytest.fixture
def project(workspace, ops, tmp_path):
    target = workspace.target(workspace.catalog, workspace.schema_name(workspace.catalog), hodor_schema=ops)
    project = Project(tmp_path, {"prod": target}, env=workspace.env)
    project.write({"models/one.sql": "select 1 as id", "models/two.sql": "select id from {{ ref('one') }}"})
    return project


def only_warning(run):
    assert (run.exit_code, run.statuses) == (0, {"one": "success", "two": "success"}), run.output
    (warning,) = run.warnings
    return warning


def test_a_job_with_few_rights_works_once_an_admin_has_run_ddl(project, workspace, ops, rig):
    state = f"{workspace.catalog}.{ops}.hodor_state"
    rig.fail(r"^create table \S* ?\S* ?\S* ?\S*hodor_state")
    assert "dbt-hodor ddl" in only_warning(project.dbt("--warn-error build"))

    ddl = project.hodor(f"ddl --database {workspace.catalog} --schema {ops}")
    rig.sql(ddl.output.strip().rstrip(";"))
    assert project.dbt().actions == BUILT

    rig.fail(r"^insert into \S+hodor_state")
    unrecorded = project.dbt("--warn-error build")
    assert "MODIFY" in only_warning(unrecorded) and unrecorded.actions == REUSED
    rig.fail()

    rig.sql(f"update {state} set recorded_at_ms = 1")
    rig.sql(f"insert into {state} select * from {state} where unique_id = 'model.shop.one'")
    rig.sql(f"update {state} set target_name = 'dev' where unique_id = 'model.shop.two'")
    pruned = project.hodor("prune --yes")
    assert pruned.exit_code == 0 and "2 records" in pruned.output, pruned.output
    assert rig.sql(f"select target_name from {state}") == [("dev",)]


def test_without_a_schema_dbt_builds_as_usual(project, workspace):
    project.set_targets(
        {"prod": workspace.target(workspace.catalog, workspace.schema_name(workspace.catalog))}
    )
    warning = only_warning(project.dbt("--warn-error build"))
    assert "hodor_schema" in warning and "dbt-hodor ddl" in warning


def test_the_duckdb_store_serves_a_databricks_target(project):
    project.env |= {"HODOR_STORE": "duckdb", "HODOR_SCHEMA": "main"}
    assert project.dbt(HODOR_MODE="shadow").actions == BUILT
    assert project.dbt().actions == REUSED
    assert project.state("select count(*) from hodor_state") == [(4,)]
