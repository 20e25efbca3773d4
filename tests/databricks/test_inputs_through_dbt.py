"""Inputs that only Databricks has: catalogs.yml, and other owners' functions."""

import pytest

from tests.support.project import Project

SECRET = "dummy-bucket-key"
EDITS = {
    "reformatted": {"table_format": "iceberg"},
    "refiled": {"file_format": "parquet"},
    "moved": {"adapter_properties": {"location_root": "/{{ env_var('DBT_ENV_SECRET_KEY') }}"}},
    "untouched": {},
}


def catalogs(edits):
    usual = {"name": "unity", "catalog_type": "unity", "table_format": "default", "file_format": "delta"}
    return {"catalogs": [{"name": n, "write_integrations": [usual | edits.get(n, {})]} for n in EDITS]}


@pytest.fixture(scope="module")
def story(workspace, tmp_path_factory):
    rig = workspace.rig or pytest.skip("needs the rig's controls")
    ops = workspace.new_schema("main")
    rig.sql(f"create function main.{ops}.initcap(s string) returns string return s")
    rig.sql(f"alter function main.{ops}.initcap owner to someone")
    target = rig.target("main", workspace.schema_name("main"), hodor_schema=ops)
    env = rig.env | {"DBT_ENV_SECRET_KEY": SECRET}
    project = Project(tmp_path_factory.mktemp("inputs"), {"prod": target}, env=env)
    model = "{{{{ config(catalog_name='{}', database='main') }}}} select 1 as id"
    project.write({f"models/{name}.sql": model.format(name) for name in EDITS})
    project.write(
        {
            "catalogs.yml": catalogs({}),
            "models/in_capitals.sql": model.format("REFILED"),
            "models/in_no_catalog.sql": "select 1 as id",
            "models/bare.sql": "select initcap('a') as label",
            "models/qualified.sql": f"select main.{ops}.initcap('a') as label",
        }
    )
    first = project.dbt("run")
    assert first.exit_code == 0, first.output
    project.write({"catalogs.yml": catalogs(EDITS)})
    second = project.dbt("run")
    second.state = rig.sql(f"select * from main.{ops}.hodor_state")
    rig.sql(f"drop schema main.{ops} cascade")
    return second


def test_a_changed_catalog_builds_only_its_own_models(story):
    changed = {name for name, reason in story.reasons.items() if reason == "config_changed"}
    assert changed == {"reformatted", "refiled", "moved", "in_capitals"}, story.output
    assert story.actions["untouched"] == story.actions["in_no_catalog"] == "reuse"


def test_a_catalogs_secret_is_not_stored(story):
    assert story.state and SECRET not in repr(story.state)


def test_another_owners_namesake_of_a_built_in_costs_only_qualified_calls(story):
    assert (story.reasons["bare"], story.reasons["qualified"]) == ("no_new_data", "unknown_upstream")
