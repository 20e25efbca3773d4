"""Writing a log line."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from logging.handlers import RotatingFileHandler
from typing import Any

from dbt_common.events import functions
from dbt_common.events import logger as dbt_logger

from hodor.dbt.patching import patched
from hodor.dbt.tuning.patch import Patch

_BYTES_BETWEEN_LOOKS = 65_536


def _dropped_before_formatting() -> AbstractContextManager[None]:
    """dbt formats and scrubs each debug event for the console too, which then drops it."""

    def wrap(original: Callable[[Any, Any], None]) -> Callable[[Any, Any], None]:
        def write_line(logger: Any, message: Any) -> None:
            destination, info = logger._python_logger, message.info
            dropped = info.level == "debug" and destination and not destination.isEnabledFor(logging.DEBUG)
            if not dropped or dbt_logger._is_print_event(message):
                original(logger, message)

        return write_line

    return patched(dbt_logger._Logger, "write_line", wrap)


def _secrets_remembered() -> AbstractContextManager[None]:
    """dbt decodes the whole environment for each line, to find the secrets. Do so when it has changed."""

    def wrap(original: Callable[[], list[str]]) -> Callable[[], list[str]]:
        known: tuple[object, list[str]] = (None, [])

        def env_secrets() -> list[str]:
            nonlocal known
            (seen, secrets), encoded = known, getattr(os.environ, "_data", None)
            if encoded is None:
                return original()
            if encoded != seen:
                seen = encoded.copy()
                secrets = original()
                known = (seen, secrets)
            return secrets

        return env_secrets

    return patched(functions, "env_secrets", wrap)


@contextmanager
def _size_counted() -> Iterator[None]:
    """Python makes four system calls a line to see whether dbt.log is full. Far from full, count instead."""
    with ExitStack() as stack:
        for handler in logging.getLogger("file_log").handlers:
            if type(handler) is RotatingFileHandler:
                stack.enter_context(patched(handler, "shouldRollover", partial(_counting, handler)))
        yield


def _counting(handler: RotatingFileHandler, look: Callable[[Any], bool]) -> Callable[[Any], bool]:
    room = 0

    def should_roll_over(record: logging.LogRecord) -> bool:
        nonlocal room
        # At most 4 bytes a character. The handler's lock is held.
        size = 4 * (len(record.getMessage()) + 1)
        room -= size
        if room > 0:
            return False
        if look(record):
            return True
        if handler.stream is not None:
            room = min(
                _BYTES_BETWEEN_LOOKS, handler.maxBytes - os.fstat(handler.stream.fileno()).st_size - size
            )
        return False

    return should_roll_over


PATCHES = (
    Patch(
        "dropped log lines",
        _dropped_before_formatting,
        {
            "dbt_common.events.logger:_Logger.write_line": "1ce27e38",
            "dbt_common.events.logger:send_to_logger": "9b53be7b",
        },
    ),
    Patch(
        "list of secrets",
        _secrets_remembered,
        {
            "dbt_common.events.functions:env_secrets": "f12f1ba7",
            "dbt_common.events.functions:env_scrubber": "37d924d6",
        },
    ),
    Patch(
        "log file size",
        _size_counted,
        {"dbt_common.events.logger:_Logger._get_python_log_for_handler": "22a3e479"},
    ),
)
