"""A random history on Postgres, where owners, grants, indexes and constraints are compared too."""

from tests.histories import runs
from tests.histories.history import History


def test_a_history_ends_as_with_plain_dbt(tmp_path):
    history = History(tmp_path, seed=0, warehouse="postgres")
    runs.play(history, size=13, rounds=8)
    assert {action for action, _ in history.decisions} >= {"build", "reuse"}
