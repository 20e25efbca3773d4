"""The contract, over random projects and histories: the same warehouse as plain dbt, and no second build.

HODOR_LONG_HISTORIES=<number> plays that many new histories after the seeded one.
HODOR_KNOCK_OUT=<function in hodor.rules.decide> takes that rule away first, which should make the test fail.
"""

import os
from collections import Counter

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from hodor.rules import decide as rules
from tests.histories import events
from tests.histories.history import History, WrongResult
from tests.histories.worlds import SCHEMAS

LONG = int(os.environ.get("HODOR_LONG_HISTORIES") or 0)
targets = st.sampled_from(list(SCHEMAS))


class Histories(RuleBasedStateMachine):
    """Every step ends in a whole build. Hypothesis picks the steps, and a seed that picks their details."""

    def __init__(self, root, decisions):
        super().__init__()
        self.root, self.decisions = root, decisions
        self.deck = []

    @initialize(seed=st.integers(0, 2**32))
    def begin(self, seed):
        self.history = History(self.root, seed, self.decisions)
        events.begin(self.history)

    @rule()
    def anything(self):
        self.deal(4)
        self.history.run(events.some_target(self.history))

    @rule(event=st.sampled_from(events.EDITS), target_name=targets)
    def edit_the_project(self, event, target_name):
        self.play(event, target_name)

    @rule(event=st.sampled_from(events.WRITES + events.LOSSES), target_name=targets)
    def write_behind_its_back(self, event, target_name):
        self.play(event, target_name)

    @rule(event=st.sampled_from(events.ODD_RUNS), target_name=targets)
    def run_another_way(self, event, target_name):
        self.play(event, target_name)

    def play(self, event, target):
        self.deal(1)
        event(self.history)
        self.history.run(target)

    def deal(self, count):
        """From a shuffled deck, so that even a short history meets every kind of event."""
        for _ in range(count):
            if not self.deck:
                self.deck = [*events.EDITS, *events.WRITES, *events.ODD_RUNS]
                self.deck += [events.write_source, events.write_from_outside, events.run_part]
                self.history.random.shuffle(self.deck)
                # Dealt last, as there is little to get wrong until records have piled up again.
                self.deck[:0] = reversed(events.LOSSES)
            self.deck.pop()(self.history)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("histories")


def knock_out(monkeypatch, name):
    removed = getattr(rules, name)
    assert removed in rules.RULES + rules.VIEW_RULES
    for table in ("RULES", "VIEW_RULES"):
        monkeypatch.setattr(rules, table, tuple(r for r in getattr(rules, table) if r is not removed))


def test_every_history_ends_as_with_plain_dbt(root, monkeypatch, capsys):
    if name := os.environ.get("HODOR_KNOCK_OUT"):
        knock_out(monkeypatch, name)
    decisions = Counter()
    # Hypothesis starts with the simplest example: seed 0, and `anything` until the deck is used up.
    # No shrinking: each attempt would take a minute. A failure prints its whole history instead.
    chosen = settings(
        max_examples=1 + LONG,
        stateful_step_count=15 if LONG else 9,
        derandomize=not LONG,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    try:
        run_state_machine_as_test(lambda: Histories(root, decisions), settings=chosen)
    finally:
        with capsys.disabled():
            print(f"\n{tally(decisions)}")
    assert {action for kind, action, _ in decisions if kind == "compared"} == {"build", "reuse", "clone"}


def tally(decisions):
    lines = [f"{decisions.total()} node decisions"]
    for kind, action in sorted({key[:2] for key in decisions}):
        reasons = Counter({key[2]: count for key, count in decisions.items() if key[:2] == (kind, action)})
        listed = ", ".join(f"{count} {reason}" for reason, count in reasons.most_common())
        lines.append(f"  {kind} runs, {action}: {reasons.total()} ({listed})")
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("name", "event"),
    [
        ("_config_changed", events.change_hook),
        ("_target_modified", events.write_from_outside),
        ("_not_settled", lambda history: history.put(history.project.nodes["n3"], shape="append")),
    ],
)
def test_a_history_goes_wrong_without_the_rule(root, monkeypatch, name, event):
    knock_out(monkeypatch, name)
    history = History(root, seed=1)
    events.begin(history, size=4)
    with pytest.raises(WrongResult):
        for _ in range(8):
            event(history)
            history.run("prod")
