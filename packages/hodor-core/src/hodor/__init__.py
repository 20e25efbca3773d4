"""What a store or probe plugin is written against. Every other module but `hodor.testing` is private."""

from hodor.hookspecs import hookimpl
from hodor.protocols import (
    Probe,
    Setting,
    Store,
    StoreContext,
    SupportsClone,
    SupportsDDL,
    SupportsDigest,
    SupportsFiles,
    SupportsFunctions,
    Warehouse,
)
from hodor.sql_store import SqlStore
from hodor.values import (
    Column,
    Environment,
    Function,
    HodorError,
    Invocation,
    Missing,
    Record,
    Relation,
    RelationState,
    Scope,
    Table,
    Unknown,
    View,
)

__all__ = [
    "Column",
    "Environment",
    "Function",
    "HodorError",
    "Invocation",
    "Missing",
    "Probe",
    "Record",
    "Relation",
    "RelationState",
    "Scope",
    "Setting",
    "SqlStore",
    "Store",
    "StoreContext",
    "SupportsClone",
    "SupportsDDL",
    "SupportsDigest",
    "SupportsFiles",
    "SupportsFunctions",
    "Table",
    "Unknown",
    "View",
    "Warehouse",
    "hookimpl",
]
