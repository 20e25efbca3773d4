"""What one run of a target hands to the next, beside its nodes' traces. The field names are stored."""

from __future__ import annotations

from msgspec import Struct

SMALL_SECONDS = 0.05
"""No build is quicker, so a read that is needs no weighing."""


class Turns(Struct, frozen=True, omit_defaults=True):
    """Shadow mode's account of its checks."""

    credit_seconds: float = 0
    waiting: tuple[tuple[str, float], ...] = ()
    """The nodes that were passed over, longest wait first, each with what its check would take."""


class Ledger(Struct, frozen=True, omit_defaults=True):
    memos: tuple[tuple[str, str], ...] = ()
    """The probe's own text about each table, by the table's name."""
    turns: Turns = Turns()
