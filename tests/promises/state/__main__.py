"""Fills the folder given, which holds a project.yml, with the state that the installed hodor writes."""

import json
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.promises.state import QUESTIONS, StoredState, without_prose
from tests.promises.state.pinned import PinnedProject

PINNED = ("dbt-core", "dbt-adapters", "dbt-common", "dbt-duckdb", "duckdb")
STORES = {
    "duckdb": "",
    "postgres": "--store postgres --database app --schema ops",
    "delta": "--store delta --database main --schema ops",
}


def files_of(story, project):
    project.write(story["files"])
    for run in story["runs"]:
        project.execute(run.get("sql", "select 1"))
        project.builds([run["dbt"]])
    columns = [name for name, *_ in project.state("describe hodor_state")]
    rows = project.state("from hodor_state order by recorded_at_ms")
    yield "records.jsonl", [_compact(dict(zip(columns, row, strict=True))) for row in rows]
    yield "warehouse.sql", list(_dump(project))
    yield "requirements.txt", [f"{name}=={version(name)}" for name in PINNED]
    for store, flags in STORES.items():
        yield f"{store}.sql", [project.json(f"ddl {flags}")["ddl"]]
    answers = {question: without_prose(project.json(question)) for question in QUESTIONS}
    answers["next"] = project.builds(story["next"])
    yield (
        "answers.json",
        ["{", ",\n".join(f'"{key}":{_compact(value)}' for key, value in answers.items()), "}"],
    )


def _dump(project):
    """Not a build by plain dbt, whose stamps would differ."""
    for (schema,) in project.sql("select schema_name from duckdb_schemas() where not internal order by 1"):
        yield f"create schema if not exists {schema};"
    tables = "select schema_name || '.' || table_name, sql, comment from duckdb_tables() order by 1"
    for name, create, comment in project.sql(tables):
        rows = project.sql(f"select coalesce('''' || columns(*)::varchar || '''', 'null') from {name}")
        yield create
        yield f"insert into {name} values " + ", ".join(f"({', '.join(row)})" for row in rows) + ";"
        yield from [f"comment on table {name} is '{comment}';"] * bool(comment)
    yield from (sql for (sql,) in project.sql("select sql from duckdb_views() where not internal order by 1"))


def _compact(value):
    return json.dumps(value, separators=(",", ":"))


if __name__ == "__main__":
    state = StoredState(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as root:
        for name, lines in files_of(state.story, PinnedProject(root, (), {})):
            (state.folder / name).write_text("\n".join(lines) + "\n")
