"""Input far beyond any real project's: hodor copes or gives up and builds, and dbt never notices."""

import sys

import pytest

from hodor.sql import tokens
from tests.support.entry_points import install_plugin
from tests.support.project import DUCKDB_TARGETS, Project

MEMORY_CAP = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (1500 << 20, 1500 << 20))"

# DuckDB itself cannot bind views this deep, so the probe tells hodor that two plain views are.
DEEP_VIEWS = """
from hodor import Column
from hodor import View
from hodor import hookimpl
from hodor_duckdb.probe import DuckDBProbe

def definition(name):
    kind, depth = name.split("_")
    kinds = ["chain"] if kind == "chain" else ["left", "right"]
    below = [f"from wh.deep.{k}_{int(depth) - 1}" for k in kinds]
    return " union all ".join(below) if int(depth) else "from wh.raw.a"

class Probe(DuckDBProbe):
    def inspect(self, relations):
        real = [r for r in relations if r.schema != "deep"]
        columns = (Column("v", "INTEGER"),)
        deep = {r: View(definition=definition(r.name), columns=columns) for r in relations if r not in real}
        return deep | (super().inspect(real) if real else {})

@hookimpl(tryfirst=True)
def hodor_probe(warehouse):
    return Probe(warehouse)
"""


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "shop", {"prod": DUCKDB_TARGETS["prod"] | {"settings": {"threads": 2}}})
    project.sql("create schema raw; create table raw.a as select 1 as v")
    return project


def build(project, flags=""):
    run = project.dbt(f"build --warn-error {flags}")
    assert (run.exit_code, run.warnings) == (0, []), run.output[-5000:]
    return run


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_sql_past_a_limit_is_built(project, tmp_path):
    project.env |= install_plugin(tmp_path / "site", "memory_cap", MEMORY_CAP)
    depth = tokens.MAX_DEPTH + 1
    conditions = {
        "long": f"'{{{{ 'x' * {tokens.MAX_CHARACTERS} }}}}' <> ''",
        "wordy": f"v in ({{{{ '1,' * {tokens.MAX_TOKENS // 2} }}}} 2)",
        "nested": f"{{{{ '(' * {depth} }}}} true {{{{ ')' * {depth} }}}}",
        "chained": f"{{{{ 'not not ' * {tokens.MAX_CHAIN // 2 + 1} }}}} true",
    }
    models = {name: f"select v from raw.a where {condition}" for name, condition in conditions.items()}
    hook = f"delete from raw.log where {'(' * depth} true {')' * depth}"
    models["hooked"] = f"{{{{ config(post_hook='{hook}') }}}} select v from raw.a"
    models["behind_a_view"] = "select v from raw.long"
    project.sql(
        "create table raw.log (v int);"
        f" create view raw.long as from raw.a where '{'x' * tokens.MAX_CHARACTERS}' <> ''"
    )
    project.write({f"models/{name}.sql": sql for name, sql in models.items()})
    project.write({"models/child.sql": "select v from {{ ref('long') }}"})
    build(project)
    assert build(project).reasons == dict.fromkeys(models, "unknown_upstream") | {"child": "no_new_data"}
    assert [project.sql(f'from "{name}"') for name in models] == [[(1,)]] * len(models)


def test_a_long_chain_and_stacked_diamonds_of_views(project, tmp_path):
    project.env |= install_plugin(tmp_path / "site", "deep_views", DEEP_VIEWS)
    tops = {"chain": "deep.chain_2000", "diamonds": "deep.left_100"}
    project.sql("create schema deep;" + "".join(f"create view {top} as from raw.a;" for top in tops.values()))
    project.write({f"models/{name}.sql": f"select v from {top}" for name, top in tops.items()})
    build(project)
    assert build(project).reasons == dict.fromkeys(tops, "no_new_data")
    project.sql("update raw.a set v = 2")
    assert build(project).reasons == dict.fromkeys(tops, "new_upstream_data")
    assert project.sql("from chain union all from diamonds") == [(2,), (2,)]


def test_stacked_diamonds_of_ephemerals(project):
    """hodor follows a stamp down 2 ** 30 paths. DuckDB cannot plan that, so the last model is never run."""
    project.write({"models/stamped.sql": "select v, now() as stamp from raw.a"})
    below = ["stamped", "stamped"]
    for level in range(30):
        union = " union all ".join(f"select v, stamp from {{{{ ref('{name}') }}}}" for name in below)
        below = [f"left_{level}", f"right_{level}"]
        project.write(
            {f"models/{n}.sql": f"{{{{ config(materialized='ephemeral') }}}} {union}" for n in below}
        )
    for column, reason in [("v", "no_history"), ("v", "no_new_data"), ("epoch(stamp)", "volatile_sql")]:
        project.write({"models/last.sql": f"select {column} from {{{{ ref('{below[0]}') }}}}"})
        assert build(project, "--select stamped").reasons == {"stamped": reason}


def test_odd_names(tmp_path):
    schemas = {"prod": "Main Mart", "dev": "Dev.Mart"}
    targets = {name: {"type": "duckdb", "path": "wh.duckdb", "schema": s} for name, s in schemas.items()}
    project = Project(tmp_path / "it's a shop", targets)
    aliases = {
        "spaced": "Order Lines",
        "dotted": "a.b",
        "signs": "a? $1 %s",
        "keyword": "SELECT",
        "wide": "Größe",
    }
    tables = [{"name": "odd", "identifier": "Raw.Orders 'x'"}]
    project.write({"models/sources.yml": {"sources": [{"name": "s", "schema": "My Raw", "tables": tables}]}})
    parent = "{{ source('s', 'odd') }}"
    for index, (name, alias) in enumerate(aliases.items()):
        config = f"{{{{ config(alias={alias!r}, materialized='{'view' if index % 2 else 'table'}') }}}}"
        project.write({f"models/{name}.sql": f'{config} select "A ""b"".c" from {parent}'})
        parent = f"{{{{ ref('{name}') }}}}"
    # Two names that differ only in where the dot is, and one with a double quote, which dbt cannot write.
    by_hand = ['"x.y".z', 'x."y.z"', 'x."say ""hi"""']
    project.write({f"models/by_hand_{n}.sql": f"select * from {name}" for n, name in enumerate(by_hand)})
    source = '"My Raw"."Raw.Orders \'x\'"'
    project.sql(
        'create schema "My Raw"; create schema "x.y"; create schema x;'
        + "".join(f'create table {name} as select 1 as "A ""b"".c";' for name in [source, *by_hand])
    )
    build(project)
    assert set(build(project).actions.values()) == {"reuse"}

    project.sql("".join(f"insert into {name} values (2);" for name in [source, *by_hand[1:]]))
    rebuilt = {name for name, action in build(project).actions.items() if action == "build"}
    assert rebuilt == {"spaced", "signs", "wide", "by_hand_1", "by_hand_2"}
    assert project.sql('from "Main Mart"."Größe" order by 1') == [(1,), (2,)]

    dev = project.dbt("build --target dev --select dotted+")
    assert dev.actions == {"dotted": "build", "signs": "clone", "keyword": "build", "wide": "clone"}, (
        dev.output
    )
    assert project.sql('from "Dev.Mart"."Größe" order by 1') == [(1,), (2,)]
