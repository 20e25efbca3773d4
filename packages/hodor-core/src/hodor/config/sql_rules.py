"""Which `SqlRules` a probe has."""

from __future__ import annotations

from pathlib import Path

import msgspec

from hodor.api.protocols import Probe
from hodor.api.sql_rules import SqlRules

# What three dialects' names meant before probes had rules. Older plugins rely on it: never edit it.
_IMPLIED = Path(__file__).with_name("implied_rules.json")


def rules_of(probe: Probe | None) -> SqlRules:
    """The probe's own, else those that its dialect implies, else the defaults."""
    dialect = probe.dialect.strip().lower() if probe else ""
    own = getattr(probe, "sql_rules", None)
    # A subclass that names another dialect does not mean the rules that it inherits.
    if isinstance(own, SqlRules) and own.dialect == dialect:
        return own
    implied = msgspec.json.decode(_IMPLIED.read_bytes(), type=list[SqlRules])
    return next((rules for rules in implied if rules.dialect == dialect), SqlRules(dialect=dialect))
