import sys
from pathlib import Path

import pytest

dagster = pytest.importorskip("dagster")
dagster_dbt = pytest.importorskip("dagster_dbt")


def test_dagster_materializes_every_asset_of_a_fully_reused_run(built, monkeypatch):
    monkeypatch.setenv("HODOR_MODE", "on")
    monkeypatch.setenv("DO_NOT_TRACK", "1")
    responses = []

    @dagster_dbt.dbt_assets(manifest=built.root / "target/manifest.json")
    def shop(context: dagster.AssetExecutionContext, dbt: dagster_dbt.DbtCliResource):
        invocation = dbt.cli(["build"], context=context)
        yield from invocation.stream()
        responses.extend(
            row["adapter_response"] for row in invocation.get_artifact("run_results.json")["results"]
        )

    executable = str(Path(sys.executable).with_name("dbt"))
    resource = dagster_dbt.DbtCliResource(project_dir=str(built.root), dbt_executable=executable)
    instance = dagster.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}})
    result = dagster.materialize([shop], resources={"dbt": resource}, instance=instance)

    assert result.success
    assert [response["hodor"]["action"] for response in responses if response] == ["reuse"] * 5
    materialized = {event.asset_key.path[-1] for event in result.get_asset_materialization_events()}
    assert materialized == {"rates", "stg", "orders", "history"}
    assert [check.passed for check in result.get_asset_check_evaluations()] == [True]
