"""What runs hand on beside their nodes' traces. The field names are stored."""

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
    """One entry. Each table has its own, so that jobs which run at once lose none of each other's."""

    memo: str = ""
    """The probe's own text about a table."""
    turns: Turns = Turns()
