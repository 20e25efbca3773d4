"""Traces that another release wrote."""

from contextlib import contextmanager
from unittest.mock import patch

import pytest
from msgspec.structs import replace

import hodor.sql
from hodor.model.query import Read

REUSED = {"view_unchanged", "no_new_data"}
EXTRA = Read(("memory", "raw", "extra"))


@contextmanager
def release(number, analysis=lambda query: query):
    """`analysis` turns what this release finds in a text into what that one would."""
    analyse = hodor.sql.analyse_query
    with (
        patch("hodor.observe.analysis.version", lambda package: number),
        patch("hodor.sql.analyse_query", side_effect=lambda *given: analysis(analyse(*given))) as analysed,
    ):
        yield analysed


def reshaped(query):
    return replace(query, shape=f"new {query.shape}")


def with_extra(query):
    return replace(query, reads=(*query.reads, EXTRA)) if query.reads[0].name[-1] == "orders" else query


either = pytest.mark.parametrize("analysis", [lambda query: query, reshaped], ids=["number", "shapes"])


@either
def test_nothing_builds_and_only_the_first_run_analyses(shop, analysis):
    with release("99", analysis) as analysed:
        assert set(shop.build().values()) == REUSED
        assert analysed.call_count == 4
        assert set(shop.build().values()) == REUSED
        assert analysed.call_count == 4
    assert set(shop.build().values()) == REUSED, "nor does going back"


@either
def test_a_view_that_is_not_selected_wakes_nobody(shop, analysis):
    with release("99", analysis):
        assert shop.build("totals") == {"totals": "no_new_data"}
        assert set(shop.build().values()) == REUSED


@either
def test_changes_made_meanwhile_still_count(shop, analysis):
    shop.sql("insert into raw.orders values (2, 0)")
    shop.model("big", "select total > 5 as is_big from {totals}")
    shop.model("positive", "select * from {totals} where total < 0", "test", config={"severity": "warn"})
    with release("99", analysis):
        reasons = shop.build()
    assert list(reasons.values()) == ["view_unchanged", "new_upstream_data", "code_changed", "config_changed"]


@either
def test_a_lag_runs_on_from_the_build(shop, analysis):
    shop.model("totals", "select sum(amount) as total from {staged}", lag_tolerance=3600)
    shop.warehouse.ahead_ms += 3_000_000
    with release("99", analysis):
        assert shop.build()["totals"] == "no_new_data"
    shop.sql("insert into raw.orders values (2, 5)")
    with release("100", analysis):
        assert shop.build()["totals"] == "within_lag_tolerance"
        shop.warehouse.ahead_ms += 600_000
        assert shop.build()["totals"] == "new_upstream_data"
        assert shop.decisions["big"].reason == "new_upstream_data", "its code is of the same generation"


def test_a_comment_added_since_the_build_is_still_no_edit(shop):
    shop.model("totals", "select sum(amount) as total from {staged} -- all of it")
    with release("99"):
        assert set(shop.build().values()) == REUSED


def test_an_input_that_only_the_new_release_finds_builds_its_reader(project):
    project.sql("create table raw.extra as select 1 as id")
    project.model("reader", "select id from raw.orders")
    project.model("child", "select id from {reader}")
    project.build()
    with release("99", with_extra):
        assert project.build() == {"reader": "new_upstream_data", "child": "no_new_data"}
        assert project.decisions["reader"].cause.blame == ("memory.raw.extra",)
        assert set(project.build().values()) == {"no_new_data"}


@pytest.mark.parametrize("selected", [("totals",), ("staged", "totals")])
def test_so_does_one_behind_a_view(shop, selected):
    shop.sql("create table raw.extra as select 1 as id")
    with release("99", with_extra):
        assert shop.build(*selected)["totals"] == "upstream_code_changed"


@pytest.mark.parametrize("kind", ["table", "view"])
def test_an_input_that_only_the_old_release_saw_builds_nothing(project, kind):
    project.sql("create table raw.extra as select 1 as id")
    project.model("reader", "select id from raw.orders", kind)
    with release("0", with_extra):
        project.build()
    assert project.build()["reader"] in REUSED


@pytest.mark.parametrize("shadowing", ["table", "view"])
def test_a_name_that_lost_one_of_its_meanings_is_not_put_down_to_the_release(project, shadowing):
    project.sql(f"create {shadowing} main.orders as select 2 as id")
    project.model("reader", "select id from orders")
    project.build()
    project.sql(f"drop {shadowing} main.orders")
    with release("99"):
        project.build(fails=["reader"])
    assert project.decisions["reader"].reason == "new_upstream_data"


def test_nor_is_an_input_that_had_no_version(project):
    project.model("reader", "select id from raw.orders")
    with release("0", lambda query: replace(query, functions=("mine",), unfamiliar=("mine",))):
        assert [project.build()["reader"] for _ in range(2)] == ["no_history", "unknown_upstream"]
    assert [project.build()["reader"] for _ in range(2)] == ["new_upstream_data", "no_new_data"]


def test_a_stamp_that_only_the_new_release_finds_behind_an_unselected_view_counts(project):
    project.model("staged", "select id, now()::timestamp as a, now()::timestamp as b from raw.orders", "view")
    project.model("reader", "select id from {staged} where b > '2020-01-01'")
    with release("0", lambda query: replace(query, volatile=query.volatile[:1])):
        assert [project.build()["reader"] for _ in range(2)] == ["no_history", "no_new_data"]
    assert project.build("reader") == {"reader": "volatile_sql"}


def test_a_strategy_that_is_no_longer_trusted_must_settle_again(project):
    project.sql("create schema prod; create table prod.log as select 0 as id")
    sql = "select id from raw.orders where id > (select max(id) from {log})"
    project.model("log", sql, "incremental", strategy="append")
    project.build()
    with release("99"), patch.dict("hodor.observe.reads._SAFE_MARKS", append=()):
        assert [project.build()["log"] for _ in range(2)] == ["not_settled", "no_new_data"]


def test_a_shape_that_is_no_longer_trusted_must_settle_again(project):
    sql = "select id from raw.orders where id > (select max(id) from {log})"
    project.sql("create schema prod; create table prod.log as select 0 as id")
    project.model("log", sql, "incremental", strategy="append")
    assert [project.build()["log"] for _ in range(2)] == ["no_history", "no_new_data"]
    with release("99", lambda query: replace(query, watermarks={})):
        assert [project.build()["log"] for _ in range(2)] == ["not_settled", "no_new_data"]
    with release("100", lambda query: replace(reshaped(query), watermarks={})):
        assert project.build()["log"] == "no_new_data", "a build has shown it"


@either
@pytest.mark.parametrize("base_is_upgraded", [False, True])
def test_targets_on_different_releases_share_clones(shop, analysis, base_is_upgraded):
    with release("99", analysis):
        reasons = shop.build(target="prod" if base_is_upgraded else "ci")
    reasons = shop.build(target="ci") if base_is_upgraded else reasons
    assert list(reasons.values()) == ["no_history", "cloned", "cloned", "no_new_data"]


@either
def test_they_share_nothing_that_differs(shop, analysis):
    shop.model("named", "select '{totals}' as origin from {totals}")
    shop.build()
    shop.model("big", "select total > 5 as is_big from {totals}")
    with release("99", analysis):
        reasons = shop.build(target="ci")
    assert (reasons["totals"], reasons["big"], reasons["named"]) == ("cloned", "no_history", "no_history")


def test_nor_a_table_whose_input_the_base_did_not_know(project):
    project.sql("create table raw.extra as select 1 as id")
    project.model("reader", "select id from raw.orders")
    project.build()
    with release("99", with_extra):
        assert project.build(target="ci") == {"reader": "no_history"}


def test_a_clone_that_is_carried_over_is_still_known_as_one(shop):
    shop.build(target="ci")
    with release("99", reshaped):
        shop.build(target="ci")
        shop.build(target="ci")
    trace = shop.decisions["totals"].last
    assert trace.is_current and trace.is_clone
    assert trace.fresh_as_of_ms == next(r for r in shop.store.records if r.unique_id == "totals").built_at_ms
