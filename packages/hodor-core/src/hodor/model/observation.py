"""All that a decision rests on, and the decision itself."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal, NamedTuple

from hodor.api.values import Relation
from hodor.model.node import Node
from hodor.model.query import Query
from hodor.model.trace import Generation


class Reason(str, Enum):
    FULL_REFRESH = "full_refresh"
    UNSUPPORTED = "unsupported"
    NO_HISTORY = "no_history"
    RELATION_MISSING = "relation_missing"
    CODE_CHANGED = "code_changed"
    CONFIG_CHANGED = "config_changed"
    TARGET_MODIFIED = "target_modified"
    TARGET_UNREADABLE = "target_unreadable"
    SELECT_STAR_VIEW = "select_star_view"
    UPSTREAM_COLUMNS_CHANGED = "upstream_columns_changed"
    VIEW_UNCHANGED = "view_unchanged"
    UNKNOWN_UPSTREAM = "unknown_upstream"
    UPSTREAM_CODE_CHANGED = "upstream_code_changed"
    NOT_SETTLED = "not_settled"
    NO_NEW_DATA = "no_new_data"
    WAITING_FOR_ALL_UPSTREAMS = "waiting_for_all_upstreams"
    WITHIN_LAG_TOLERANCE = "within_lag_tolerance"
    NEW_UPSTREAM_DATA = "new_upstream_data"
    VOLATILE_SQL = "volatile_sql"
    SHADOW_MISMATCH = "shadow_mismatch"
    HODOR_ERROR = "hodor_error"
    CLONED = "cloned"


HELD_BACK = frozenset({Reason.WAITING_FOR_ALL_UPSTREAMS, Reason.WITHIN_LAG_TOLERANCE})
_REUSES = HELD_BACK | {Reason.VIEW_UNCHANGED, Reason.NO_NEW_DATA}


class Decision(NamedTuple):
    reason: Reason
    cause: str = ""
    blame: tuple[str, ...] = ()
    due_ms: int | None = None

    @property
    def reuse(self) -> bool:
        return self.reason in _REUSES


class Input(NamedTuple):
    kind: Literal["data", "code", "volatile"]
    version: str | None
    why_unknown: str = ""
    relation: Relation | None = None
    generation: Generation | None = None
    """None for what the project does not build."""
    static: bool = False
    counts_as: str | None = None
    """In shadow mode, the version that it would still have if hodor had been on."""
    columns: tuple[tuple[str, str], ...] | None = None


class Target(NamedTuple):
    """The node's own relation."""

    exists: bool
    version: str | None = None
    why_unknown: str = ""
    annotations: str = ""
    grants: str = ""
    columns: str = ""


class ViewInput(NamedTuple):
    columns: tuple[tuple[str, str], ...] | None
    star: bool
    relation: Relation | None = None


@dataclass(slots=True, kw_only=True)
class Facts:
    node: Node
    query: Query | None = None
    code_hash: str = ""
    config_hash: str = ""
    target: Target | None = None
    inputs: Mapping[str, Input] = field(default_factory=dict)
    view_inputs: Mapping[str, ViewInput] = field(default_factory=dict)
    obstacle: Decision | None = None
    """A reason to build that no version shows, such as a hook that loads an input."""
    no_history_cause: str = "no successful build is recorded"
    config_digests: Callable[[], dict[str, str]] = dict
