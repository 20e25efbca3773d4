"""One node's way from its decision to its record."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from hodor.engine.assess import Assessment
from hodor.facts import Decision
from hodor.node import Node
from hodor.stored import Build, TestResult


@dataclass(slots=True)
class Ticket:
    node: Node
    decision: Decision
    assessment: Assessment | None = None
    """None when hodor could not look, so that the record can justify no reuse."""
    action: Literal["build", "reuse", "clone"] = "build"
    source: Build | None = None
    """The build that a reuse or a clone stands on."""
    behind: bool = False
    """The clone's source is older than the inputs, as this node's lag allows."""
    pre_cloned_from: str = ""
    content_before: str | None = None
    """What a shadow build is checked against."""


@dataclass(frozen=True, slots=True)
class Outcome:
    status: str
    seconds: float
    test_result: TestResult | None = None

    @property
    def succeeded(self) -> bool:
        return self.status in ("success", "pass", "warn", "fail")
