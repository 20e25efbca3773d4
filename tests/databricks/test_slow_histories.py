"""Each DESCRIBE HISTORY is a job of its own, so a batch of them can outlast hodor's timeout."""

import pytest

from tests.support.project import Project

NAMES = [f"t{n}" for n in range(6)]
TIMEOUT_SECONDS = 10


@pytest.fixture(scope="module")
def project(workspace, tmp_path_factory):
    rig = workspace.rig or pytest.skip("needs the rig's controls")
    raw = workspace.new_schema("main")
    target = rig.target("main", workspace.schema_name("main"), hodor_schema=raw)
    project = Project(tmp_path_factory.mktemp("slow"), {"prod": target}, env=rig.env)
    for name in NAMES:
        rig.sql(f"create table main.{raw}.{name} as select 1 as id")
        project.write({f"models/of_{name}.sql": f"select id from {{{{ source('raw', '{name}') }}}}"})
    sources = [{"name": "raw", "schema": raw, "tables": [{"name": name} for name in NAMES]}]
    project.write({"models/sources.yml": {"sources": sources}})
    assert project.dbt("run").exit_code == 0
    return project


def built(project):
    run = project.dbt("run", HODOR_TIMEOUT_SECONDS=str(TIMEOUT_SECONDS))
    assert run.exit_code == 0 and len(run.actions) == len(NAMES), run.output
    return {name: run.reasons[name] for name, action in run.actions.items() if action != "reuse"}


def test_histories_that_are_too_slow_only_together_are_all_read(project, rig):
    rig.delay(r"describe history \S+`t\d`", TIMEOUT_SECONDS / 4)
    assert built(project) == {}


def test_one_slow_history_builds_only_its_reader(project, rig):
    rig.delay(r"describe history \S+`t3`", 600)
    assert built(project) == {"of_t3": "unknown_upstream"}
    assert rig.running() == []
