"""The one place where every statement of a run passes, and the renders that deferral may shape.

A template renders with deferral until it comes to a statement that cannot be shown to be safe. That one is
never sent. The template then renders again without deferral, and sends nothing a second time.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple

from dbt_common.exceptions import DbtRuntimeError

from hodor.dbt.dry import Originals, WouldQuery, dry, originals
from hodor.dbt.marks import Mark, follower
from hodor.dbt.patching import patched
from hodor.dbt.watching import (
    OFFLINE,
    READS_CATALOG,
    SENDS_SQL,
    holding,
    sql_of,
    unwatched,
    watched_by,
    within,
)
from hodor.engine.run import Run
from hodor.engine.write_guard import Origin, WriteGuard
from hodor.values import Relation

# What such a method of the adapter sends still passes the guard. Others also change dbt's cache, or
# write by other ways.
_ONLY_ASKS = ("get_", "list_", "is_", "has_", "can_", "compare_", "standardize_", "verify_")
# Each one replays the template from its start.
_MOST_REHEARSALS = 50


class Unsafe(BaseException):
    """Leaves a render. Not an Exception, so that nothing in dbt or a macro can swallow it."""


class Template(NamedTuple):
    own: Relation | None
    """The relation of its node."""
    render: Callable[[], str]
    rehearse: Callable[[], str]
    """Renders it on copies."""
    is_own_query: bool = False
    is_view: bool = False
    gives_sql: bool = True


class Render:
    """One render of a template, with deferral."""

    def __init__(
        self, template: Template, run: Run, guard: WriteGuard, admits: Callable[[Mark], bool]
    ) -> None:
        self._template, self._run, self._guard, self._admits = template, run, guard, admits
        self.followed: dict[str, Mark] = {}
        self._answers: list[tuple[str, Any]] = []
        self._originals = Originals()
        self._plain: list[str] = []
        self._rehearsals, self._rehearsed_after = 0, -1

    def with_deferral(self) -> str:
        """Raises Unsafe."""
        with (
            holding(_current, self),
            holding(follower, self._follow),
            holding(originals, self._originals),
            watched_by(self._watch),
        ):
            text = self._template.render()
            if self._template.gives_sql:
                self.check(text, is_result=True)
        return text

    def without_deferral(self) -> str:
        self._originals.restore()
        answers = [(self._guard.identity(sql), answer) for sql, answer in self._answers]

        def send(method: Any, sql: str, *args: Any, **kwargs: Any) -> Any:
            for index, (identity, _) in enumerate(answers):
                if identity == self._guard.identity(sql):
                    return answers.pop(index)[1]
            return method(*args, **kwargs)

        with holding(_is_plain, True), _sending_by(send):
            return self._template.render()

    def check(self, text: str, *, is_result: bool = False) -> None:
        """`is_result`: the template renders to this, rather than sending it."""
        if not self.followed:
            return
        template = self._template
        origin = Origin(template.own, self._plain_sql)
        if is_result:
            origin = origin._replace(is_own_query=template.is_own_query, is_view=template.is_view)
        with _paused():
            objection = partial(self._guard.objection, text, origin)
            why = self._run.guard("check a statement", objection, "a statement could not be checked")
        if why:
            raise Unsafe(why)

    def _follow(self, mark: Mark) -> bool:
        with _paused(), unwatched():
            admitted = self._run.guard("defer a ref", lambda: self._admits(mark), False)
        if admitted:
            self.followed[mark.node.unique_id] = mark
        return admitted

    def _watch(self, name: str, method: Any) -> Any:
        def send(*args: Any, **kwargs: Any) -> Any:
            answer = method(*args, **kwargs)
            self._answers.append((sql_of(args, kwargs), answer))
            return answer

        def change(*args: Any, **kwargs: Any) -> Any:
            if self.followed:
                raise Unsafe(f"it calls adapter.{name}")
            return method(*args, **kwargs)

        if name in SENDS_SQL:
            return send
        if name in READS_CATALOG:
            return within(_paused, within(unwatched, method))
        return method if name in OFFLINE or name.startswith(_ONLY_ASKS) or not callable(method) else change

    def _plain_sql(self) -> list[str]:
        """What the template sends without deferral, up to the first statement whose answer is not known."""
        if self._rehearsed_after == len(self._answers) or self._rehearsals == _MOST_REHEARSALS:
            return self._plain
        self._rehearsals, self._rehearsed_after = self._rehearsals + 1, len(self._answers)
        self._plain, answers = [], list(self._answers)

        def send(method: Any, sql: str, *args: Any, **kwargs: Any) -> Any:
            self._plain.append(sql)
            for index, (sent, _) in enumerate(answers):
                # The answer to a query that deferral changed could hold the base's names.
                if sent == sql or self._is_same_write(sent, sql):
                    return answers.pop(index)[1]
            raise WouldQuery

        with suppress(WouldQuery, Exception), dry(), holding(_is_plain, True), _sending_by(send):
            self._plain.append(self._template.rehearse())
        return self._plain

    def _is_same_write(self, sent: str, sql: str) -> bool:
        return "returning" not in sent.lower() and self._guard.identity(sent) == self._guard.identity(sql)


_current: ContextVar[Render | None] = ContextVar("hodor_render", default=None)
_is_plain: ContextVar[bool] = ContextVar("hodor_is_plain", default=False)


def is_rendering() -> bool:
    """Inside a template, which answers for those that it renders."""
    return _current.get() is not None or _is_plain.get()


def guarded(adapter: Any, run: Run, refusal: Callable[[str], str]) -> AbstractContextManager[None]:
    def wrap(add_query: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            sql = sql_of(args, kwargs)
            if render := _current.get():
                render.check(sql)
            if why := run.guard("check a statement", partial(refusal, sql), ""):
                raise DbtRuntimeError(
                    f"dbt-hodor did not send a statement that {why}. Build the missing parents here first."
                )
            return add_query(*args, **kwargs)

        return call

    return patched(adapter.connections, "add_query", wrap)


@contextmanager
def _paused() -> Iterator[None]:
    with holding(_current, None), holding(follower, None):
        yield


def _sending_by(send: Callable[..., Any]) -> AbstractContextManager[None]:
    """`send` gets the adapter's method, the SQL, and the method's arguments."""

    def watch(name: str, method: Any) -> Any:
        def call(*args: Any, **kwargs: Any) -> Any:
            return send(method, sql_of(args, kwargs), *args, **kwargs)

        return call if name in SENDS_SQL else method

    return watched_by(watch)
