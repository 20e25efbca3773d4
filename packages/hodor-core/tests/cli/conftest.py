from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from .state_table import SCOPE, StateTable


@pytest.fixture
def state(monkeypatch):
    """No adapter is installed beside the core, so tests/test_cli.py covers opening a project."""
    table = StateTable()
    installation = SimpleNamespace(scope=SCOPE, store=lambda read_only: table)
    monkeypatch.setattr("hodor.cli.project.installed", lambda project: nullcontext(installation))
    yield table
    table.db.close()
