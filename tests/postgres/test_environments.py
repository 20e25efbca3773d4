"""Clones and auto-defer under roles that may only read what production has."""

import pytest

from tests.postgres.twins import assert_no_secret, contents
from tests.support.postgres import new_database
from tests.support.project import Project
from tests.support.sides import PostgresSide

FILES = {
    "seeds/kinds.csv": "kind,title\n1,One\n",
    "models/orders.sql": "{{ config(grants={'select': ['public']}, indexes=[{'columns': ['id']}]) }}"
    "select id, title from public.orders join {{ ref('kinds') }} using (kind)",
    "models/listing.sql": "{{ config(materialized='view') }} select id from {{ ref('orders') }}",
    "models/total.sql": "select count(*) as n from {{ ref('listing') }}",
    "models/log.sql": "{{ config(materialized='incremental', unique_key='id') }} select id from public.feed",
    "tests/positive.sql": "select 1 from {{ ref('orders') }} where id < 0",
}
# Any write, even of the same values, gives a row or its table's catalog entry another xmin.
_TABLES = """
select oid::regclass::text, oid, xmin::text, relkind from pg_class
where relnamespace::regnamespace::text in ('prod', 'prod_ops') order by 1
"""


class Team:
    """Production, with a store of its own, and one role each for `dev` and `ci`."""

    def __init__(self, root):
        self.database = database = new_database()
        self.roles = {name: database.new_role(name) for name in ("prod", "dev", "ci")}
        database.sql(
            "create table orders as select 1 as id, 1 as kind; create table feed as select 1 as id;"
            " grant select on orders, feed to public"
        )
        for name, role in self.roles.items():
            database.sql(
                ";".join(f"create schema {s} authorization {role.user}" for s in (name, f"{name}_ops"))
            )
        self.roles["prod"].sql(
            "grant usage on schema prod, prod_ops to public;"
            " alter default privileges grant select on tables to public"
        )
        targets = {name: role.target(name, hodor_schema=f"{name}_ops") for name, role in self.roles.items()}
        self.project = Project(root, targets)
        self.project.write(FILES)
        first = self.project.dbt()
        assert (first.exit_code, first.warnings) == (0, []), first.output

    def dbt(self, target, command):
        """Run as on a machine that has only that target's password."""
        role = self.roles[target]
        targets = {name: role.target(name, hodor_schema=f"{name}_ops") for name in ("prod", target)}
        self.project.set_targets(targets)
        before = self._production()
        run = self.project.dbt(f"{command} -t {target}")
        assert run.exit_code == 0, run.output
        assert self._production() == before
        assert_no_secret(self.project, run, role.password)
        return run

    def _production(self):
        return [
            (
                name,
                *entry,
                entry[-1] == "r" and self.database.sql(f"select xmin::text, ctid::text from {name}"),
            )
            for name, *entry in self.database.sql(_TABLES)
        ]


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)


def test_with_read_only_rights_on_production(team):
    run = team.dbt("dev", "run -s total")
    assert run.warnings == [] and team.database.sql("table dev.total") == [(1,)], run.output
    assert list(contents(team.database, "dev")) == ["total"]

    # Production's history is in its incremental model, and no longer in the feed.
    team.database.sql("update feed set id = 2")
    run = team.dbt("ci", "build")
    assert run.warnings == [], run.output
    cloned = dict.fromkeys(["kinds", "orders", "total"], "clone")
    assert run.actions == cloned | {"listing": "build", "log": "build", "positive": "reuse"}, run.output
    ci, production = contents(team.database, "ci"), contents(team.database, "prod")
    assert ci["orders"] == production["orders"] and ci["total"][-1] == production["total"][-1]
    assert team.database.sql("select tablename from pg_indexes where schemaname = 'ci'") == [("orders",)]
    assert team.database.sql("select id from ci.log order by 1") == [(1,), (2,)]

    # A table that was tampered with is not cloned, nor one that this role may no longer read.
    team.database.sql("update prod.orders set title = 'Tampered'; revoke select on prod.kinds from public")
    run = team.dbt("dev", "build -s +orders")
    assert (run.actions["kinds"], run.actions["orders"]) == ("build", "build"), run.output
    assert team.database.sql("table dev.orders") == [(1, "One")]

    team.database.sql("revoke select on prod_ops.hodor_state from public; drop table ci.total")
    run = team.dbt("ci", "build -s total")
    assert run.actions == {"total": "build"} and len(run.warnings) == 1, run.output


def test_no_later_run_writes_production_through_a_deferred_view(tmp_path):
    project = PostgresSide(tmp_path, {}, "on")
    view = "{{ config(materialized='view') }} select n from {{ ref('%s') }}"
    purges = {
        "directly": "delete from dev.top",
        "in_a_block": "do $$ begin update dev.top set n = 2; end $$",
        "of_a_namesake": "do $$ begin delete from public.top; end $$",
    }
    project.write(
        {"models/up.sql": "select 1 as n", "models/low.sql": view % "up", "models/top.sql": view % "low"}
    )
    project.sql("create table top (n int)")
    project.dbt()
    assert project.dbt("run -t dev -s low top").exit_code == 0
    assert set(project.dbt("run -t dev -s low top").reasons.values()) == {"view_unchanged"}
    assert project.sql("table dev.top") == [(1,)]
    project.write(
        {
            f"models/{name}.sql": f"{{{{ config(pre_hook='{sql}') }}}} select 1 as n"
            for name, sql in purges.items()
        }
    )
    run = project.dbt(f"run -t dev --no-defer -s {' '.join(purges)}")
    assert run.statuses == {"directly": "error", "in_a_block": "error", "of_a_namesake": "success"}
    assert "cannot delete from view" in run.results["directly"]["message"]
    purge = "{% macro purge() %}{% do run_query('delete from dev.low; commit') %}{% endmacro %}"
    project.write({"macros/purge.sql": purge})
    assert project.dbt("run-operation purge -t dev", HODOR_MODE="off").exit_code == 1

    # Plain dbt would skip this one, as its parent would fail.
    hook = "{{ config(post_hook='do $$ begin delete from main.up; end $$') }}"
    project.write({"models/late.sql": hook + "select n from {{ ref('top') }}"})
    assert project.dbt("run -t dev -s low+").statuses == {"low": "success", "top": "success", "late": "error"}

    # Once the parent is in this target, the views are its own again.
    project.write(
        {"models/directly.sql": "{{ config(pre_hook=\"delete from {{ ref('top') }}\") }} select 1 as n"}
    )
    assert project.dbt("run -t dev -s +directly").exit_code == 0
    assert (project.sql("table main.up"), project.sql("table dev.up")) == ([(1,)], [])


def test_rows_that_are_masked_by_role_are_not_pre_cloned(team):
    owner = team.roles["prod"].user
    masked = f"select id, current_user <> '{owner}' as is_masked from public.feed"
    incremental = (
        "{{ config(materialized='incremental') }} %s {%% if is_incremental() %%} where false {%% endif %%}"
    )
    team.project.write(
        {
            "models/direct.sql": incremental % masked,
            "models/staged.sql": masked,
            "models/indirect.sql": incremental % "select * from {{ ref('staged') }}",
        }
    )
    assert team.project.dbt("run -s direct +indirect").exit_code == 0
    team.dbt("ci", "run -s direct +indirect")
    assert team.database.sql("table ci.direct union all table ci.indirect") == [(1, True)] * 2
