"""The warehouse's life: starting, its sessions, and the statements that are still running in them."""

import threading
import time

from tests.support.rig.syntax import SqlError


class Operation:
    """A statement that outlasts its request, so the client has to poll for it."""

    def __init__(self, session, statement, seconds, run):
        self.session, self.statement = session, statement
        self.table = self.error = None
        self.cancelled, self.done = threading.Event(), threading.Event()
        threading.Thread(target=self._run, args=(seconds, run), daemon=True).start()

    def _run(self, seconds, run):
        try:
            if self.cancelled.wait(seconds):
                raise SqlError("Query was cancelled.")
            self.table = run()
        except Exception as error:
            self.error = error
        self.session.used_at = time.monotonic()
        self.done.set()


class Compute:
    def __init__(self, end_session):
        self.sessions, self.operations = {}, {}
        self.idle_limit = None
        self._end_session = end_session
        self._start_takes, self._ready_at = 0, 0

    def stop(self, start_takes):
        self.close_all()
        self._start_takes, self._ready_at = start_takes, None

    def start(self):
        self._ready_at = 0

    def is_up(self):
        """The first request starts a stopped warehouse."""
        if self._ready_at is None:
            self._ready_at = time.monotonic() + self._start_takes
        return time.monotonic() >= self._ready_at

    def use(self, handle):
        """The session, or None if it has ended."""
        session = self.sessions.get(handle)
        if session is None:
            return None
        idle = time.monotonic() - session.used_at
        if self.idle_limit is not None and idle > self.idle_limit and not self.running(session):
            self.close(handle)
            return None
        session.used_at = time.monotonic()
        return session

    def running(self, session=None):
        unfinished = [o for o in list(self.operations.values()) if not o.done.is_set()]
        return [o for o in unfinished if session is None or o.session is session]

    def close(self, handle):
        if session := self.sessions.pop(handle, None):
            for operation in self.running(session):
                operation.cancelled.set()
            self._end_session(session)

    def close_all(self, spare=None):
        for handle, session in list(self.sessions.items()):
            if not (spare and spare(session)):
                self.close(handle)
