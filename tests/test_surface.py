"""A program written against a release keeps working. The Postgres plugin's part is in postgres/."""

import pytest

from tests.promises.surface import PARTS, assert_kept, breaks

RELEASED = {"f()": ["a at 0", "needs a"], "Row": ["order a b"]}


@pytest.mark.parametrize("part", [part for part in PARTS if part != "plugin postgres"])
def test_nothing_that_was_released_is_lost(part, tmp_path):
    assert_kept(part, tmp_path)


@pytest.mark.parametrize(
    ("change", "found"),
    [
        ({"g()": ["needs a"], "f()": ["a at 0", "b at 1"], "Row": ["order a c b"]}, []),
        ({"f()": ["a at 1", "needs a"]}, ["f() lost: a at 0"]),
        ({"f()": ["a at 0", "needs a", "needs b"]}, ["f() now needs b"]),
        ({"Row": ["order b a"]}, ["Row lost: order a b"]),
        ({"Row": ["order a"]}, ["Row lost: order a b"]),
    ],
)
def test_only_a_loss_or_a_new_need_is_a_break(change, found):
    assert list(breaks(RELEASED, RELEASED | change)) == found
