"""What only a run shows of a build. The field names are stored, and every later release must read them."""

from __future__ import annotations

from collections.abc import Mapping

from hodor.model.frozen import Frozen
from hodor.model.query import Statement

RUN_HOOKS = "the run hooks"
WAITING_FOR_ALL = "require_fresh_data_from: all"
ONLY_ONCE = "once"


class Alert(Frozen, frozen=True):
    """A warning of dbt's that `--warn-error` can make an error."""

    name: str
    fields: Mapping[str, object]


class Finish(Frozen, frozen=True, omit_defaults=True):
    """The node's relation after the rest of the run had given it keys, indexes, comments or grants."""

    annotations: tuple[str, str, str]
    by: Mapping[str, str]
    """A hash of the code of each that did so: a run hook or another node, by its id."""
    expected: Mapping[str, str] = {}
    """The keys of the statements that the run hooks send in every run, each with a hash of its script."""


class Around(Frozen, frozen=True, omit_defaults=True):
    alerts: tuple[Alert, ...] | None = None
    """None if the release that built it kept none."""
    absent_columns: tuple[str, ...] = ()
    """Those that its properties describe and its relation lacks, of which dbt warns."""
    answers: Mapping[str, str] = {}
    """What overriding macros read, each with a hash of its value."""
    sent: tuple[Statement, ...] = ()
    """What those macros sent."""
    products: Mapping[str, str | None] = {}
    """What its hooks left elsewhere, each with its version."""
    default_grants: tuple[str, ...] = ()
    """Those that applied as it was built."""

    # An amendment adds these later in the run, or in a later one.
    finish: Finish | None = None
    stamps_cleared_by: str = ""
    """A hash of the run hooks, once they were seen to leave its stamps alone."""
    timed_by_run_hook: bool = False
    """A run hook writes it by the clock or the run's id, and so counts on a build in the same run."""
    counted_on_by: str = ""
    """A hash of the run hooks, once they were seen to work only after its build."""
    carries: Mapping[str, str] = {}
    """`RUN_HOOKS`, and each node, whose hooks hung something on it that a build drops. With a hash of that
    code, or `ONLY_ONCE` if it counts on a build."""
    held_by: str = ""
    """The config that holds it back despite new data."""
    suspect: bool = False
    """Something that reads it has failed since, so it takes new data at once."""

    @property
    def may_lag(self) -> bool:
        return not (self.suspect or self.timed_by_run_hook)
