import pytest

from .memory import Project


@pytest.fixture
def project():
    project = Project()
    yield project
    assert project.warnings == [], "an error inside hodor would pass for a build"


@pytest.fixture
def shop(project):
    """A view, a table over it, a table over that, and a test."""
    project.model("staged", "select id, amount from raw.orders", "view")
    project.model("totals", "select sum(amount) as total from {staged}")
    project.model("big", "select total > 100 as is_big from {totals}")
    project.model("positive", "select * from {totals} where total < 0", "test")
    assert set(project.build().values()) == {"no_history"}
    return project
