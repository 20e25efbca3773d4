from datetime import datetime, timedelta, timezone

import pytest

from hodor import Environment
from hodor.dbt.describe.run_values import Masked, RunValues
from hodor.model.query import Volatile
from hodor.observe.clock import Clock

FIRST = datetime(2026, 3, 1, 23, 59, 7, 123456, timezone.utc)
SECOND = FIRST + timedelta(days=3, seconds=17, microseconds=5)


@pytest.mark.parametrize(
    "render",
    [
        str,
        datetime.isoformat,
        datetime.timestamp,
        lambda at: int(at.timestamp()),
        lambda at: f"{at:%Y-%m-%d %H:%M}",
        lambda at: f"{at + timedelta(hours=5.5):%Y-%m-%d %H:%M:%S}",
        lambda at: at - timedelta(days=3),
        lambda at: f"{at:%Y-%m-%d %H:%M:%S}",
        lambda at: f"{at:%Y%m%d%H%M%S}",
        lambda at: str(at.astimezone(timezone(timedelta(hours=-5)))),
    ],
)
def test_two_runs_mask_to_one_text(render):
    first = RunValues(FIRST, "id-1").mask(f"select '{render(FIRST)}', 'id-1'", Masked())
    assert first == RunValues(SECOND, "id-2").mask(f"select '{render(SECOND)}', 'id-2'", Masked())


@pytest.mark.parametrize(
    "other", [FIRST.replace(day=9, microsecond=0), FIRST.replace(microsecond=1), "2026-13-45 10:00:07"]
)
def test_other_times_stay_code(other):
    assert RunValues(FIRST, "id-1").mask(f"'{other}'", Masked()) == f"'{other}'"


def test_a_time_computed_from_the_start_keeps_its_distance_and_is_no_stamp():
    seen, values = Masked(), RunValues(FIRST, "id-1")
    three, four = (values.mask(str(FIRST - timedelta(days=days)), seen) for days in (3, 4))
    assert three != four
    assert seen == Masked({"2026-02-26", "2026-02-25"}, shifted=True)


def version(value, at, zone="UTC", run="run-1"):
    environment = Environment(now_ms=int(at.timestamp() * 1000), database="d", search_path=(), time_zone=zone)
    return Clock(environment, run, at).version(value, "", own_session=False)


def test_a_date_turns_over_in_the_sessions_zone_or_its_own():
    today = Volatile("current_date", "clock", daily=True)
    assert version(today, FIRST) == "2026-03-01"
    assert version(today, FIRST, zone="Asia/Tokyo") == "2026-03-02"
    assert version(Volatile("now", "clock", daily=True, zone="Asia/Tokyo"), FIRST) == "2026-03-02"


def test_a_wall_time_taken_for_another_zones():
    converted = Volatile("now", "clock", daily=True, zone=">UTC>America/Los_Angeles")
    assert version(converted, FIRST) == "2026-03-01"
    # 08:59 in Tokyo, read as UTC, is 00:59 in Los Angeles.
    assert version(converted, FIRST, zone="Asia/Tokyo") == "2026-03-02"


def test_a_date_in_an_unknown_zone_is_always_new():
    today = Volatile("current_date", "clock", daily=True)
    assert version(today, FIRST, "Mars/Olympus") != version(today, FIRST, "Mars/Olympus", run="run-2")
