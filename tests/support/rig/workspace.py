"""The rig's state, and the server's side of each control. `client.Rig` says what they do."""

import re
import shutil
import threading
import time
from dataclasses import replace
from functools import cached_property

from tests.support.rig.identity import POSTGRES_TOKEN
from tests.support.rig.syntax import Session, SqlError

_STATEMENT_LIMIT_BYTES = 16 * 2**20


class Workspace:
    def __init__(self, root):
        self.sessions = {}
        self._root = root
        self._lock = threading.RLock()  # One Sail session holds the catalog, so statements take turns.
        self._statements = []
        self._faults = {}
        self._latency = 0
        self._postgres_token = POSTGRES_TOKEN
        self._tokens_issued = 0

    @cached_property
    def _engine(self):
        from tests.support.rig.engine import Engine

        return Engine(self._root)

    def execute(self, session, statement):
        time.sleep(self._latency)
        with self._lock:
            self._statements.append(statement)
            if len(statement.encode()) > _STATEMENT_LIMIT_BYTES:
                raise SqlError("Query text size exceeds the limit.")
            for pattern, message in self._faults.items():
                if re.search(pattern, statement, re.I | re.S):
                    raise SqlError(message)
            return self._engine.execute(session, statement)

    def end(self, session):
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
                self._engine.register(key, replace(original, path=path))

    def location(self, table):
        with self._lock:
            return str(self._engine.find(table).path)

    def set_postgres_token(self, token):
        self._postgres_token = token

    def postgres_tokens_issued(self):
        return self._tokens_issued
