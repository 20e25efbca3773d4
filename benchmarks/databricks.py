"""`dbt build` against the Databricks stand-in on loopback, with a delay on every statement."""

from __future__ import annotations

import shutil
from functools import partial
from importlib import import_module

from benchmarks import projects
from benchmarks.environments import environment
from benchmarks.measuring import Dbt, Options, Seconds, in_turn, summary, verdict

_TABLES = 200
# A version comes from a table's history, so its size plays no part.
_ROWS = 100
_LATENCY_SECONDS = 1


def databricks(options: Options) -> None:
    """200 unchanged tables on the Databricks stand-in with 1 s added to each statement, against the peer."""
    tables = options.scaled(_TABLES)
    shutil.rmtree(options.folder / "rig", ignore_errors=True)
    statements = {}
    with import_module("tests.support.rig").Rig(options.folder / "rig") as rig:
        rig.sql("create schema main.raw")
        for name in projects.source_names(tables):
            rig.sql(f"create table main.raw.{name} as {projects.source_query(_ROWS)}")

        def unchanged(name: str, dbt: Dbt) -> Seconds:
            rig.take_statements()
            seconds = dbt.run("build", summary(reused=tables))
            statements[name] = len(rig.take_statements())
            return seconds

        runs = {}
        for name in ("hodor", "peer"):
            project = options.folder / f"databricks-{name}"
            rig.sql(f"create schema main.{name}_state")
            target = rig.target("main", name, hodor_mode="on", hodor_schema=f"{name}_state")
            projects.write_project(project, tables, target, tests=False)
            dbt = Dbt(environment(options.folder, "databricks", peer=name == "peer"), project, rig.env)
            dbt.run("build", summary(built=tables))
            runs[name] = partial(unchanged, name, dbt)
        rig.set_latency(_LATENCY_SECONDS)
        medians = in_turn(runs, options.long_repeats)
    print(f"  statements: hodor {statements['hodor']}, peer {statements['peer']}")
    verdict("Databricks stand-in against the peer, wall", medians["hodor"].wall / medians["peer"].wall, 0.5)
