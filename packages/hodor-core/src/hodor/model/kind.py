"""The kinds of node, each as a row of traits. The engine asks for a trait, never for a name."""

from __future__ import annotations

from typing import NamedTuple


class Kind(NamedTuple):
    name: str
    """dbt's name for the materialization."""
    holds_rows: bool = True
    """What a build leaves depends on its inputs' rows. Otherwise only their columns matter."""
    obeys_lag: bool = True
    clonable: bool = False
    """Another target's table from the same code and data can stand in for a build."""
    is_check: bool = False
    """A build leaves a result, which a reuse replays. Nothing reads it."""
    from_file: bool = False
    """Its code is a file of rows."""
    cumulative: bool = False
    """A build runs on the table that is there."""
    keeps_rows: bool = False
    """A build keeps rows of that table, so a new one can start from a clone."""
    keeps_history: bool = False
    """No full refresh drops those rows, and a second build adds none."""
    branches: bool = False
    """Its template asks whether its table exists, and a strategy says what becomes of the rows."""


OTHER = Kind("other")
_KINDS = {
    kind.name: kind
    for kind in (
        Kind("table", clonable=True),
        Kind("view", holds_rows=False),
        Kind("incremental", cumulative=True, keeps_rows=True, branches=True),
        Kind("snapshot", clonable=True, cumulative=True, keeps_rows=True, keeps_history=True),
        Kind("seed", clonable=True, from_file=True, cumulative=True),
        Kind("test", obeys_lag=False, is_check=True),
    )
}


def kind_named(name: str) -> Kind:
    """A node of a kind that has no row is described as unsupported."""
    return _KINDS.get(name, OTHER)
