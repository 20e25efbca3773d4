"""hodor's lines in dbt's log. Result lines keep dbt's event types and data; only their text changes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from dbt.events import types as events
from dbt_common.events.base_types import EventLevel
from dbt_common.events.format import format_fancy_output_line
from dbt_common.events.functions import fire_event
from dbt_common.events.types import Note
from dbt_common.exceptions import env_secrets, scrub_secrets
from dbt_common.ui import green, red, yellow

from hodor.dbt.patching import patched

_SECRET_KEY = re.compile(r"pass(word)?$|token|secret|private_key", re.IGNORECASE)
_SHORTEST_SECRET = 4
_TEST_STATUSES = {"pass": ("PASS", green), "warn": ("WARN {}", yellow), "fail": ("FAIL {}", red)}


class Remark(NamedTuple):
    """What to say on a node's result line."""

    note: str
    verb: str = ""
    """Replaces "OK created" when nothing was built."""
    description: str = ""


_remark: ContextVar[Remark | None] = ContextVar("hodor_remark", default=None)


def say(message: str) -> None:
    fire_event(Note(msg=f"dbt-hodor: {message}"), level=EventLevel.INFO)


def warn(message: str) -> None:
    note = Note(msg=f"dbt-hodor warning: {message}")
    try:
        fire_event(note, level=EventLevel.WARN)
    except Exception:
        # --warn-error raises on any warning, and hodor must never fail a run.
        fire_event(note, level=EventLevel.INFO)


def scrubber(profile: Mapping[str, Any], more: Iterable[str] = ()) -> Callable[[str], str]:
    """A function that masks the profile's passwords and tokens, and dbt's secret variables."""
    secrets = {*env_secrets(), *_secrets_in(profile), *more}
    longest_first = sorted((s for s in secrets if len(s) >= _SHORTEST_SECRET), key=len, reverse=True)
    return lambda text: str(scrub_secrets(text, longest_first))


def _secrets_in(value: object, key: str = "") -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _secrets_in(item, str(name))
    elif isinstance(value, list):
        for item in value:
            yield from _secrets_in(item, key)
    elif _SECRET_KEY.search(key) and value is not None:
        yield str(value)


@contextmanager
def remarking(remark: Remark | None) -> Iterator[None]:
    token = _remark.set(remark)
    try:
        yield
    finally:
        _remark.reset(token)


@contextmanager
def result_lines() -> Iterator[None]:
    with ExitStack() as stack:
        for event, line in (
            (events.LogModelResult, lambda e: (f"OK created {e.description}", e.status)),
            (events.LogSnapshotResult, lambda e: (f"OK snapshotted {e.description}", e.result_message)),
            (
                events.LogSeedResult,
                lambda e: (f"OK loaded seed file {e.schema}.{e.relation}", e.result_message),
            ),
        ):
            stack.enter_context(patched(event, "message", _build_line(line)))
        stack.enter_context(patched(events.LogTestResult, "message", _test_line))
        yield


def _build_line(stock: Callable[[Any], tuple[str, str]]) -> Callable[[Any], Any]:
    def wrap(original: Callable[[Any], str]) -> Callable[[Any], str]:
        def message(event: Any) -> str:
            remark = _remark.get()
            if remark is None:
                return original(event)
            text, status = stock(event)
            if remark.verb:
                text, status = f"{remark.verb} {remark.description}", remark.verb
            status = "OK" if status.startswith("OK") else status
            return _line(event, text, green(f"{status} ({remark.note})"), event.total)

        return message

    return wrap


def _test_line(original: Callable[[Any], str]) -> Callable[[Any], str]:
    def message(event: Any) -> str:
        remark = _remark.get()
        if remark is None or event.status not in _TEST_STATUSES:
            return original(event)
        form, colour = _TEST_STATUSES[event.status]
        status = form.format(event.num_failures)
        return _line(event, f"{status} {event.name}", colour(f"{status} ({remark.note})"), event.num_models)

    return message


def _line(event: Any, text: str, status: str, total: int) -> str:
    return str(format_fancy_output_line(text, status, event.index, total, event.execution_time))
