"""Plays runs in both worlds, and checks the contract after each."""

import random
from collections import Counter

from dbt.contracts.graph.manifest import Manifest

from tests.histories.project import Project
from tests.histories.worlds import SCHEMAS, Worlds

_SUCCEEDED = ("success", "pass", "warn", "fail")


class WrongResult(AssertionError):
    """hodor left something other than plain dbt did."""


class NeedlessBuild(AssertionError):
    """A second run built what the first had just built."""


class History:
    def __init__(self, root, seed, decisions=None):
        self.random = random.Random(seed)
        self.worlds = Worlds(root)
        self.project = Project()
        self.decisions = Counter() if decisions is None else decisions
        """By run (compared with plain dbt, or repeated), action and reason."""
        self.log = [f"seed {seed}"]
        self.after_next_run = []
        self.recorded_in_prod = {}
        """The nodes to which hodor can defer."""

    def sql(self, statements):
        accepted = self.worlds.sql(statements)
        self.log.append(statements + ("" if accepted else "  -- refused"))

    def put(self, node, **changes):
        self.project.put(node, **changes)
        self.log.append(f"{node.name}: {changes}" if changes else f"new {node}")

    def run(self, target, command="build", *flags, mode="on", defer="auto"):
        """`defer` is `auto`, `no`, `state` or `favor state`."""
        worlds = self.worlds
        worlds.write(self.project.files())
        ours, theirs = self._defer_flags(target, mode, defer)
        self.log.append(f"HODOR_MODE={mode} dbt {' '.join([command, *flags, *ours])} -t {target}")
        before = worlds.contents("hodor")
        run = worlds.dbt("hodor", mode, target, [command, *flags, *ours])
        self.log.append("    " + " ".join(f"{n}={r.status}/{r.reason}" for n, r in run.results.items()))
        plain = worlds.dbt("plain", "off", target, [command, *flags, *theirs])
        after = worlds.contents("hodor")
        self._count("compared" if mode == "on" else mode, run)
        self._compare(run, after, plain, worlds.contents("plain"))
        if target == "prod" and mode != "off":
            built = [r.node for r in run.results.values() if r.status == "success" and r.action != "reuse"]
            self.recorded_in_prod |= {node.unique_id: node for node in built}
        if mode != "off" and "--empty" not in flags:
            again = [command, *(flag for flag in flags if flag != "--full-refresh"), *ours]
            self._repeat(target, again, run, before, after, refreshed="--full-refresh" in flags)
        while self.after_next_run:
            self.after_next_run.pop()()

    def _defer_flags(self, target, mode, defer):
        """For hodor's side, and for plain dbt's."""
        if target == "prod":
            return [], []
        if defer == "no" or (defer == "auto" and mode != "on"):
            return ["--no-defer"], []
        Manifest(nodes=dict(self.recorded_in_prod)).write(str(self.worlds.root / "state/manifest.json"))
        flags = ["--defer", "--state", "state", *["--favor-state"] * (defer == "favor state")]
        return [] if defer == "auto" else flags, flags

    def _compare(self, run, contents, plain, plain_contents):
        ours = {name: found.comparable for name, found in contents.items()} | run.outcome[1]
        theirs = {name: found.comparable for name, found in plain_contents.items()} | plain.outcome[1]
        ours["exit code"], theirs["exit code"] = run.exit_code, plain.exit_code
        differences = [
            f"{name}\n    hodor: {ours.get(name)}\n    plain: {theirs.get(name)}"
            for name in ours | theirs
            if ours.get(name) != theirs.get(name)
        ]
        if differences:
            errors = [
                r.message for side in (run, plain) for r in side.results.values() if r.status == "error"
            ]
            raise WrongResult(self._story(*differences, *errors))
        assert not run.warnings, self._story(*run.warnings)

    def _repeat(self, target, arguments, first, before, after, *, refreshed):
        with self.worlds.undone():
            second = self.worlds.dbt("hodor", "on", target, arguments)
            finally_ = self.worlds.contents("hodor")
        self._count("repeated", second)
        assert not second.warnings, self._story(*second.warnings)
        tables = [key for key, found in finally_.items() if found.kind == "table"]
        moved = {name for schema, name in tables if finally_[schema, name] != after.get((schema, name))}
        clock_bound = self.project.clock_bound()

        def may_build(name):
            node, key = self.project.nodes[name], (SCHEMAS[target], name)
            if first.results[name].status not in _SUCCEEDED or name in clock_bound:
                return True
            if node.kind == "incremental":
                was_full = refreshed or key not in before or before[key].kind != "table"
                if was_full or (not node.is_evidently_idempotent and before[key] != after[key]):
                    return True
            return node.kind != "view" and not moved.isdisjoint(self.project.ancestors(name))

        needless = [
            f"{name} is built again: {result.reason}"
            for name, result in second.results.items()
            if result.action in ("build", "clone") and not may_build(name)
        ]
        if needless:
            raise NeedlessBuild(self._story(*needless))

    def _count(self, kind, run):
        self.decisions.update((kind, r.action, r.reason) for r in run.results.values() if r.action)

    def _story(self, *findings):
        return "\n".join([*self.log, "", *findings])
