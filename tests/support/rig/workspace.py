"""The rig's state, and the server's side of each control. `client.Rig` says what they do."""

import re
import shutil
import threading
import time
from dataclasses import replace
from functools import cached_property

from tests.support.rig.compute import Compute
from tests.support.rig.identity import POSTGRES_TOKEN
from tests.support.rig.syntax import Session, SqlError

_STATEMENT_LIMIT_BYTES = 16 * 2**20


class Workspace:
    def __init__(self, root):
        self.compute = Compute(self._end)
        self._root = root
        self._lock = threading.RLock()  # One Sail session holds the catalog, so statements take turns.
        self._statements = []
        self._faults = {}
        self._latency = 0
        self._delays = {}
        self._expiry_trigger = None
        self._postgres_token = POSTGRES_TOKEN
        self._tokens_issued = 0

    @cached_property
    def _engine(self):
        from tests.support.rig.engine import Engine

        return Engine(self._root)

    def receive(self, session, statement):
        """Log a statement, and say for how many seconds it runs before it has any effect."""
        with self._lock:
            self._statements.append(statement)
            if self._expiry_trigger and re.search(self._expiry_trigger, statement, re.I | re.S):
                self._expiry_trigger = None
                self.compute.close_all(spare=lambda other: other is session or self.compute.running(other))
        delays = self._delays.items()
        return sum(seconds * len(re.findall(pattern, statement, re.I | re.S)) for pattern, seconds in delays)

    def execute(self, session, statement):
        time.sleep(self._latency)
        with self._lock:
            if len(statement.encode()) > _STATEMENT_LIMIT_BYTES:
                raise SqlError("Query text size exceeds the limit.")
            for pattern, message in self._faults.items():
                if re.search(pattern, statement, re.I | re.S):
                    raise SqlError(message)
            return self._engine.execute(session, statement)

    def _end(self, session):
        with self._lock:
            for name in session.temporary_views:
                self._engine.run(f"drop view if exists {name}")

    def issue_postgres_token(self):
        with self._lock:
            self._tokens_issued += 1
            return self._postgres_token

    def sql(self, statement):
        with self._lock:
            table = self._engine.execute(Session(), statement)
        return list(zip(*(column.to_pylist() for column in table.columns), strict=True))

    def take_statements(self):
        with self._lock:
            taken, self._statements = self._statements, []
        return taken

    def set_latency(self, seconds):
        self._latency = seconds

    def delay(self, pattern, seconds):
        self._delays = self._delays | {pattern: seconds} if pattern else {}

    def running(self):
        return [operation.statement for operation in self.compute.running()]

    def stop_warehouse(self, start_takes):
        self.compute.stop(start_takes)

    def set_idle_limit(self, seconds):
        self.compute.idle_limit = seconds

    def expire_sessions(self, at):
        self._expiry_trigger = at
        if at is None:
            self.compute.close_all(spare=self.compute.running)

    def reset(self):
        self._faults, self._delays, self._latency, self._expiry_trigger = {}, {}, 0, None
        self.compute.idle_limit = None
        self.compute.start()

    def fail(self, pattern, message):
        self._faults = self._faults | {pattern: message} if pattern else {}

    def commit(self, table, operation, metrics, parameters, empties, times):
        with self._lock:
            log = self._engine.log(table)
            for _ in range(times):
                log.commit(operation, parameters, metrics, log.removals() if empties else ())

    def relabel(self, table, table_type, data_source_format):
        with self._lock:
            entry = self._engine.find(table)
            entry.table_type, entry.format = table_type, data_source_format

    def copy(self, table, names):
        with self._lock:
            original = self._engine.find(table)
            for name in names:
                key = self._engine.key(name)
                path = shutil.copytree(original.path, self._engine.new_path(key))
                self._engine.register(key, replace(original, path=path, tags={}))

    def location(self, table):
        with self._lock:
            return str(self._engine.find(table).path)

    def set_postgres_token(self, token):
        self._postgres_token = token

    def postgres_tokens_issued(self):
        return self._tokens_issued
