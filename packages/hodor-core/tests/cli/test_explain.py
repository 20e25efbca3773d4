import re

import pytest

from .state_table import model


def names(state, *arguments):
    return {node["unique_id"].split(".")[2] for node in state.json("explain", *arguments)["nodes"]}


def roots(state, name):
    return re.findall(r"root cause +built because (.*)", state.text("explain", "-s", name))


@pytest.fixture
def shop(state):
    """raw.orders -> stg (a view) -> fct -> mart -> a test; `other` stands apart, and ran only once."""
    for run, version in (("aaa-1", "14"), ("abb-2", "15")):
        state.start(run, hours_ago=20 - int(version))
        first = version == "14"
        reason = "no_history" if first else "new_upstream_data"
        if first:
            state.add("other", reason)
        state.add(
            "stg", reason if first else "view_unchanged", kind="view", parents=["source.shop.raw.orders"]
        )
        for name, parent, input_, owner in (
            ("fct", "stg", "raw.orders", "source.shop.raw.orders"),
            ("mart", "fct", "wh.main.fct", "fct"),
            ("test.shop.unique_mart_id.0123456789", "mart", "wh.main.mart", "mart"),
        ):
            links = {"parents": [parent], "read": {input_: version}, "changed": {input_: owner}}
            state.add(name, reason, **links, columns={"data_version": version})
    return state


def test_a_build_is_shown_beside_the_one_before(shop):
    assert re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d", "TIME", shop.text("explain", "-s", "fct")).splitlines() == [
        "dbt-hodor explain: shop/prod, invocation abb-2 (TIME UTC), 1 node",
        "model.shop.fct: build (new_upstream_data)",
        "  last build   TIME UTC, invocation aaa-1",
        "  code hash    same (6c1f02aa)",
        "  config hash  same (e56f2a83)",
        "  upstream     raw.orders: 14 -> 15",
        "  root cause   built because raw.orders changed, through stg",
    ]


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        ([], "stg fct mart unique_mart_id"),
        (["-s", "model.shop.fct"], "fct"),
        (["-s", '"WH"."main"."FCT"'], "fct"),
        (["-s", "main.fct", "-s", "unique_mart_id"], "fct unique_mart_id"),
        (["-s", "fct", "other"], "fct other"),
        (["-s", " fct  other "], "fct other"),
        (["-s", "+mart"], "stg fct mart"),
        (["-s", "1+mart"], "fct mart"),
        (["-s", "fct+"], "fct mart unique_mart_id"),
        (["-s", "source:raw.orders+2"], "stg fct"),
        (["-s", "*mart*"], "mart unique_mart_id"),
        (["--invocation", "AA"], "other stg fct mart unique_mart_id"),
    ],
)
def test_selection(shop, selection, expected):
    assert names(shop, *selection) == set(expected.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-s", "fcts"], "Did you mean fct?"),
        (["-s", "raw.orders"], "use -s raw.orders+"),
        (["-s", "+"], "No record matches"),
        (["-s", " "], "selection is empty"),
        (["--invocation", "a"], "More than one run"),
        (["--invocation", "z"], "No run of shop/prod has an id"),
        (["--runs", "-s", "fct"], "neither a selection"),
    ],
)
def test_a_mistake_gets_a_message(shop, arguments, message):
    done = shop.command("explain", *arguments)
    assert done.exit_code != 0
    assert message in done.output


def test_a_node_that_was_not_in_the_run_is_found_however_far_back(shop):
    shop.start("broken", hours_ago=4)
    shop.add("never_built", "no_history", columns={"status": "error"})
    for number in range(40):
        shop.start(f"later-{number}", hours_ago=3 - number / 100)
        shop.add("fct", "no_new_data")
    assert re.search("earlier run .* invocation aaa-1", shop.text("explain", "other"))
    assert re.search("status +error", shop.text("explain", "never_built"))
    assert shop.json("explain", "mart")["nodes"][0]["last_build"]["invocation_id"] == "aaa-1"


def test_an_old_run_is_compared_with_what_came_before_it(shop):
    shop.start("new")
    shop.add("fct", "code_changed")
    shop.add("late", "no_history")
    node = shop.json("explain", "--invocation", "abb", "-s", "mart")["nodes"][0]
    assert node["root_causes"] == [{"cause": "raw.orders changed", "through": [model("stg"), model("fct")]}]
    assert (
        shop.json("explain", "--invocation", "abb", "fct")["nodes"][0]["last_build"]["invocation_id"]
        == "aaa-1"
    )
    assert "no record in or before" in shop.command("explain", "--invocation", "abb", "late").output


def test_the_root_cause_may_lie_in_an_earlier_run(shop):
    shop.start("one", hours_ago=2)
    shop.add("fct", "config_changed", columns={"data_version": "16"})
    shop.start("two")
    shop.add("mart", "upstream_code_changed", changed={"wh.main.fct": "fct"}, read={"wh.main.fct": "16"})
    assert roots(shop, "mart") == ["the config of fct changed"]


def test_a_parents_build_is_not_blamed_for_a_version_that_it_did_not_leave(shop):
    shop.start("new")
    shop.add("mart", "new_upstream_data", changed={"wh.main.fct": "fct"}, read={"wh.main.fct": "99"})
    assert roots(shop, "mart") == ["wh.main.fct changed outside the recorded builds"]


def test_of_a_chain_of_views_the_edited_one_is_blamed(state):
    state.start("old", hours_ago=2)
    state.add("inner", "no_history", kind="view")
    state.add("outer", "code_changed", kind="view", parents=["inner"])
    state.add("fct", "no_history")
    state.start("new")
    state.add("inner", "code_changed", kind="view")
    state.add("outer", "view_unchanged", kind="view", parents=["inner"])
    state.add("fct", "upstream_code_changed", parents=["outer"], changed={"view wh.main.outer": "outer"})
    assert roots(state, "fct") == ["the code of inner changed, through outer"]


def test_a_chain_longer_than_the_stack(state):
    state.start("run")
    state.add("m0", "code_changed", kind="seed")
    for n in range(1, 1200):
        state.add(f"m{n}", "upstream_code_changed", parents=[f"m{n - 1}"], changed={"parent": f"m{n - 1}"})
    assert roots(state, "m1199") == [
        "the seed m0 was edited, through m1, m2, m3, 1192 more, m1196, m1197, m1198"
    ]


@pytest.mark.parametrize(
    "lags", [{"why": "CLONED_BEHIND"}, {"read": {"wh.raw.a": "older"}}], ids=["now", "at first"]
)
def test_clones_deferrals_lags_and_verdicts_are_named(state, lags):
    state.start("run")
    state.add("a", "cloned", cloned_from="prod: wh.main.a", **lags)
    state.add("b", "no_history", pre_cloned_from="prod: wh.main.b", deferred={model("c"): "wh.main.c"})
    state.add("d", "within_lag_tolerance", cause="its lag of 45m runs for another 5m", due_ms=0)
    state.start("run", mode="shadow")
    state.add("e", "no_new_data", verdict="differs")
    text = " ".join(state.text("explain").split())
    for expected in (
        "a: clone (cloned)",
        "cloned from prod: wh.main.a (within its lag)",
        "pre-cloned from prod: wh.main.b",
        "deferred c to wh.main.c",
        "runs for another 5m due 1970-01-01 00:00 UTC",
        "e: build (shadow, could reuse: no_new_data)",
        "shadow check WRONG",
    ):
        assert expected in text


def test_recent_runs(shop):
    runs = shop.json("explain", "--runs")["runs"]
    assert [(run["invocation_id"], run["reuse"], run["build"]) for run in runs] == [
        ("abb-2", 1, 3),
        ("aaa-1", 0, 5),
    ]
    assert "aaa-1" not in shop.text("explain", "--runs", 1)


def test_a_reuse_that_carries_a_trace_over_is_no_build(state):
    state.start("built", hours_ago=3)
    state.add("a", "no_history")
    state.start("upgraded", hours_ago=2)
    state.add("a", "no_new_data", columns={"status": "success", "built_at_ms": state.now_ms - 1})
    assert state.json("explain")["nodes"][0]["status"] == "reused"
    state.start("later")
    state.add("a", "no_new_data")
    assert state.json("explain")["nodes"][0]["last_build"]["invocation_id"] == "built"


def test_a_write_mark_does_not_hide_the_build_behind_an_input(state):
    state.start("run")
    state.add("a", "code_changed", columns={"data_version": "7"})
    links = {"parents": ["a"], "read": {"wh.main.a": "7+mark"}, "changed": {"wh.main.a": "a"}}
    state.add("b", "upstream_code_changed", **links, table_versions={"wh.main.a": "7"})
    assert roots(state, "b") == ["the code of a changed"]


def test_it_stands_for_the_build_once_that_is_pruned(state):
    state.start("upgraded", hours_ago=2)
    state.add("a", "no_new_data", columns={"status": "success", "built_at_ms": 0})
    state.start("later")
    state.add("a", "no_new_data")
    assert "last build 1970-01-01" in " ".join(state.text("explain").split())
