"""How much a probe may spend on a table, given what the builds behind it took."""

import json
from types import SimpleNamespace

import pytest

from hodor import Record, Relation
from hodor.config.settings import Settings
from hodor.engine.turns import TurnKeeper
from hodor.model.ledger import Ledger, Turns
from hodor.model.notes import Notes
from hodor.observe.memory import RunMemory
from hodor.state import codec
from hodor.state.history import History

RAW, MID, LEAF = (Relation("wh", "main", name) for name in ("raw", "mid", "leaf"))
# raw -> view -> mid -> leaf
BELOW = {"raw": ["raw", "view", "mid", "leaf"], "view": ["view", "mid", "leaf"], "mid": ["mid", "leaf"]}


def record(name, target="prod", **columns):
    words = ("model", "on", "build", "no_history", "build", "success")
    return Record(name, "run", 1, "shop", target, f"wh.main.{name}", name, *words, built_at_ms=1, **columns)


def build(name, seconds, reads, *, release="this", target="prod"):
    notes = codec.notes_columns(Notes(relation=Relation("wh", "main", name), seconds=seconds))
    upstreams = json.dumps({str(reads): "v"})
    return record(name, target, upstreams=upstreams, data_version="v", hash_version=f"1.{release}", **notes)


def memo(relation, target="prod"):
    columns = codec.ledger_columns(Notes(), Ledger(memo=target))
    return record("", target, **columns)._replace(node_key=codec.ledger_key(relation), action=codec.LEDGER)


def memory(*records, selected=("view", "mid", "leaf"), target="prod", **settings):
    graph = SimpleNamespace(
        selected=selected,
        loaded_at=dict,
        owner=lambda relation: relation.name if relation in (MID, LEAF) else None,
        source=lambda relation: "raw" if relation == RAW else None,
        below=lambda names: {n: n not in ("raw", "view") for it in names for n in BELOW.get(it, [it])},
    )
    others = [it for it in records if it.target_name != target]
    history = History([it for it in records if it.target_name == target], "this", lambda: others)
    return RunMemory(graph, history, Settings(**{"mode": "on"} | settings), target)


BUILDS = (build("mid", 2, RAW), build("leaf", 8, MID), *map(memo, (RAW, MID, LEAF)))


@pytest.mark.parametrize(
    ("relation", "is_built", "differs", "most"),
    [(RAW, False, False, 10), (RAW, False, True, 1), (MID, False, False, 8), (MID, True, False, 8)],
)
def test_content_is_read_up_to_what_it_could_spare(relation, is_built, differs, most):
    it = memory(*BUILDS)
    it.built |= {relation} if is_built else set()
    assert [it.may_read(relation, most + more, differs=differs) for more in (0.1, -0.1)] == [False, True]


def test_a_build_pays_for_reads_only_once():
    it = memory(*BUILDS)
    assert it.may_read(MID, 6, differs=False)
    assert [it.may_read(RAW, seconds, differs=False) for seconds in (4.1, 3.9)] == [False, True]


def test_content_that_spares_nothing_is_read_only_if_that_costs_nothing():
    just_built = memory(*BUILDS)
    just_built.built.add(LEAF)
    never_seen, in_shadow = memory(*BUILDS[:2]), memory(*BUILDS, mode="shadow")
    for it, relation in ((just_built, LEAF), (memory(*BUILDS), LEAF), (never_seen, RAW), (in_shadow, RAW)):
        assert [it.may_read(relation, seconds, differs=False) for seconds in (0.01, 0.5)] == [True, False]


def test_a_read_must_fit_well_into_the_timeout():
    assert not memory(*BUILDS, timeout_seconds=9).may_read(RAW, 4, differs=False)


def test_what_an_older_release_recorded_is_read_until_it_has_a_memo():
    it = memory(build("mid", 0, RAW, release="older"))
    assert [it.may_read(relation, 99, differs=False) for relation in (RAW, MID, LEAF)] == [True, True, False]
    it.keep(RAW, "memo")
    assert not it.may_read(RAW, 99, differs=False)


def test_an_older_bases_tables_are_read_so_that_they_can_be_cloned():
    older = build("mid", 0, RAW, release="older")
    assert memory(older, target="ci").may_read(MID, 99, differs=False)
    assert not memory(older, target="ci", mode="shadow").may_read(MID, 99, differs=False)


def test_a_scan_must_cost_less_than_the_builds_behind_it_once_those_are_known():
    assert not memory(*BUILDS).why_not_scan(RAW, 9.9)
    assert not memory(BUILDS[0]).why_not_scan(RAW, 99)
    assert not memory(build("mid", 0.1, RAW), build("leaf", 0.1, MID)).why_not_scan(RAW, 0.9)
    assert not memory(*BUILDS).why_not_scan(Relation("wh", "other", "target"), 99)
    it = memory(*BUILDS)
    assert "about 11 s, and the builds behind it took 10.0 s" in it.why_not_scan(RAW, 11)
    assert it.passed_over == {RAW}


def test_only_a_view_whose_hook_reads_the_rows_needs_them():
    assert "no node" in memory(*BUILDS, selected=["view"]).why_not_scan(RAW, 0.5)
    hooked = build("view", 1, f"{RAW} (read by a hook)")
    assert not memory(*BUILDS, hooked, selected=["view"]).why_not_scan(RAW, 0.5)


def test_only_the_bases_memos_are_shared_and_only_new_ones_are_stored():
    memos = [memo(RAW, name) for name in ("dev", "ci", "prod")]
    in_ci, in_prod = memory(*memos, target="ci"), memory(*memos)
    assert [(it.memo(RAW), it.base_memo(RAW)) for it in (in_ci, in_prod)] == [("ci", "prod"), ("prod", "")]
    in_ci.keep(RAW, "ci")
    in_ci.keep(MID, "new")
    assert [in_ci.take_changed() for _ in range(2)] == [{MID: "new"}, {}]


def test_checks_take_turns_within_their_share():
    costs = {"cheap": 1.0004, "middling": 6, "dear": 25, "other": 6}
    turns, checked = Turns(), []
    for run in range(1, 21):
        keeper = TurnKeeper(turns, costs)
        for name, seconds in costs.items():
            checked += [name] * keeper.take_turn(name, seconds)
            keeper.earn(25)
        turns = keeper.to_hand_on(costs)
        assert sum(map(costs.get, checked)) <= run * 10
    assert min(map(checked.count, costs)) >= 3


def test_nothing_is_held_for_a_node_that_is_not_run_or_is_gone():
    keeper = TurnKeeper(Turns(5, (("elsewhere", 100), ("gone", 100))), ["here"])
    assert keeper.take_turn("here", 4)
    assert keeper.to_hand_on(["elsewhere", "here"]) == Turns(1, (("elsewhere", 100),))
