"""How a warehouse's SQL differs from others', as plain data."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class SqlRules:
    dialect: str
    """sqlglot's name for the warehouse's SQL."""
