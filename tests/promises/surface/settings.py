"""The settings and `state:` configs that hodor accepts. Only what was tried can be listed."""

import json
from collections import defaultdict
from importlib.metadata import entry_points

from tests.support.project import DUCKDB_TARGETS, Project

_VALUES = {
    "mode": ["off", "shadow", "on"],
    "store": ["duckdb"],
    "database": ["my-db"],
    "schema": ["ops_1"],
    "table": ["records"],
    "metadata_threads": [1, 64],
    "lookback_days": [1, 3650],
    "timeout_seconds": [30, 86400],
    "reused_status": ["success", "reused"],
    "shadow_check": ["auto", "on", "off"],
    "tune_dbt": [True, False],
    "allow_clones": [True, False],
    "defer_to_target": ["dev"],
}
_UNPREFIXED = ("allow_clones", "defer_to_target")
_CONFIGS = {
    "lag_tolerance": ["0s", "45m", "1.5h", "1h30m", "1d", "1w", "45 min", 90, {"count": 4, "period": "hour"}],
    "require_fresh_data_from": ["any", "all"],
    "compare_unrendered_code": [True, False],
    "execute_hooks_on_any_reuse": [True, False],
    "execute_hooks_on_reuse": [True, False],
    "evaluate_volatile_sql": ["auto", True, False],
    "pre_clone": ["never", "if_missing", "always"],
}


def core(folder):
    defaults = _doctor(folder, {}, {})
    found = defaultdict(list, {key: [f"default {shown['value']}"] for key, shown in defaults.items()})
    for turn, (in_profile, prefixed) in enumerate([(True, True), (False, True), (True, False)]):
        values = {name: tried[turn % len(tried)] for name, tried in _VALUES.items()}
        for key, item in _accepted(folder, values, in_profile, () if prefixed else _UNPREFIXED):
            found[key] += [item] * (item not in found[key])
    return dict(found)


def plugin(name, folder):
    (entry,) = entry_points(group="hodor", name=name)
    module = entry.load()
    declared = list(getattr(module, "hodor_settings", list)())
    found = {"stores": sorted(module.hodor_stores())} | {f"hodor_{setting.name}": [] for setting in declared}
    values = {setting.name: f"dummy-{setting.name}" for setting in declared}
    for in_profile in (True, False) if declared else ():
        # The store stays DuckDB's, so nothing connects to these.
        for key, item in _accepted(folder, values, in_profile):
            found[key].append(item)
    return found


def configs(folder):
    tried = [(key, value) for key, values in _CONFIGS.items() for value in values]
    wrong = [("no_such_key", 1), ("pre_clone", "no_such_value")]
    models = {f"m{number:02}": pair for number, pair in enumerate(tried + wrong)}
    project = Project(folder)
    project.write(
        {
            f"models/{name}.sql": f"{{{{ config(state={dict([pair])}) }}}} select 1"
            for name, pair in models.items()
        }
    )
    done = project.hodor("plan")
    assert done.exit_code == 0, done.output
    refused = [pair for name, pair in models.items() if f"model.shop.{name}: state" in done.output]
    assert all(pair in refused for pair in wrong), f"a refusal would go unseen:\n{done.output}"
    return {
        f"state.{key}": [json.dumps(value).strip('"') for value in values if (key, value) not in refused]
        for key, values in _CONFIGS.items()
    }


def _accepted(folder, values, in_profile, unprefixed=()):
    spelled = {name: name if name in unprefixed else f"hodor_{name}" for name in values}
    if in_profile:
        shown = _doctor(folder, {spelled[name]: value for name, value in values.items()}, {})
    else:
        spelled = {name: key.upper() for name, key in spelled.items()}
        shown = _doctor(folder, {}, {spelled[name]: str(value) for name, value in values.items()})
    for name, value in values.items():
        setting = shown.get(f"hodor_{name}", {})
        if setting.get("origin") == ("profiles.yml" if in_profile else spelled[name]):
            yield f"hodor_{name}", f"{spelled[name]}={value} gives {setting['value']}"


def _doctor(folder, keys, variables):
    targets = DUCKDB_TARGETS | {"prod": DUCKDB_TARGETS["prod"] | keys}
    return Project(folder, targets, env={"HODOR_MODE": None} | variables).json("doctor")["settings"]
