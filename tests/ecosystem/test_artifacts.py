"""dbt's artifacts, and the commands that read them, after a run that built nothing."""

import json
import shutil

import jsonschema
import pytest
from dbt.artifacts.schemas.run import RunResultsArtifact

BUILT = ("rates", "stg", "orders", "history")


@pytest.mark.parametrize("status", ["success", "reused"])
def test_after_a_fully_reused_run(built, status):
    built.env["HODOR_REUSED_STATUS"] = status
    run = built.dbt("build --log-format json")
    assert run.exit_code == 0
    assert [run.statuses[name] for name in BUILT] == [status] * 4

    results = json.loads((built.root / "target/run_results.json").read_text())
    jsonschema.validate(results, RunResultsArtifact.json_schema())
    assert "select n from" in run.results["orders"]["compiled_code"]
    assert all("failures" in row and row["timing"] for row in results["results"])

    events = [json.loads(line)["info"] for line in run.output.splitlines()]
    kinds = {event["name"] for event in events}
    assert {"LogSeedResult", "LogModelResult", "LogSnapshotResult", "LogTestResult"} <= kinds
    assert f"RESULT orders {status} reuse" in [event["msg"] for event in events]

    shutil.copytree(built.root / "target", built.root / "last")
    retried = built.dbt("retry")
    assert (retried.exit_code, retried.results) == (0, {})
    selected = built.dbt(f"run -s result:{status} --state last")
    assert {name for name, action in selected.actions.items() if action} == {"stg", "orders"}

    assert built.dbt("docs generate").exit_code == 0
    catalog = json.loads((built.root / "target/catalog.json").read_text())
    assert {unique_id.split(".")[2] for unique_id in catalog["nodes"]} == set(BUILT)
