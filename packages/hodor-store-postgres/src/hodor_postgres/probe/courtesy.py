"""Ending a long statement as soon as another session queues behind its locks."""

from __future__ import annotations

import contextvars
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hodor import Warehouse

GAVE_WAY = "hodor gives way"
TO_DBT = f"{GAVE_WAY} to dbt"
_LOOK_SECONDS = 0.4
_ELAPSED = "date_part('epoch', clock_timestamp() - statement_timestamp())"

SETTINGS = {"hodor.next_look": str(_LOOK_SECONDS), "client_min_messages": "notice"}
"""What `until_in_the_way` needs."""


def until_in_the_way(share: float = 0.25) -> str:
    """A condition on the rows of a table called `t`. It is true, or raises an error that quotes `GAVE_WAY`.

    Only a `share` of the rows read the clock, which costs more than a row's header does.
    """
    # The statement looks for itself, since there may be no second connection to watch it from.
    # The subquery names `t` and calls its function in a select list, or Postgres would keep its first answer.
    # An empty text search sends a notice, and a server that cannot deliver one ends the statement: so that
    # happens even where there is no `client_connection_check_interval`.
    return f"""case
    when random() > {share} or {_ELAPSED} < current_setting('hodor.next_look')::float8 then true
    else (
        select case when count(*) = 0 then '0' when bool_and(current_setting('application_name') = (
            select application_name from pg_stat_get_activity((lock).pid)
        )) then '{TO_DBT}' else '{GAVE_WAY}' end::int = numnode(plainto_tsquery(
            'simple', left(set_config('hodor.next_look', ({_ELAPSED} + {_LOOK_SECONDS})::text, true), 0)))
        from (select pg_lock_status() as lock where t.tableoid is not null) as locks
        where case when not (lock).granted then pg_backend_pid() = any(pg_blocking_pids((lock).pid)) end
    ) end"""


@contextmanager
def watched(warehouse: Warehouse) -> Iterator[str]:
    """For SQL that is not ours to add to. Start it with the comment that this gives."""
    comment, ended = f"/* hodor {uuid.uuid4().hex} */", threading.Event()
    # As the login, which may cancel its own statements whatever role they have set.
    cancel_if_in_the_way = f"""
        set local role none;
        select pg_cancel_backend(a.pid) from pg_stat_activity a
        where a.state = 'active' and starts_with(a.query, '{comment}')
        and a.pid in (select unnest(pg_blocking_pids(pid)) from pg_locks where not granted)"""

    def watch() -> None:
        while not ended.wait(_LOOK_SECONDS):
            with suppress(Exception):
                warehouse.query(cancel_if_in_the_way)

    threading.Thread(target=contextvars.copy_context().run, args=[watch], daemon=True).start()
    try:
        yield comment
    finally:
        ended.set()
