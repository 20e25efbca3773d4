"""State that a release wrote, with what that release made of it. See ../README.md."""

import json
import re
import time
from pathlib import Path

import yaml

from hodor import Scope
from tests.promises.state.pinned import PinnedProject

QUESTIONS = ("explain", "explain -t ci", "explain --runs", "report")
_TIME = re.compile(r'(_ms\\?": ?)(\d+)')
_PROSE = ("cause", "fix")


class StoredState:
    """Its times are moved, so that its last run has only just ended: no lag or lookback has run out."""

    def __init__(self, folder):
        self.folder, self.name = folder, folder.name

    def text(self, name):
        return (self.folder / name).read_text()

    @property
    def story(self):
        return yaml.safe_load(self.text("project.yml"))

    def load(self):
        lines = self.text("records.jsonl").splitlines()
        shift = int(time.time() * 1000) - max(json.loads(line)["recorded_at_ms"] for line in lines)

        def moved(text):
            return json.loads(_TIME.sub(lambda found: f"{found[1]}{int(found[2]) + shift}", text))

        self.rows, self.answers = list(map(moved, lines)), moved(self.text("answers.json"))
        return self

    def insert(self, table, quote=lambda text: text.replace("'", "''")):
        def literal(value):
            return f"'{quote(value)}'" if isinstance(value, str) else json.dumps(value)

        values = ", ".join(f"({', '.join(map(literal, row.values()))})" for row in self.rows)
        return f"insert into {table} ({', '.join(self.rows[0])}) values {values}"

    def project(self, root, **env):
        """The project and its warehouse, as they were left."""
        project = PinnedProject(root, self.text("requirements.txt").split(), env)
        project.write(self.story["files"])
        project.execute(self.text("warehouse.sql"))
        return project

    def assert_opens_whole(self, store):
        for target in {row["target_name"] for row in self.rows}:
            scope, rows = Scope("shop", target), [row for row in self.rows if row["target_name"] == target]
            assert _by_id(record._asdict() for record in store.history(scope)) == _by_id(rows)
            builds = {row["node_key"]: row for row in rows if row["built_at_ms"]}
            assert _by_id(record._asdict() for record in store.latest(scope, 0)) == _by_id(builds.values())

    def assert_answers(self, project, questions=QUESTIONS):
        for question in questions:
            expected = self.answers[question]
            assert _cut_to(expected, without_prose(project.json(question))) == expected, question

    def assert_next_runs(self, project):
        """A later release may build less, but no more."""
        for command, decisions in project.builds(self.story["next"]).items():
            spared = {
                node: text for node, text in self.answers["next"][command].items() if "build:" not in text
            }
            assert {node: decisions.get(node) for node in spared} == spared, command


FORMATS = [StoredState(path.parent) for path in sorted(Path(__file__).parent.glob("*/records.jsonl"))]
assert FORMATS, "pytest would skip the tests of stored state"


def without_prose(value):
    if isinstance(value, list):
        return list(map(without_prose, value))
    if not isinstance(value, dict):
        return value
    kept = {key: without_prose(item) for key, item in value.items() if key not in _PROSE}
    # Stores may differ in the order of records that share a millisecond.
    return kept | ({"nodes": sorted(kept["nodes"], key=lambda n: n["unique_id"])} if "nodes" in kept else {})


def _cut_to(expected, value):
    """Later releases may add keys."""
    if isinstance(expected, dict) and isinstance(value, dict):
        return {key: _cut_to(expected[key], item) for key, item in value.items() if key in expected}
    if isinstance(expected, list) and isinstance(value, list) and len(expected) == len(value):
        return list(map(_cut_to, expected, value))
    return value


def _by_id(rows):
    return sorted(rows, key=lambda row: row["record_id"])
