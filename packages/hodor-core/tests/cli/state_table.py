"""A state table in SQLite, filled by hand, under the real commands."""

import itertools
import json
import sqlite3
import time

from click.testing import CliRunner

from hodor import Record, Relation, Scope, SqlStore
from hodor.cli import main
from hodor.model.notes import Notes
from hodor.state.codec import notes_columns

SCOPE = Scope("shop", "prod")
HOUR_MS = 3_600_000
_REUSES = ("no_new_data", "view_unchanged", "within_lag_tolerance", "waiting_for_all_upstreams")


def model(name):
    return name if "." in name else f"model.shop.{name}"


class StateTable(SqlStore):
    location = table = "state"

    def __init__(self):
        self.db = sqlite3.connect(":memory:")
        self.db.execute(f"create table state ({self.COLUMNS})")
        self.answers = []
        """How many rows each query returned."""
        self._ids = itertools.count()

    def run(self, sql, parameters):
        rows = self.db.execute(sql, parameters).fetchall()
        self.answers.append(len(rows))
        return rows

    def close(self):
        pass

    def start(self, invocation_id, hours_ago=1, mode="on"):
        self._run = invocation_id, mode
        self.now_ms = int(time.time() * 1000 - hours_ago * HOUR_MS)

    def add(self, name, reason, *, parents=(), read=None, changed=None, kind="table", columns=None, **notes):
        """`changed` maps each blamed input to the node behind it, if there is one."""
        (invocation_id, mode), relation = self._run, Relation("wh", "main", name.split(".")[-1])
        decision = "reuse" if reason in _REUSES else "build"
        action = "clone" if reason == "cloned" else decision if mode == "on" else "build"
        owners = {input_: model(owner) for input_, owner in (changed or {}).items() if owner}
        details = Notes(
            kind,
            relation,
            parents=tuple(map(model, parents)),
            blame=tuple(changed or ()),
            owners=owners,
            **notes,
        )
        self.now_ms += 1
        record = Record(
            str(next(self._ids)),
            invocation_id,
            self.now_ms,
            *SCOPE,
            node_key=str(relation),
            unique_id=model(name),
            resource_type="model",
            mode=mode,
            decision=decision,
            reason=reason,
            action=action,
            status="reused" if action == "reuse" else "success",
            code_hash="6c1f02aa77",
            config_hash="e56f2a8377",
            built_at_ms=None if action == "reuse" else self.now_ms,
            upstreams=json.dumps(read or {}),
        )
        record = record._replace(**notes_columns(details) | (columns or {}))
        self.db.execute(f"insert into state values ({', '.join('?' * len(record))})", record)

    def command(self, *arguments):
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    def text(self, *arguments):
        done = self.command(*arguments)
        assert done.exit_code == 0, done.output
        return done.output

    def json(self, *arguments):
        return json.loads(self.text(*arguments, "--json"))
