"""Sharing a server's limit on connections with dbt, which always comes first.

Nothing is rationed until the server refuses someone. From then on hodor's threads take turns on one
connection, and give that back too whenever dbt is refused. Nobody waits out a long turn, as it may be a
read that no node needs yet: the next thread tries for another connection, and failing that cuts it short.
"""

from __future__ import annotations

import contextvars
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from hodor.api.protocols import BusyError
from hodor.dbt.compat import adapter_of
from hodor.dbt.connect.cancelling import cancel, hang_up
from hodor.dbt.connect.stopwatch import Stopwatch

T = TypeVar("T")
CONNECTION_NAME = "hodor"
_REFUSAL = re.compile(
    r"too many (connections|clients)|connection (slots|limit)|max_\w+_conn|max clients", re.I
)
_RETRY_SECONDS = 0.05
_SECONDS_TO_FINISH = 0.3
_LONG_TURN_SECONDS = 1
# A server counts a connection until its process has ended, a moment after the client has closed it.
_SECONDS_TO_FREE_A_SLOT = 1.5
_SECONDS_TO_BELIEVE_FULL = 10
# A pooler in session mode refuses nobody. It keeps dbt waiting until hodor closes a connection.
_SECONDS_TO_KEEP = 0.5


@dataclass(eq=False)
class Turn:
    """One thread's use of a connection."""

    rationed: bool
    """False for a store's call, whose connection is its own affair, if it has one."""
    connection: Any = None
    cut_short: bool = False
    hung_up: bool = False
    began: float = field(default_factory=time.monotonic)
    thread: threading.Thread = field(default_factory=threading.current_thread)


def _holds_one(turn: Turn) -> bool:
    return turn.connection is not None and turn.connection.state == "open" and not turn.hung_up


class Sharing:
    def __init__(self, connections: Any, stopwatch: Stopwatch, timeout_seconds: float) -> None:
        self._connections, self._stopwatch, self._timeout = connections, stopwatch, timeout_seconds
        self.includes_store = adapter_of(connections).shares_connections
        # Never take dbt's lock under this one: dbt may be refused while it holds its own.
        self._changed = threading.Condition()
        self._turns: list[Turn] = []
        self._idle: list[Any] = []
        self._scarce = self._logged_in = False
        self._claims = 0
        self._used_lately: set[int] = set()
        self._is_sweeping = False
        self._storing: set[threading.Thread] = set()
        self._last_held = self._last_served = float("-inf")
        self._full = (0, float("-inf"))
        """How many connections dbt had when hodor last waited for one in vain, and when that was."""

    def take_turn(self, work: Callable[[Turn], T]) -> T:
        """Call `work`, and again while the server refuses it a connection that may soon be free."""
        dbt_had, when = self._full
        if time.monotonic() - when < _SECONDS_TO_BELIEVE_FULL and self._held_by_dbt() >= dbt_had:
            raise BusyError("the server has no connection to spare")
        return self._persist(work, rationed=True)

    def store_call(self, call: Callable[[], T]) -> T:
        """Records come before reads, which wait for a store that has been refused."""
        try:
            return self._persist(lambda turn: call(), rationed=False)
        finally:
            with self._changed:
                self._storing.discard(threading.current_thread())
                self._changed.notify_all()

    def use(self, turn: Turn, find: Callable[[], Any]) -> Any:
        """The thread's connection, which no other thread will close until the turn ends."""
        with self._changed:
            self._idle = [known for known in self._idle if known is not turn.connection]
        connection = turn.connection = find()
        with self._changed:
            if self._scarce and connection.state != "open" and self._spare():
                spare = self._idle.pop()
                connection.handle, connection.state = spare.handle, spare.state
                spare.state, spare.handle = type(spare.state)("closed"), None
        return connection

    def connect(self, connect: Callable[[], T]) -> T:
        """Stands in for the adapter's own attempt, beneath its retries."""
        began = time.monotonic()
        try:
            handle = connect()
        except Exception as error:
            if not self._is_refusal(error, began):
                raise
            if any(turn.thread == threading.current_thread() for turn in self._turns):
                # Of a type that the adapter does not retry.
                raise BusyError(f"too many connections: {error}") from None
            return self._give_way(connect, error)
        self._logged_in = True
        return handle

    def running(self) -> list[Turn]:
        with self._changed:
            return [turn for turn in self._turns if turn.connection is not None]

    def close_idle(self, keep: int = 0) -> None:
        with self._changed:
            while len(self._spare()) > keep:
                with suppress(Exception):
                    self._connections.close(self._idle.pop(0))
                self._last_held = time.monotonic()

    def forget(self, connection: Any) -> None:
        """Its thread is about to close it."""
        with self._changed:
            self._idle = [known for known in self._idle if known is not connection]
            self._last_held = time.monotonic()

    def close(self, connection: Any) -> None:
        self.forget(connection)
        with suppress(Exception):
            self._connections.close(connection)

    def _persist(self, work: Callable[[Turn], T], *, rationed: bool) -> T:
        refused_at, dbt_had = 0.0, 0
        while True:
            try:
                with self._turn(rationed) as turn:
                    return work(turn)
            except Exception as error:
                unconnected = turn.connection is None or turn.connection.state == "fail"
                may_repeat = unconnected if rationed else isinstance(error, BusyError)
                if not (may_repeat and _REFUSAL.search(str(error))):
                    raise
                # The store's server may be another than dbt's.
                if rationed or self.includes_store:
                    self._scarce = True
                    if not rationed:
                        with self._changed:
                            self._storing.add(threading.current_thread())
                    self.close_idle(keep=int(rationed))
                    self._cut_one_short(older_than=_LONG_TURN_SECONDS)
                now, dbt_had = time.monotonic(), max(dbt_had, self._held_by_dbt())
                refused_at = refused_at or now
                # While hodor's other threads are being served, this one's turn will come.
                waited = now - max(refused_at, self._last_served)
                hopeless = waited > _SECONDS_TO_FREE_A_SLOT and not self._will_have_one()
                if hopeless or (not rationed and now - refused_at > _SECONDS_TO_FREE_A_SLOT * 2):
                    if not rationed:
                        raise
                    self._full = (dbt_had, now)
                    raise BusyError("the server has no connection to spare") from error
            with self._stopwatch.paused():
                time.sleep(_RETRY_SECONDS)

    @contextmanager
    def _turn(self, rationed: bool) -> Iterator[Turn]:
        own = self._connections.get_if_exists()
        with self._changed:
            while self._claims or (rationed and self._scarce and self._is_taken()):
                with self._stopwatch.paused():
                    self._changed.wait(_SECONDS_TO_FINISH)
            turn = Turn(rationed, own if rationed else None)
            self._turns.append(turn)
            self._last_held = turn.began
        try:
            yield turn
        finally:
            with self._changed:
                self._turns.remove(turn)
                self._last_held = time.monotonic()
                if turn.connection is not None and turn.connection.state == "open":
                    self._last_served = self._last_held
                    self._idle = [*(c for c in self._idle if c is not turn.connection), turn.connection]
                    if self.includes_store:
                        self._keep_briefly(turn)
                if self._scarce:
                    self.close_idle(keep=0 if self._claims else 1)
                self._changed.notify_all()

    def _keep_briefly(self, turn: Turn) -> None:
        if time.monotonic() - turn.began > _SECONDS_TO_KEEP:
            self.close(turn.connection)
            return
        self._used_lately.add(id(turn.connection))
        if not self._is_sweeping:
            self._is_sweeping = True
            threading.Thread(target=contextvars.copy_context().run, args=[self._sweep], daemon=True).start()

    def _sweep(self) -> None:
        while True:
            time.sleep(_SECONDS_TO_KEEP)
            with self._changed:
                for connection in self._spare():
                    if id(connection) not in self._used_lately:
                        self.close(connection)
                self._used_lately.clear()
                if not self._spare():
                    self._is_sweeping = False
                    return

    def _give_way(self, connect: Callable[[], T], refusal: Exception) -> T:
        began = time.monotonic()
        with self._changed:
            self._scarce = True
            self._claims += 1
        try:
            while True:
                self.close_idle()
                with self._changed:
                    waited = time.monotonic() - began
                    # On Ctrl+C the refused thread holds dbt's lock, so turns can neither end nor connect.
                    if any(not turn.rationed or _holds_one(turn) for turn in self._live()):
                        self._last_held = time.monotonic()
                    # Then the refusal is not hodor's doing, and dbt's own retries take over.
                    if time.monotonic() - self._last_held > _SECONDS_TO_FREE_A_SLOT * 2:
                        raise refusal
                if waited > _SECONDS_TO_FINISH:
                    self._cut_one_short(by_force=waited > _SECONDS_TO_FREE_A_SLOT)
                time.sleep(_RETRY_SECONDS)
                attempted = time.monotonic()
                try:
                    return connect()
                except Exception as error:
                    if not self._is_refusal(error, attempted):
                        raise
        finally:
            with self._changed:
                self._claims -= 1
                self._changed.notify_all()

    def _cut_one_short(self, *, older_than: float = 0, by_force: bool = False) -> None:
        """The one that loses the least work by it."""
        with self._changed:
            holders = [turn for turn in self._turns if _holds_one(turn)]
            if holders and time.monotonic() - (turn := holders[-1]).began > older_than:
                turn.cut_short = True
                cancel(self._connections, turn.connection)
                if by_force:
                    turn.hung_up = True
                    hang_up(turn.connection)

    def _is_taken(self) -> bool:
        if self._storing - {threading.current_thread()}:
            return True
        return any(t.rationed and time.monotonic() - t.began < _LONG_TURN_SECONDS for t in self._turns)

    def _is_refusal(self, error: Exception, began: float) -> bool:
        if _REFUSAL.search(str(error)):
            return True
        # libpq gives no code for it, and the server's words may be in any language.
        prompt = time.monotonic() - began < 5
        return self._logged_in and prompt and type(error).__name__ == "OperationalError"

    def _live(self) -> list[Turn]:
        """Without the turns that hang, for which nobody should wait."""
        return [turn for turn in self._turns if time.monotonic() - turn.began < self._timeout]

    def _spare(self) -> list[Any]:
        # dbt keeps connections by thread id, so one of its threads may have taken over one of these.
        self._idle = [c for c in self._idle if c.name == CONNECTION_NAME and c.state == "open"]
        return self._idle

    def _will_have_one(self) -> bool:
        with self._changed:
            in_use = [turn.connection for turn in self._live() if turn.connection is not None]
            return bool(self._spare()) or any(connection.state == "open" for connection in in_use)

    def _held_by_dbt(self) -> int:
        known = list(self._connections.thread_connections.values())
        return sum(connection.state == "open" and connection.name != CONNECTION_NAME for connection in known)
