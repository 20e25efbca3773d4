import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hodor import Setting
from hodor.config.parsing import duration_seconds
from hodor.config.policy import read_policy
from hodor.config.settings import CORE_SETTINGS, Settings, read_settings
from hodor.model.durations import format_duration
from hodor.model.policy import Policy

seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)
yaml_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.text("0123456789.hms "),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["count", "period", "x", 1]), inner),
    max_leaves=4,
)


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [
        ("0s", 0),
        (0, 0),
        ("45m", 2700),
        (" 4H ", 14400),
        ("1d", 86400),
        ("1w", 604800),
        ("1.5h", 5400),
        ("1h30m", 5400),
        ("1h 30m", 5400),
        ("45 min", 2700),
        ("90", 90),
        (90, 90),
        (90.0, 90),
        ({"count": 4, "period": "hour"}, 14400),
        ({"count": "2", "period": " Days"}, 172800),
    ],
)
def test_durations(typed, seconds):
    assert duration_seconds(typed) == seconds


@pytest.mark.parametrize(
    "typed", ["", "soon", "-1h", -5, 1.5, True, "1h30", "4 months", "٣h", "9" * 500, {"count": 4}, [1]]
)
def test_what_is_no_duration_names_the_valid_forms(typed):
    with pytest.raises(ValueError, match="45m"):
        duration_seconds(typed)


@seeded
@given(yaml_values)
def test_any_value_is_a_duration_or_refused(value):
    with contextlib.suppress(ValueError):
        assert 0 <= duration_seconds(value) < float("inf")


@seeded
@given(st.integers(0, 10**7))
def test_a_formatted_duration_reads_back_nearly(seconds):
    assert seconds * 0.95 <= duration_seconds(format_duration(seconds)) <= seconds


@pytest.mark.parametrize(
    ("typed", "mode"), [(True, "on"), (False, "off"), (" ON ", "on"), ("Shadow", "shadow"), ("true", "on")]
)
def test_modes(typed, mode):
    found = read_settings({"hodor_mode": typed}, {})
    assert (found.mode, found.problems) == (mode, ())


def test_the_environment_wins_unless_it_is_empty():
    target = {"hodor_mode": "on", "hodor_table": "Mine", "defer_to_target": "live"}
    found = read_settings(target, {"HODOR_MODE": "off", "HODOR_TABLE": "", "HODOR_ALLOW_CLONES": "No"})
    assert (found.mode, found.table, found.defer_to_target, found.allow_clones) == (
        "off",
        "Mine",
        "live",
        False,
    )


def test_a_bad_setting_is_named_and_the_default_applies():
    found = read_settings({"hodor_metadata_threads": 65, "hodor_schema": 'a"; drop'}, {})
    assert (found.metadata_threads, found.schema) == (8, None)
    assert "hodor_schema is" in found.problems[0]
    assert "65" in found.problems[1] and "from 1 to 64" in found.problems[1]


def test_an_unknown_key_suggests_the_nearest_and_hides_its_value():
    found = read_settings({"hodor_pasword": "hunter22"}, {}, [Setting("password", secret=True)])
    assert found.problems == ("profiles.yml has the unknown key hodor_pasword; did you mean hodor_password?",)


def test_a_plugin_gets_its_settings_as_typed():
    found = read_settings({"hodor_password": " Pa ss "}, {}, [Setting("password", secret=True)])
    assert found.for_plugins == {"password": " Pa ss "}
    assert "Pa ss" not in repr(found)


@seeded
@given(st.dictionaries(st.sampled_from([f"hodor_{name}" for name in CORE_SETTINGS]) | st.text(), yaml_values))
def test_any_profile_gives_usable_settings(target):
    found = read_settings(target, {})
    assert isinstance(found, Settings)
    assert found.mode in ("off", "shadow", "on") and 1 <= found.metadata_threads <= 64


def test_state_configs_merge_key_by_key():
    layers = [{"lag_tolerance": "4h", "pre_clone": "never"}, None, {"execute_hooks_on_reuse": "True"}]
    expected = Policy(lag_tolerance=14400, pre_clone="never", execute_hooks_on_any_reuse=True)
    assert read_policy(layers, None) == (expected, [])


def test_build_after_is_the_fallback():
    build_after = {"count": 2, "period": "hour", "updates_on": "all"}
    assert read_policy([], build_after)[0] == Policy(lag_tolerance=7200, require_fresh_data_from="all")
    assert read_policy([{"lag_tolerance": 5}], build_after)[0].lag_tolerance == 5


def test_a_bad_lag_means_none_and_other_bad_values_the_default():
    policy, problems = read_policy([{"lag_tolerance": "soon", "require_fresh_data_from": "most"}], None)
    assert policy == Policy(lag_tolerance=0)
    assert "'soon'" in problems[0] and "any or all" in problems[1]


@seeded
@given(st.lists(yaml_values | st.dictionaries(st.sampled_from(Policy.__slots__), yaml_values), max_size=3))
def test_any_state_config_gives_a_usable_policy(layers):
    policy, _ = read_policy(layers, None)
    assert policy.lag_tolerance >= 0 and policy.evaluate_volatile_sql in ("auto", "true", "false")
