"""One statement for many things, without letting a bad one spoil the others."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from hodor.api.protocols import BusyError

K = TypeVar("K")
V = TypeVar("V")


def read_batch(
    keys: Sequence[K],
    read: Callable[[Sequence[K]], Mapping[K, V]],
    *,
    blame: Callable[[Exception, Sequence[K]], K | None] = lambda error, batch: None,
    most_failures: int | None = None,
) -> dict[K, V | Exception]:
    """Call `read` on all keys, and on each half of a batch that fails. A key that fails alone gets its error.

    `blame` hears of each failure. It may return the key at fault, to save the halving, or raise, to stop.
    After `most_failures`, every key that is still unread gets the last error.
    `TimeoutError` and `BusyError` are passed on, since hodor answers them by asking again.
    """
    found: dict[K, V | Exception] = {}
    waiting, failures = [keys] if keys else [], 0
    while waiting:
        batch = waiting.pop()
        try:
            found.update(read(batch))
        except (TimeoutError, BusyError):
            raise
        except Exception as error:
            culprit, half = blame(error, batch), len(batch) // 2
            if culprit is None and half:
                waiting += [batch[half:], batch[:half]]
            else:
                culprit = batch[0] if culprit is None else culprit
                found[culprit] = error
                waiting += filter(None, [[key for key in batch if key != culprit]])
            if (failures := failures + 1) == most_failures:
                return found | {key: error for unread in waiting for key in unread}
    return found
