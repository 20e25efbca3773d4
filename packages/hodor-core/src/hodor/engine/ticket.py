"""One node's way from its decision to its record."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from hodor.model.node import Node
from hodor.model.observation import Decision, Reason
from hodor.model.trace import Build, TestResult
from hodor.observe.observer import Assessment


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
    not_cloned: str = ""
    content_before: str | None = None
    """What a shadow build is checked against."""

    @property
    def template_writes(self) -> bool:
        """What it wrote may wait for the build's own commit."""
        return bool(self.node.sent_while_rendering and self.assessment and self.assessment.facts.obstacle)

    def build_instead(self, failure: str) -> None:
        self.action, self.source, self.behind = "build", None, False
        self.not_cloned = f"the clone failed: {failure}"

    def start_from(self, source: Build) -> None:
        """Even a clone with the rows of the last build lacks what that build's hooks and grants gave it."""
        self.pre_cloned_from = source.place
        if self.decision.reuse:
            self.decision = Decision(Reason.RELATION_MISSING, f"it was started anew from {source.place}")
        self.action, self.source = "build", None


@dataclass(frozen=True, slots=True)
class Outcome:
    status: str
    seconds: float
    test_result: TestResult | None = None

    @property
    def succeeded(self) -> bool:
        return self.status in ("success", "pass", "warn", "fail")
