"""A new release of hodor or sqlglot rebuilds nothing by itself. One project goes through two upgrades."""

from types import SimpleNamespace

import pytest

from tests.support.project import Project
from tests.support.releases import ANALYSED, release

VIEW, LAG = "{{ config(materialized='view') }}", "{{ config(state={'lag_tolerance': '1d'}) }}"
SOURCES = ("orders", "feed", "still", "moving", "only_old", "only_new")
UNTOUCHED = {
    "seeds/rates.csv": "n,rate\n1,2\n",
    "models/paid.sql": "{{ config(materialized='ephemeral') }} select n from wh.raw.orders where n > 0",
    "models/orders.sql": "select n, rate from {{ ref('paid') }} join {{ ref('rates') }} using (n)",
    "models/hooked.sql": "{{ config(post_hook='insert into {{ this }} select n from raw.still') }}"
    " select 0 as n",
    "models/star.sql": VIEW + "select * from {{ ref('orders') }}",
    "models/stamped.sql": "select n, now() as built_at from {{ ref('star') }}",
    "models/unselected.sql": VIEW + "select n from {{ ref('star') }}",
    "models/reads_unselected.sql": "select n from {{ ref('unselected') }}",
    "models/reads_outside_view.sql": "select n from wh.raw.outside_view",
    "models/log.sql": "{{ config(materialized='incremental') }} select n from {{ ref('orders') }}"
    " {% if is_incremental() %} where n > (select max(n) from {{ this }}) {% endif %}",
    "snapshots/history.sql": "{% snapshot history %}"
    "{{ config(unique_key='n', strategy='check', check_cols=['rate']) }}"
    " select * from {{ ref('rates') }} {% endsnapshot %}",
    "models/late.sql": LAG + "select n from wh.raw.feed",
    "models/waiting.sql": "{{ config(state={'require_fresh_data_from': 'all'}) }}"
    " select n from wh.raw.feed union select n from wh.raw.still",
    "models/quotes_ref.sql": "select '{{ ref('orders') }}' as name, n from {{ ref('orders') }}",
    "models/quotes_this.sql": "select '{{ this }}' as name",
    "tests/positive.sql": "select n from {{ ref('orders') }} where n < 0",
    "tests/through_view.sql": "select n from {{ ref('star') }} where n < 0",
    "models/unit.yml": "unit_tests: [{name: unit, model: star, expect: {rows: [{n: 1}]},"
    """ given: [{input: "ref('orders')", rows: [{n: 1}]}]}]""",
}
TOUCHED = {
    "models/gains.sql": LAG + "select 1 as n /*new: where exists (from wh.raw.only_new) */",
    "models/after_gains.sql": "select n from {{ ref('gains') }}",
    "models/loses.sql": "select 1 as n /*old: where exists (from wh.raw.only_old) */",
    "models/new_data.sql": "select n from wh.raw.moving",
    "models/edited.sql": "select 1 as n",
    "models/after_edited.sql": LAG + "select n from {{ ref('edited') }}",
    "models/configured.sql": "select 1 as n",
    "models/written.sql": "select 1 as n",
    "models/reads_redefined.sql": LAG + "select n from wh.raw.redefined",
}
EDITS = {
    "models/edited.sql": "select 2 as n",
    "models/configured.sql": "{{ config(post_hook='analyze {{ this }}') }}select 1 as n",
}
REAL_CHANGES = {
    "new_data": "new_upstream_data",
    "edited": "code_changed",
    "after_edited": "upstream_code_changed",
    "configured": "config_changed",
    "written": "target_modified",
    "reads_redefined": "upstream_code_changed",
}
HELD_BACK = {"late": "within_lag_tolerance", "waiting": "waiting_for_all_upstreams"}


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    folder = tmp_path_factory.mktemp("upgrades")
    old, renumbered, new = (release(folder, *one) for one in (("91", "old"), ("92", "old"), ("93", "new")))
    project, runs = Project(folder / "project"), {}

    def run(name, env, command="build"):
        done = runs[name] = project.dbt(command, **env)
        assert (done.exit_code, done.warnings) == (0, []), done.output

    project.write(UNTOUCHED | TOUCHED)
    project.sql(
        "create schema raw;"
        + "".join(f"create table raw.{name} as select 1 as n;" for name in SOURCES)
        + "".join(f"create view raw.{name} as from raw.still;" for name in ("outside_view", "redefined"))
    )
    run("first", old)
    project.sql("insert into raw.feed values (2)")
    run("settling", old)
    run("new on old base", new, "build -t dev")
    run("renumbered", renumbered)
    run("after renumbered", renumbered)

    project.write(EDITS)
    project.sql(
        "insert into raw.moving values (2); insert into raw.only_old values (2);"
        " insert into written values (2);"
        " create or replace view raw.redefined as select n + 1 as n from raw.still"
    )
    run("reanalysed", new, "build --exclude unselected")
    explained = {node["unique_id"].split(".", 2)[2]: node for node in project.json("explain", **new)["nodes"]}
    run("none held back", new, "build --exclude unselected late waiting")
    run("after reanalysed", new, "build --exclude unselected")
    run("old on new base", old, "build -t ci")
    project.sql("insert into raw.only_new values (2)")
    run("view at last", new, "build -s unselected+ gains")
    return SimpleNamespace(project=project, runs=runs, explained=explained, new=new)


def built(run):
    return {name: run.reasons[name] for name, action in run.actions.items() if action != "reuse"}


def test_another_version_number_builds_nothing(story):
    run = story.runs["renumbered"]
    assert built(run) == {}
    assert run.results.keys() == story.runs["first"].results.keys()
    assert len(story.project.state("select distinct hash_version from hodor_state")) >= 3


def test_another_analysis_builds_only_for_a_real_change_or_a_new_input(story):
    assert built(story.runs["reanalysed"]).keys() == {*REAL_CHANGES, "gains"}


def test_real_changes_keep_their_reasons(story):
    assert {name: story.runs["reanalysed"].reasons[name] for name in REAL_CHANGES} == REAL_CHANGES


@pytest.mark.parametrize("upgrade", ["renumbered", "reanalysed"])
def test_the_run_after_builds_nothing(story, upgrade):
    assert built(story.runs[f"after {upgrade}"]) == {}


def test_the_run_after_takes_the_fast_path(story):
    assert ANALYSED in story.runs["reanalysed"].output
    assert ANALYSED not in story.runs["none held back"].output


@pytest.mark.parametrize("run", ["renumbered", "after renumbered", "reanalysed", "after reanalysed"])
def test_what_was_held_back_still_is(story, run):
    assert {name: story.runs[run].reasons[name] for name in HELD_BACK} == HELD_BACK


def test_the_lag_still_runs_from_the_real_build(story):
    first = "select min(built_at_ms) from hodor_state where node_key = 'wh.main.late'"
    ((built_at_ms,),) = story.project.state(first)
    assert story.explained["late"]["due_at_ms"] == built_at_ms + 86_400_000


def test_a_view_that_sat_out_the_upgrade_is_reused_and_the_new_input_is_watched(story):
    assert story.runs["view at last"].reasons == {
        "unselected": "view_unchanged",
        "reads_unselected": "no_new_data",
        "gains": "within_lag_tolerance",
    }


def test_explain_shows_each_node_once_and_as_the_run_did(story):
    run = story.runs["reanalysed"]
    shown = {name: (node["action"], node["reason"]) for name, node in story.explained.items()}
    assert shown == {name: (run.actions[name], run.reasons[name]) for name in run.results}
    ((first,),) = story.project.state("select arg_min(invocation_id, recorded_at_ms) from hodor_state")
    assert story.explained["orders"]["last_build"]["invocation_id"] == first


def test_explain_and_report_count_a_carried_record_as_one_reuse(story):
    prod = [list(run.actions.values()) for name, run in story.runs.items() if "base" not in name]
    counts = [(actions.count("reuse"), actions.count("build")) for actions in prod]
    report, listed = (story.project.json(command, **story.new) for command in ("report", "explain --runs"))
    assert [(run["reuse"], run["build"]) for run in report["runs"]] == counts
    assert [(run["reuse"], run["build"]) for run in reversed(listed["runs"])] == counts
    assert report["totals"]["build"] == sum(builds for _, builds in counts)
    assert [run["seconds_built"] > 0 for run in report["runs"]] == [builds > 0 for _, builds in counts]


@pytest.mark.parametrize(("run", "schema"), [("new on old base", "dev"), ("old on new base", "pr_1")])
class TestTargetsOnDifferentReleases:
    def test_share_clones_and_test_results(self, story, run, schema):
        tables = ("rates", "orders", "stamped", "history", "reads_unselected", "reads_outside_view", "edited")
        expected = dict.fromkeys(tables, "clone") | dict.fromkeys(("positive", "through_view"), "reuse")
        assert {name: story.runs[run].actions[name] for name in expected} == expected
        stamps = story.project.sql(
            f"select built_at::text from (from {schema}.stamped union from main.stamped)"
        )
        assert len(stamps) == 1

    def test_do_not_clone_a_name_in_a_literal(self, story, run, schema):
        for model, named in (("quotes_ref", "orders"), ("quotes_this", "quotes_this")):
            assert story.runs[run].actions[model] == "build"
            assert story.project.sql(f"select name from {schema}.{model}") == [
                (f'"wh"."{schema}"."{named}"',)
            ]


def test_a_table_is_not_cloned_from_a_record_that_lacks_an_input(story):
    assert story.runs["new on old base"].actions["gains"] == "build"
