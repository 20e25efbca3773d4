"""hodor installs from wheels and from git, outside the checkout, without PyPI's package of its name."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.project import Project

ROOT = Path(__file__).parent.parent
DBT = ["dbt-duckdb>=1.12,<1.13", "dbt-core-experimental-parser==2.0.0a4"]
OURS = {"dbt-hodor", "hodor-core", "hodor-store-delta", "hodor-store-duckdb"}


def run(*command, cwd, **env):
    environment = os.environ | {"DO_NOT_TRACK": "1"} | env
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def from_wheels(source, folder):
    run("uv", "build", "--quiet", "--all-packages", "--wheel", "-o", folder / "dist", cwd=source)
    (wheel,) = (folder / "dist").glob("dbt_hodor-*.whl")
    return ["--find-links", folder / "dist", f"{wheel}[duckdb]"]


def from_git(source, folder):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "A copy"]):
        run("git", *arguments, cwd=source)
    return [f"dbt-hodor[duckdb] @ git+{source.as_uri()}#subdirectory=packages/dbt-hodor"]


@pytest.mark.parametrize("requirements", [from_wheels, from_git])
def test_installed_it_reuses_a_model(requirements, tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "packages", source / "packages", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", source)
    python = tmp_path / "env/bin/python"
    run("uv", "venv", "--quiet", "env", cwd=tmp_path)
    run("uv", "pip", "install", "--python", python, *DBT, *requirements(source, tmp_path), cwd=tmp_path)
    shutil.rmtree(source)

    installed = json.loads(run("uv", "pip", "list", "--python", python, "--format=json", cwd=tmp_path))
    versions = {package["name"]: package["version"] for package in installed if "hodor" in package["name"]}
    assert versions.keys() == OURS
    assert all(version.endswith("+src") for version in versions.values())

    project = Project(tmp_path / "project")
    project.write({"models/one.sql": "select 1 as n"})
    dbt = {"cwd": project.root, "HODOR_MODE": "on"}
    assert "0 reused, 1 built" in run(python.with_name("dbt"), "build", **dbt)
    assert "1 reused, 0 built, 0 fail-open errors" in run(python.with_name("dbt"), "build", **dbt)
    assert "no_new_data" in run(python.with_name("dbt-hodor"), "explain", **dbt)
