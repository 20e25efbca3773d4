"""What hodor reads of DuckDB tables that are too large to read for nothing."""

import pytest

from tests.support.project import Project

ROWS = "select i as id, i % 10 as kind, i::varchar as note from range({}, {}) as r(i)"
SOURCE = "{{ source('raw', 'events') }}"
FILES = {
    "models/history.sql": "{{ config(materialized='incremental') }} select * from "
    + SOURCE
    + " {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}",
    "models/kinds.sql": "select distinct kind from {{ ref('history') }}",
}


def declared(source=None, **table):
    tables = [{"name": "events", **table}]
    return {"models/raw.yml": {"sources": [{"name": "raw", "tables": tables, **(source or {})}]}}


def test_a_large_incremental_model_from_run_to_run(tmp_path):
    project = Project(tmp_path)
    project.write(declared() | FILES)
    project.sql(f"create schema raw; create table raw.events as {ROWS.format(0, 2_000_000)}")
    project.dbt()
    assert project.dbt().actions == {"history": "build", "kinds": "reuse"}
    assert project.dbt().actions == {"history": "reuse", "kinds": "reuse"}
    project.sql(f"insert into raw.events {ROWS.format(2_000_000, 2_000_001)}")
    assert set(project.dbt().reasons.values()) == {"new_upstream_data"}
    assert project.dbt().actions == {"history": "reuse", "kinds": "reuse"}
    assert project.dbt("build -t ci -s kinds").actions == {"kinds": "clone"}
    project.sql("update history set kind = 11 where id = 7")
    assert project.dbt().reasons["history"] == "target_modified"
    assert project.sql("select max(kind) from kinds") == [(11,)]
    assert {node["unique_id"] for node in project.json("explain")["nodes"]} == {
        "model.shop.history",
        "model.shop.kinds",
    }


TRUST = {"hodor_trust_loaded_at": True}


@pytest.mark.parametrize(
    ("files", "action", "warning"),
    [
        (declared(config={"loaded_at_field": "id", "meta": TRUST}), "reuse", ""),
        (declared({"config": {"loaded_at_field": "id", "meta": TRUST}}), "reuse", ""),
        (declared(identifier="shown", config={"loaded_at_field": "id", "meta": TRUST}), "reuse", ""),
        (declared(config={"loaded_at_field": "id"}), "build", ""),
        (
            declared(
                {"config": {"loaded_at_field": "id", "meta": TRUST}},
                config={"meta": dict.fromkeys(TRUST, "no")},
            ),
            "build",
            "",
        ),
        (declared(config={"meta": TRUST}), "build", "needs a loaded_at_field"),
        (
            declared(config={"loaded_at_field": "id", "meta": dict.fromkeys(TRUST, "mostly")}),
            "build",
            "mostly",
        ),
    ],
    ids=["table", "source", "view", "not declared", "all but this table", "no field", "no boolean"],
)
def test_loaded_at_is_trusted_only_where_the_user_says_so(tmp_path, files, action, warning):
    project = Project(tmp_path)
    project.write(files | {"models/total.sql": f"select sum(kind) as n from {SOURCE}"})
    project.sql(f"create schema raw; create table raw.events as {ROWS.format(0, 5)}")
    project.sql("create view raw.shown as from raw.events")
    project.dbt()
    project.sql("update raw.events set kind = 9 where id = 1")
    run = project.dbt()
    assert run.actions == {"total": action}
    assert [warning in line for line in run.warnings] == [True] * bool(warning)


def test_a_declared_source_whose_trusted_loaded_at_fails_is_unknown(tmp_path):
    project = Project(tmp_path)
    project.write(declared(config={"loaded_at_field": "mistyped", "meta": TRUST}))
    project.write({"models/hidden.sql": f"-- depends_on: {SOURCE}\nselect 1 as n"})
    project.sql(f"create schema raw; create table raw.events as {ROWS.format(0, 5)}")
    project.dbt()
    assert project.dbt().reasons == {"hidden": "unknown_upstream"}
