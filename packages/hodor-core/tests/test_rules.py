"""The decision as a pure function. Each test starts from a table whose every fact is as recorded."""

from dataclasses import replace

import pytest

from hodor.model.causes import Cause, Lag, Why
from hodor.model.kind import kind_named
from hodor.model.node import Node
from hodor.model.notes import Notes
from hodor.model.observation import Code, Generation, Input, Observation, Output
from hodor.model.policy import Policy
from hodor.model.trace import Past, Trace
from hodor.rules.decide import decide

HOUR = 3_600_000
SAME = {"a": Input("data", "a1"), "b": Input("data", "b1", generation=Generation("g1", ""))}
NEW_A = SAME | {"a": Input("data", "a2")}
CODE, TABLE = Code("code", "config"), Output(True, "v1")


def decision(*, node=None, policy=None, past=None, read=SAME, age=HOUR, history=True, left="v1", **now):
    node = {"kind": "table"} | (node or {})
    node |= {"kind": kind_named(node["kind"]), "policy": replace(Policy(lag_tolerance=0), **policy or {})}
    code = CODE._replace(hash=now.pop("code_hash", "code"), config_hash=now.pop("config_hash", "config"))
    now = {"inputs": SAME, "output": TABLE} | now
    past = Past(Generation("own", ""), settled=True)._replace(**past or {})
    last = Trace("model.p.m", "prod", Notes(), CODE, read, Output(True, left), past, 0, 0)
    return decide(
        Observation(Node("model.p.m", "model", key="m", **node), age, code, **now), last if history else None
    )


def columns(listed, star=False):
    return Input("columns", None, columns=listed, all_columns=star)


# In the order in which they win.
CAUSES = [
    ("full_refresh", {"node": {"full_refresh": True}}),
    ("unsupported", {"node": {"unsupported": "it is a Python model"}}),
    ("no_history", {"history": False}),
    ("relation_missing", {"output": Output(False)}),
    ("code_changed", {"code_hash": "edited"}),
    ("config_changed", {"config_hash": "edited"}),
    ("target_modified", {"output": Output(True, "v2")}),
    ("unknown_upstream", {"inputs": {"c": Input("data", None)}}),
    ("upstream_code_changed", {"inputs": {"view v": Input("code", "edited")}}),
    ("not_settled", {"past": {"settled": False}}),
    ("new_upstream_data", {"inputs": {"a": Input("data", "a2")}}),
    ("volatile_sql", {"inputs": {"now()": Input("volatile", "later")}}),
    ("no_new_data", {}),
]


@pytest.mark.parametrize("first", range(len(CAUSES)), ids=[reason for reason, _ in CAUSES])
def test_the_first_match_decides(first):
    merged = {"inputs": SAME}
    for _, cause in reversed(CAUSES[first:]):
        merged |= {k: merged.get(k, {}) | v if isinstance(v, dict) else v for k, v in cause.items()}
    assert decision(**merged).reason == CAUSES[first][0]


@pytest.mark.parametrize(
    ("age", "reason"),
    [(2 * HOUR - 1, "within_lag_tolerance"), (2 * HOUR, "new_upstream_data"), (-HOUR, "new_upstream_data")],
)
def test_the_lag_runs_from_the_last_build(age, reason):
    assert decision(policy={"lag_tolerance": 7200}, inputs=NEW_A, age=age).reason == reason


def test_a_lag_says_when_it_runs_out():
    held = decision(policy={"lag_tolerance": 9000}, inputs=NEW_A)
    assert held == Cause(Why.WITHIN_LAG, ("a",), lag=Lag(9000, 5400, due_ms=9_000_000))
    assert held.reason == "within_lag_tolerance"
    assert held.words == "a changed, but its lag of 2h30m runs for another 1h30m"


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        (
            {"inputs": SAME | {"b": Input("data", "b2", generation=Generation("g2", ""))}},
            "upstream_code_changed",
        ),
        ({"inputs": SAME | {"b": Input("data", "b2", generation=Generation("", "b2"))}}, "new_upstream_data"),
        ({"inputs": {"a": SAME["a"], "elsewhere": Input("data", "b1")}}, "new_upstream_data"),
        ({"inputs": NEW_A, "node": {"kind": "test"}}, "new_upstream_data"),
    ],
    ids=["code upstream", "parent built unseen", "ref points elsewhere", "a test"],
)
def test_what_no_lag_holds_back(changes, reason):
    assert (
        decision(policy={"lag_tolerance": 1e9, "require_fresh_data_from": "all"}, **changes).reason == reason
    )


def test_new_code_upstream_with_the_same_output_wakes_nobody():
    assert decision(inputs=SAME | {"b": Input("data", "b1", generation=Generation("g2", ""))}).allows_reuse


@pytest.mark.parametrize(
    ("static", "reason"), [(False, "waiting_for_all_upstreams"), (True, "new_upstream_data")]
)
def test_waiting_for_all_but_not_for_seeds(static, reason):
    inputs = NEW_A | {"b": SAME["b"]._replace(static=static)}
    assert decision(policy={"require_fresh_data_from": "all"}, inputs=inputs).reason == reason


def test_an_input_that_was_unknown_and_still_is_never_matches():
    assert (
        decision(inputs={"a": Input("data", None)}, read={"a": Input("data", None)}).reason
        == "unknown_upstream"
    )


def test_a_node_that_failed_its_shadow_check_is_not_reused():
    assert decision(past={"distrusted": True}).reason == "shadow_mismatch"


@pytest.mark.parametrize("part", ["annotations", "grants", "indexes"])
def test_all_that_hangs_on_a_table_counts(part):
    assert decision(output=Output(True, "v1", **{part: "other"})).reason == "target_modified"


@pytest.mark.parametrize(
    ("now", "star", "reason"),
    [
        ((("a", "int"),), True, "view_unchanged"),
        ((("a", "int"), ("b", "int")), True, "select_star_view"),
        (None, True, "select_star_view"),
        ((("a", "text"),), False, "upstream_columns_changed"),
        ((("b", "int"),), False, "upstream_columns_changed"),
    ],
)
def test_views(now, star, reason):
    found = decision(
        node={"kind": "view"}, inputs={"t": columns(now, star)}, read={"t": columns((("a", "int"),))}
    )
    assert found.reason == reason


def test_a_view_whose_ref_points_elsewhere_has_changed_code():
    found = decision(node={"kind": "view"}, inputs={"ci.t": columns(())}, read={"prod.t": columns(())})
    assert found.reason == "code_changed"


def test_a_relation_that_could_not_be_read_is_not_called_modified():
    now, then = decision(output=Output(True, None, "another session kept it locked")), decision(left=None)
    assert now.reason == then.reason == "target_unreadable"
    assert now.words == "its relation could not be read: another session kept it locked"
    assert then.words == "its relation could not be read after its last build"


@pytest.mark.parametrize("why", Why)
def test_every_cause_has_its_own_code_and_can_be_put_in_words(why):
    words = Cause(why, ("a",), ("b",), Lag(60, 30, 0)).words
    assert Why[why.name] is why and "{" not in words
    assert words or why.reason in ("no_new_data", "view_unchanged")


def test_braces_in_a_name_stay_text():
    assert Cause(Why.NEW_DATA, ("{0}.{blame}",)).words == "{0}.{blame} changed"
