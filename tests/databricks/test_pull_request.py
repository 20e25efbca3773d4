"""A pull request from its first push to its deployment, with CI in a catalog of its own."""

import shutil
from types import SimpleNamespace

import pytest

from tests.databricks.contents import contents, table_types
from tests.support.project import Project

SLIM = "build -t slim -s state:modified+ --defer --state production"
FILES = {
    "seeds/rates.csv": "id,rate\n1,10\n2,20\n",
    "models/staged.sql": "{{ config(materialized='view') }}"
    " select id, amount from {{ source('raw', 'orders') }}",
    "models/orders.sql": "select id, amount from {{ ref('staged') }}",
    "models/priced.sql": "select id, amount * rate as price"
    " from {{ ref('orders') }} join {{ ref('rates') }} using (id)",
    "models/totals.sql": "select sum(amount) as total from {{ ref('orders') }}",
    "models/ledger.sql": "{{ config(materialized='incremental', unique_key='id',"
    " state={'pre_clone': 'if_missing', 'lag_tolerance': '0s'}) }}"
    " select id, price from {{ ref('priced') }}",
    "snapshots/prices.sql": "{% snapshot prices %}"
    "{{ config(unique_key='id', strategy='check', check_cols='all',"
    " state={'pre_clone': 'if_missing', 'lag_tolerance': '0s'}) }}"
    " select id, price from {{ ref('priced') }} {% endsnapshot %}",
    "tests/no_free_orders.sql": "select * from {{ ref('orders') }} where amount = 0",
}
FIRST_PUSH = {"models/priced.sql": FILES["models/priced.sql"].replace("* rate", "* rate + 1")}
# Both were clones in CI until now, and dbt must be able to build over them.
SECOND_PUSH = {
    "seeds/rates.csv": "id,rate\n1,11\n2,20\n",
    "models/totals.sql": "select sum(amount) as total, count(*) as n from {{ ref('orders') }}",
}


@pytest.fixture(scope="module")
def story(workspace, tmp_path_factory):
    catalog = workspace.catalog
    raw, ops = workspace.new_schema(catalog), workspace.new_schema(catalog)
    workspace.sql(
        f"create table `{catalog}`.{raw}.orders as select 1 as id, 5 as amount union all select 2, 7"
    )
    catalogs = {"prod": catalog, "plain": catalog, "ci": workspace.ci_catalog, "slim": workspace.ci_catalog}
    places = {name: (where, workspace.schema_name(where)) for name, where in catalogs.items()}
    targets = {
        name: workspace.target(*place, hodor_database=catalog, hodor_schema=ops)
        for name, place in places.items()
    }
    targets["slim"]["allow_clones"] = False
    project = Project(tmp_path_factory.mktemp("pull_request"), targets, env=workspace.env)
    sources = [{"name": "raw", "database": catalog, "schema": raw, "tables": [{"name": "orders"}]}]
    project.write(FILES | {"models/sources.yml": {"sources": sources}})

    def step(command, target, **env):
        run = project.dbt(command, **env)
        assert run.exit_code == 0 and run.warnings == [], run.output
        run.contents, run.types = (
            contents(workspace, *places[target]),
            table_types(workspace, *places[target]),
        )
        return run

    story = SimpleNamespace(production=step("build", "prod"))
    shutil.copytree(project.root / "target", project.root / "production")
    project.write(FIRST_PUSH)
    story.first_push = step("build -t ci", "ci")
    story.first_slim = step(SLIM, "slim")
    project.write(SECOND_PUSH)
    story.second_push = step("build -t ci", "ci")
    project.write({"seeds/rates.csv": FILES["seeds/rates.csv"]})
    story.second_slim = step(SLIM, "slim")
    project.write(SECOND_PUSH)
    story.production_meanwhile = contents(workspace, *places["prod"])
    story.deploy = step("build", "prod", HODOR_ALLOW_CLONES="true")
    for name in ("ci", "slim"):
        workspace.sql("drop schema `{}`.{} cascade".format(*places[name]))
    story.afterwards = step("build", "prod")
    story.plain = step("build -t plain", "plain", HODOR_MODE="off")
    return story


def without_history(run):
    return {name: held for name, held in run.contents.items() if name != "prices"}


def test_the_first_push_clones_what_it_does_not_change(story):
    assert story.first_push.actions == {
        "rates": "clone",
        "staged": "build",
        "orders": "clone",
        "no_free_orders": "reuse",
        "totals": "clone",
        "priced": "build",
        "ledger": "build",
        "prices": "build",
    }
    assert story.first_push.types["orders"] == "MANAGED_SHALLOW_CLONE"
    assert story.first_push.contents["priced"][1] == [(1, 51), (2, 141)]


def test_incremental_models_and_snapshots_start_from_a_clone_of_production(story):
    assert story.first_push.types["ledger"] == "MANAGED_SHALLOW_CLONE"
    assert story.first_push.contents["ledger"][1] == [(1, 51), (2, 141)]
    assert [price for _, price, *_ in story.first_push.contents["prices"][1]] == [50, 51, 140, 141]


def test_the_second_push_builds_only_its_own_changes(story):
    built = {name for name, action in story.second_push.actions.items() if action != "reuse"}
    assert built == {"rates", "totals", "priced", "ledger", "prices"}
    assert without_history(story.second_push) == without_history(story.plain)


def test_slim_ci_reuses_its_last_push(story):
    assert story.first_slim.actions == dict.fromkeys(["priced", "ledger", "prices"], "build")
    assert story.first_slim.contents["priced"] == story.first_push.contents["priced"]
    assert story.second_slim.reasons["priced"] == "no_new_data"
    assert story.second_slim.actions["totals"] == "build"


def test_ci_leaves_production_alone(story):
    assert story.production_meanwhile == story.production.contents


def test_the_deployment_takes_copies_that_outlive_ci(story):
    cloned = {name for name, action in story.deploy.actions.items() if action == "clone"}
    assert cloned == {"rates", "priced", "totals"}
    assert set(story.deploy.types.values()) == {"MANAGED", "VIEW"}
    assert without_history(story.afterwards) == without_history(story.plain)
    assert [price for _, price, *_ in story.afterwards.contents["prices"][1]] == [50, 56, 140, 141]
    assert set(story.afterwards.actions.values()) == {"reuse"}
