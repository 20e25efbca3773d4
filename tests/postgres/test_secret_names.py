"""A secret schema name on a server that folds it, with the state in the same server."""

from tests.support.postgres import new_database
from tests.support.project import Project


def test_only_a_job_that_has_the_secret_clones_and_defers(tmp_path):
    database = new_database()
    prod = database.target(hodor_schema="ops") | {"schema": "{{ env_var('DBT_ENV_SECRET_SCHEMA') }}"}
    project = Project(tmp_path, {"prod": prod, "ci": prod | {"schema": "pr_1"}})
    project.write({"models/a.sql": "select 1 as id", "models/b.sql": "select id from {{ ref('a') }}"})
    runs = [project.dbt("run", DBT_ENV_SECRET_SCHEMA="Hush_Hush") for _ in range(2)]
    assert runs[1].actions == {"a": "reuse", "b": "reuse"}

    without = project.dbt("run -t ci -s b")
    assert without.statuses == {"b": "error"} and '"pr_1"."a"' in without.results["b"]["compiled_code"]
    other_name = project.dbt("run -t ci -s b", DBT_ENV_SECRET_BASE="hush_hush")
    assert other_name.actions == {"b": "clone"} and database.sql("table pr_1.b") == [(1,)]

    texts = [str(database.sql("table ops.hodor_state")), (tmp_path / "logs/dbt.log").read_text()]
    for text in (*texts, *(run.output for run in (*runs, without, other_name))):
        assert not [line for line in text.splitlines() if "hush_hush" in line.lower()]
