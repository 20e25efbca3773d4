"""From a history that went wrong to a small suite that goes wrong in the same place."""

import copy
import re
import time

import yaml

from tests.histories.history import CASE

_NODE = re.compile(rf"{CASE}_n\d+")
_ON_A_BUILT_RELATION = re.compile(rf"\b{CASE}_")


def shrunk(suite, still_fails, seconds):
    """Leaves out rounds, nodes and statements for as long as that helps and there is time."""
    deadline, before = time.monotonic() + seconds, None
    while suite != before:
        before = suite
        for listed, without in (
            (_rounds, _without_rounds),
            (_nodes, _without_nodes),
            (_writes, _without_writes),
        ):
            size = len(listed(suite))
            while size and time.monotonic() < deadline:
                size, start = (size + 1) // 2 if size > 1 else 0, 0
                while (chunk := listed(suite)[start : start + max(size, 1)]) and time.monotonic() < deadline:
                    smaller = without(copy.deepcopy(suite), chunk)
                    if smaller != suite and still_fails(smaller):
                        suite = smaller
                    else:
                        start += len(chunk)
                size *= size > 1
    return suite


def as_text(suite):
    """What a file in tests/suites holds."""
    steps = {int(number): step for number, step in suite["cases"][CASE].items()}
    return yaml.safe_dump(suite | {"cases": {CASE: steps}}, sort_keys=False, width=120)


def _steps(suite):
    return list(suite["cases"][CASE].values())


def _rounds(suite):
    return list(range(len(suite["rounds"]) - 1))


def _without_rounds(suite, chunk):
    """What came before a round that goes comes before the next one instead."""
    rounds, steps, present, waiting = [], [], set(), {"files": {}, "sql": []}
    for index, (round_, step) in enumerate(zip(suite["rounds"], _steps(suite), strict=True)):
        waiting["files"] |= step.get("files", {})
        waiting["sql"] += [s for s in step.get("sql", ()) if rounds or not _ON_A_BUILT_RELATION.search(s)]
        if index in chunk:
            continue
        files = {name: text for name, text in waiting["files"].items() if text is not None or name in present}
        present = {name for name in present | files.keys() if files.get(name, "") is not None}
        if not rounds:
            round_.pop("save_state", None)
            step.pop("state_sql", None)
        rounds.append(round_)
        steps.append({k: v for k, v in (step | {"files": files, "sql": waiting["sql"]}).items() if v})
        waiting = {"files": {}, "sql": []}
    return suite | {
        "rounds": rounds,
        "cases": {CASE: {str(n): step for n, step in enumerate(steps, start=1)}},
    }


def _nodes(suite):
    """Readers first, as the others cannot go without them."""
    names = {name for step in _steps(suite) for path in step.get("files", ()) for name in _NODE.findall(path)}
    return sorted(names, key=lambda name: -int(name.rpartition("n")[2]))


def _without_nodes(suite, chunk):
    for step in _steps(suite):
        for key in step.keys() & {"files", "sql"}:
            kept = [item for item in step[key] if set(_NODE.findall(item)).isdisjoint(chunk)]
            step[key] = {name: step[key][name] for name in kept} if key == "files" else kept
    return suite


def _writes(suite):
    """Statements, and the edits after the first round."""
    steps = list(enumerate(_steps(suite)))
    edits = [(n, "files", name) for n, step in steps[1:] for name in step.get("files", ())]
    return [*edits, *((n, "sql", text) for n, step in reversed(steps) for text in step.get("sql", ()))]


def _without_writes(suite, chunk):
    for number, key, item in chunk:
        found = _steps(suite)[number][key]
        found.pop(item) if key == "files" else found.remove(item)
    return suite
