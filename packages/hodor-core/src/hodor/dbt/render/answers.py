"""What the warehouse told a template, so that a second render of it need not ask again."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from hodor.dbt.render.watching import SENDS_SQL, sql_of, watched_by

# The parts of a time, and of a hash made from one.
_VARIES = re.compile(r"[0-9a-f]{8,}|\d{2,}")


class Answer(NamedTuple):
    method: str
    question: str
    value: Any
    before_deferral: bool
    """The template had been given no deferred name yet, so by itself it comes to the same call again."""


def question(method: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
    return sql_of(args, kwargs) if method in SENDS_SQL else repr((args, kwargs))


def replaying(
    answers: list[Answer],
    is_same_sql: Callable[[str, str], bool],
    was_alone: Callable[[], bool],
    on_sql: Callable[[str], None] = lambda sql: None,
) -> AbstractContextManager[None]:
    """Each answer is given once. Any other call goes on to the adapter, or to the watchers before this.

    `was_alone`: no other thread has changed a shared value, which could send the template another way.
    """
    unused = list(answers)

    def fits(answer: Answer, name: str, asked: str) -> bool:
        if answer.method != name:
            return False
        if answer.question == asked:
            return True
        if answer.before_deferral and (
            was_alone() or _VARIES.sub("", answer.question) == _VARIES.sub("", asked)
        ):
            return True
        return name in SENDS_SQL and is_same_sql(answer.question, asked)

    def watch(name: str, method: Any) -> Any:
        def call(*args: Any, **kwargs: Any) -> Any:
            asked = question(name, args, kwargs)
            if name in SENDS_SQL:
                on_sql(asked)
            index = next((i for i, answer in enumerate(unused) if fits(answer, name, asked)), None)
            return method(*args, **kwargs) if index is None else unused.pop(index).value

        return call if name in SENDS_SQL or any(a.method == name for a in unused) else method

    return watched_by(watch)
