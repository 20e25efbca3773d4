"""A probe that has only a dialect, around one of ours."""

from tests.support.entry_points import install_plugin
from tests.support.project import Project

PLUGIN = """
from hodor import hookimpl
from hodor_duckdb.probe import DuckDBProbe

class Probe:
    dialect, default_store, batch_size = "duckdb", "duckdb", 10

    def __init__(self, inner):
        self.environment, self.inspect, self.functions = inner.environment, inner.inspect, inner.functions

@hookimpl(tryfirst=True)
def hodor_probe(warehouse):
    return Probe(DuckDBProbe(warehouse))
"""


def test_it_gets_the_rules_of_its_dialect(tmp_path):
    project = Project(tmp_path / "shop", env=install_plugin(tmp_path / "site", "wrapper", PLUGIN))
    project.sql("create schema raw; create table raw.a as select 1 as v")
    project.write(
        {
            "models/renamed.sql": "select x.v from RAW.A x",
            "models/numbered.sql": "select v from raw.a where rowid = 0",
        }
    )
    project.dbt("run")
    project.write({"models/renamed.sql": "select y.v from raw.a y"})

    run = project.dbt("run")

    assert (run.actions, run.warnings) == ({"renamed": "reuse", "numbered": "build"}, []), run.output
