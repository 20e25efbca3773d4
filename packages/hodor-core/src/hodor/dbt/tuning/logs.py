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

from hodor.dbt.patching import intercepted

# Warnings and other processes write to the file uncounted, so this much is also kept in reserve.
_BYTES_BETWEEN_LOOKS = 65_536


def _dropped_before_formatting() -> AbstractContextManager[None]:
    """dbt formats and scrubs each debug event for the console too, which then drops it."""

    def write_line(original: Callable[[Any, Any], None], logger: Any, message: Any) -> None:
        destination, info = logger._python_logger, message.info
        dropped = info.level == "debug" and destination and not destination.isEnabledFor(logging.DEBUG)
        if not dropped or dbt_logger._is_print_event(message):
            original(logger, message)

    return intercepted(dbt_logger._Logger, "write_line", write_line)


def _secrets_remembered() -> AbstractContextManager[None]:
    """dbt decodes the whole environment for each line, to find the secrets. Do so when it has changed."""
    known: tuple[object, list[str]] = (None, [])

    def env_secrets(original: Callable[[], list[str]]) -> list[str]:
        nonlocal known
        (seen, secrets), encoded = known, getattr(os.environ, "_data", None)
        if encoded is None:
            return original()
        if encoded != seen:
            seen = encoded.copy()
            secrets = original()
            known = (seen, secrets)
        return secrets

    return intercepted(functions, "env_secrets", env_secrets)


@contextmanager
def _written_directly() -> Iterator[None]:
    """For each line, `logging` walks the stack and makes four system calls to see whether dbt.log is full."""
    logger = logging.getLogger("file_log")
    with ExitStack() as stack:
        match logger.handlers:
            case [RotatingFileHandler() as handler] if not logger.propagate:
                file = _LogFile(logger, handler)
                stack.enter_context(intercepted(logger, "debug", partial(file.write, logging.DEBUG)))
                stack.enter_context(intercepted(logger, "info", partial(file.write, logging.INFO)))
        yield


class _LogFile:
    """Writes and flushes lines that are sure to fit. The others go through `logging`, which rotates."""

    def __init__(self, logger: logging.Logger, handler: RotatingFileHandler) -> None:
        self._logger, self._handler = logger, handler
        self._room = 0

    def write(self, level: int, original: Callable[[str], None], line: str) -> None:
        if not (self._logger.isEnabledFor(level) and self._wrote(line)):
            original(line)

    def _wrote(self, line: str) -> bool:
        logger, handler = self._logger, self._handler
        if logger.handlers != [handler] or logger.filters or handler.filters:
            return False
        # At most 4 bytes a character.
        size = 4 * (len(line) + 1)
        handler.acquire()
        try:
            stream: Any = handler.stream
            if size >= self._room:
                free = handler.maxBytes - os.fstat(stream.fileno()).st_size - _BYTES_BETWEEN_LOOKS
                self._room = min(_BYTES_BETWEEN_LOOKS, free) if handler.maxBytes else _BYTES_BETWEEN_LOOKS
            if size >= self._room:
                self._room = 0
                return False
            self._room -= size
            stream.write(line + "\n")
            stream.flush()
        except Exception:
            return False
        finally:
            handler.release()
        return True


PATCHES = {
    "dropped log lines": _dropped_before_formatting,
    "list of secrets": _secrets_remembered,
    "log file": _written_directly,
}
