"""Clones, pre-clones, automatic deferral and `loaded_at`, on DuckDB."""

import json
import shutil

import pytest

from tests.support.project import DUCKDB_TARGETS, Project

SHOP = {
    "seeds/rates.csv": "rate\n2\n",
    "models/stg.sql": "{{ config(materialized='view') }} select id, n from wh.raw.orders",
    "models/Orders.sql": "select id, n * rate as n from {{ ref('stg') }}, {{ ref('rates') }}",
    "models/totals.sql": (
        "{{ config(persist_docs={'relation': true}) }} select sum(n) as n from {{ ref('Orders') }}"
    ),
    "models/totals.yml": "models: [{name: totals, description: All orders}]",
    "models/by_target.sql": "select '{{ target.name }}' as place",
    "models/audited.sql": "{{ config(post_hook='insert into raw.audit values (1)') }} select 1 as n",
    "models/log.sql": "{{ config(materialized='incremental') }} select id from wh.raw.orders",
    "snapshots/history.sql": (
        "{% snapshot history %}{{ config(unique_key='id', strategy='check', check_cols='all') }}"
        " select id, n from {{ ref('stg') }} {% endsnapshot %}"
    ),
    "tests/has_total.sql": "select n from {{ ref('totals') }} where n is null",
}


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    project = Project(
        tmp_path_factory.mktemp("deployed"), config={"snapshots": {"+state": {"lag_tolerance": 0}}}
    )
    project.write(SHOP)
    project.sql(
        "create schema raw; create table raw.orders as select 1 id, 10 n; create table raw.audit (n int)"
    )
    assert project.dbt().exit_code == 0
    return project.root


@pytest.fixture
def shop(deployed, tmp_path):
    project = Project(tmp_path)
    shutil.copytree(deployed, tmp_path, dirs_exist_ok=True)
    return project


def rows(project, table):
    return project.sql(f"from {table} order by all")


def test_an_empty_schema_is_filled_with_clones(shop):
    run = shop.dbt("build -t dev", HODOR_REUSED_STATUS="reused")
    assert run.actions == {
        **dict.fromkeys(["rates", "Orders", "totals", "history"], "clone"),
        **dict.fromkeys(["stg", "by_target", "audited", "log"], "build"),
        "has_total": "reuse",
    }
    assert "[CLONED (from prod: wh.main.totals) in " in run.output
    assert "started from prod: wh.main.log" in run.output
    assert run.output.rstrip().endswith("1 reused, 4 built, 0 fail-open errors, 4 cloned")
    tables = dict(shop.sql("select table_name, comment from duckdb_tables() where schema_name = 'dev'"))
    assert tables["totals"] == "All orders" and "Orders" in tables
    assert (rows(shop, "dev.totals"), rows(shop, "dev.by_target")) == ([(20,)], [("dev",)])
    assert (rows(shop, "main.log"), rows(shop, "dev.log")) == ([(1,)], [(1,), (1,)])

    # Production moves on. The tables follow it by clone, but dev's own history stays its own.
    shop.sql("update raw.orders set n = 11")
    shop.dbt()
    again = shop.dbt("build -t dev")
    assert (again.actions["rates"], again.actions["totals"], again.actions["history"]) == (
        "reuse",
        "clone",
        "build",
    )
    assert len(rows(shop, "dev.log")) == 3


def test_what_is_never_cloned(shop):
    shop.sql("update main.rates set rate = 3; update raw.orders set n = 11")
    run = shop.dbt("build -t dev -s +totals")
    assert "clone" not in run.actions.values()
    assert rows(shop, "dev.totals") == [(22,)]

    # The base takes no clones unasked, and nobody takes an empty build.
    assert "clone" not in shop.dbt("build -s +totals").actions.values()
    shop.dbt("run -s by_target totals --empty")
    shop.sql("drop schema dev cascade")
    assert shop.dbt("run -t ci -s totals").actions == {"totals": "build"}


def test_a_lagging_table_is_cloned_only_within_the_receivers_lag(shop):
    shop.sql("update raw.orders set n = 11")
    lag = "{{ config(state={'lag_tolerance': '%s'}) }}" + SHOP["models/Orders.sql"]
    shop.write({"models/Orders.sql": lag % "4h"})
    assert shop.dbt("run -t dev -s Orders").actions == {"Orders": "clone"}
    assert shop.dbt("run -t dev -s Orders").reasons == {"Orders": "within_lag_tolerance"}
    shop.write({"models/Orders.sql": lag % "0s"})
    assert shop.dbt("run -t dev -s Orders").reasons == {"Orders": "new_upstream_data"}
    assert rows(shop, "dev.Orders") == [(1, 22)]


def test_one_model_builds_in_an_empty_schema(shop):
    shop.write({"models/totals.sql": "select sum(n) + 1 as n from {{ ref('Orders') }}"})
    for command, env in (("--no-defer", {}), ("", {"HODOR_MODE": "shadow"})):
        assert shop.dbt(f"run -t dev -s totals {command}", **env).statuses == {"totals": "error"}
    given = [{"input": "ref('Orders')", "rows": [{"n": 4}]}]
    unit_test = {"name": "adds_one", "model": "totals", "given": given, "expect": {"rows": [{"n": 5}]}}
    shop.write({"models/unit.yml": {"unit_tests": [unit_test]}})
    run = shop.dbt("build -t dev -s totals")
    assert run.statuses["totals.adds_one"] == "pass"
    assert "deferred to wh.main" in run.output and "deferred 1 node to prod" in run.output
    assert rows(shop, "dev.totals") == [(21,)]
    assert shop.dbt("retry").exit_code == 0

    hook = "{{ config(post_hook=\"drop table if exists {{ ref('Orders') }}\") }}"
    shop.write({"models/totals.sql": hook + "select count(*) as n from {{ ref('Orders') }}"})
    assert shop.dbt("run -t dev -s totals").exit_code == 0
    assert rows(shop, "main.Orders") == [(1, 20)], "a deferred ref is only ever read"


def test_compile_and_show_defer_and_record_nothing(shop):
    records = shop.state("select count(*) from hodor_state")
    compiled = shop.dbt("compile -t dev -s Orders totals")
    assert '"wh"."main"."Orders"' in compiled.results["totals"]["compiled_code"]
    assert compiled.output.rstrip().endswith("deferred 4 nodes to prod"), compiled.output
    nodes = json.loads((shop.root / "target/manifest.json").read_text())["nodes"]
    assert not any("defer_relation" in node for node in nodes.values())
    inline = """show -t dev --quiet --output json --inline "select n::int as n from {{ ref('totals') }}" """
    assert json.loads(shop.dbt(inline).output) == {"show": [{"n": 20}]}
    for flags, env in (("--no-defer", {}), ("--no-introspect", {}), ("", {"HODOR_MODE": "shadow"})):
        plain = shop.dbt(f"compile -t dev -s totals {flags}", **env)
        assert '"wh"."dev"."Orders"' in plain.results["totals"]["compiled_code"]
        assert "dbt-hodor" not in plain.output
    assert shop.state("select count(*) from hodor_state") == records


def test_only_the_base_gives_clones_unless_others_are_allowed(shop):
    shop.write({"models/totals.sql": "select 1 as n"})
    shop.dbt("run -t dev -s totals")
    assert shop.dbt("run -t ci -s totals").actions == {"totals": "build"}
    shop.sql("drop schema pr_1 cascade")
    assert shop.dbt("run -t ci -s totals", HODOR_ALLOW_CLONES="true").actions == {"totals": "clone"}


def test_explain_says_why_a_node_was_not_cloned(shop):
    seed_macro = (
        "{% macro duckdb__create_csv_table(m, r) %}{{ default__create_csv_table(m, r) }}{% endmacro %}"
    )
    shop.write({"macros/seed.sql": seed_macro})
    shop.dbt("seed --full-refresh")
    shop.write(
        {"models/log.sql": SHOP["models/log.sql"] + " where id > 0", "models/new.sql": "select 1 as n"}
    )
    shop.dbt("build -t dev")
    output = shop.hodor("explain -t dev --json").output
    why = {node["unique_id"].split(".")[2]: node["not_cloned"] for node in json.loads(output)["nodes"]}
    assert {name: text.partition(";")[0] for name, text in why.items() if text} == {
        "rates": "a macro of yours takes part in creating it",
        "by_target": "its code differs from prod's",
        "audited": "a hook writes a table",
        "log": "its code or config, or something upstream, differs from prod's",
        "new": "prod has no usable build of it",
    }
    assert "not cloned   a hook writes a table" in shop.hodor("explain -t dev -s audited").output


def test_doctor_says_how_to_name_the_base(shop):
    def base(**env):
        done = shop.hodor("doctor -t dev --json", **env)
        return done.exit_code, json.JSONDecoder().raw_decode(done.output, done.output.index("{\n"))[0]["base"]

    assert base() == (
        0,
        {"target": "prod", "found": True, "takes": "refs, clones and test results from prod"},
    )
    assert base(HODOR_DEFER_TO_TARGET="live") == (1, {"target": "live", "found": False, "takes": "nothing"})
    shop.set_targets({"dev": DUCKDB_TARGETS["dev"] | {"hodor_path": "other.duckdb"}})
    done = shop.hodor("doctor")
    assert done.exit_code == 0 and "set defer_to_target to its name" in done.output, done.output


def test_the_base_may_have_a_store_of_its_own(shop):
    shop.set_targets(DUCKDB_TARGETS | {"dev": DUCKDB_TARGETS["dev"] | {"hodor_path": "dev-state.duckdb"}})
    base_store = shop.root / ".hodor/state.duckdb"
    before = base_store.read_bytes()
    assert shop.dbt("seed -t dev").actions == {"rates": "clone"}
    assert base_store.read_bytes() == before

    base_store.write_text("damaged")
    run = shop.dbt("run -t dev -s by_target audited")
    assert (run.exit_code, len(run.warnings)) == (0, 1)
    assert "Going on without the records of prod" in run.warnings[0]


def test_a_whole_pull_request(shop):
    shutil.copytree(shop.root / "target", shop.root / "base")
    push = "build -t ci -s state:modified+ --exclude by_target --defer --favor-state --state base"
    shop.write({"models/Orders.sql": SHOP["models/Orders.sql"] + " union all select 0, 5"})
    assert shop.dbt(push).actions == {"Orders": "build", "totals": "build", "has_total": "build"}

    shop.write({"models/totals.sql": SHOP["models/totals.sql"].replace("sum(n)", "sum(n) + 100")})
    assert shop.dbt(push).actions == {"Orders": "reuse", "totals": "build", "has_total": "build"}
    assert rows(shop, "main.totals") == [(20,)]

    deploy = shop.dbt("build -s +totals", HODOR_ALLOW_CLONES="true")
    assert (deploy.actions["Orders"], deploy.actions["totals"]) == ("clone", "clone")
    shop.sql("drop schema pr_1 cascade")
    assert rows(shop, "main.totals") == [(125,)]
    after = shop.dbt("run -s +totals")
    assert set(after.actions.values()) == {"reuse"}


def test_loaded_at_gives_a_version_to_a_source_that_has_none(tmp_path):
    project = Project(tmp_path, {"dev": DUCKDB_TARGETS["dev"]})
    opaque = "query_table('raw.feed')"
    project.sql(
        "create schema raw; create table raw.feed as select date '2026-01-01' as loaded, 1 as n;"
        + "".join(
            f"create view raw.{name} as from raw.feed where exists (from duckdb_schemas());"
            for name in ("field", "query", "nulls", "broken", "bare")
        )
    )
    sources = {
        "field": {"loaded_at_field": "loaded"},
        "query": {"loaded_at_query": "select max(loaded) from {{ this }}"},
        "nulls": {"loaded_at_query": "select null"},
        "broken": {"loaded_at_field": "no_such_column"},
        "bare": {},
        "external": {"loaded_at_field": "loaded", "meta": {"external_location": opaque}},
        "feed": {"loaded_at_query": "select date '2020-01-01'"},
    }
    tables = [{"name": name, "config": config} for name, config in sources.items()]
    project.write({"models/sources.yml": {"sources": [{"name": "raw", "tables": tables}]}})
    project.write(
        {f"models/{name}.sql": f"select n from {{{{ source('raw', '{name}') }}}}" for name in sources}
    )
    assert project.dbt().warnings == [], "a project with no prod target gets no noise"

    unknown = dict.fromkeys(["nulls", "broken", "bare"], "unknown_upstream")
    known = sources.keys() - unknown
    assert project.dbt().reasons == unknown | dict.fromkeys(known, "no_new_data")
    project.sql("insert into raw.feed values ('2026-01-02', 2)")
    assert project.dbt().reasons == unknown | dict.fromkeys(known, "new_upstream_data")
