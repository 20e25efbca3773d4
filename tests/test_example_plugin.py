"""examples/plugin, installed as a stranger's package would be."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.project import DUCKDB_TARGETS, Project

EXAMPLE = Path(__file__).parents[1] / "examples/plugin"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    # A copy, so that the build leaves nothing in the checkout.
    source = shutil.copytree(EXAMPLE, folder / "source")
    install = ["uv", "pip", "install", "--quiet", "--no-deps", "--python", sys.executable]
    subprocess.run([*install, "--target", folder / "site", source], cwd=folder, check=True)
    return folder / "site"


def test_it_passes_the_store_contract(site):
    tests = shutil.copytree(EXAMPLE / "tests", site.parent / "tests")
    env = os.environ | {"PYTHONPATH": str(site), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=tests, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_dbt_reuses_through_it(site, tmp_path):
    target = DUCKDB_TARGETS["prod"] | {"hodor_store": "sqlite", "hodor_sqlite_file": "mine.sqlite"}
    project = Project(tmp_path, {"prod": target}, env={"PYTHONPATH": str(site)})
    project.write({"models/orders.sql": "select 1 as id"})

    first, second = project.dbt("run"), project.dbt("run")

    assert (first.actions, second.actions) == ({"orders": "build"}, {"orders": "reuse"}), second.output
    assert first.warnings + second.warnings == []
    assert not (tmp_path / ".hodor/state.duckdb").exists()
    with closing(sqlite3.connect(tmp_path / "mine.sqlite")) as db:
        assert db.execute("select action from hodor_state order by rowid").fetchall() == [
            ("build",),
            ("reuse",),
        ]
