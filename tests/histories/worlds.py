"""One project folder and two warehouses: one that hodor builds, and one that plain dbt builds.

dbt runs in this process, which is ten times cheaper than starting it. The warehouses take turns at one
path, so that they share dbt's parse cache and their catalog's name.
"""

import os
import shutil
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple
from unittest import mock

import duckdb
import yaml
from dbt.adapters.duckdb.connections import DuckDBConnectionManager
from dbt.cli.main import dbtRunner

SCHEMAS = {"prod": "main", "dev": "dev", "ci": "pr_1"}
SIDES = ("hodor", "plain")
_QUIET = ("--no-write-json", "--log-level", "none", "--log-level-file", "none")


class Result(NamedTuple):
    status: str
    failures: int | None
    action: str | None
    reason: str | None
    message: str | None
    node: object


@dataclass
class Run:
    exit_code: int
    results: dict[str, Result]
    warnings: list[str]

    @property
    def outcome(self):
        return self.exit_code, {name: (r.status, r.failures) for name, r in self.results.items()}


class Contents(NamedTuple):
    kind: str
    comment: str | None
    columns: list
    rows: list
    """Without stamps, and with only whether a snapshot's row is current."""
    exact_rows: list

    @property
    def comparable(self):
        return self[:-1]


class Worlds:
    """Empties the folder, but for dbt's parse caches."""

    def __init__(self, root):
        self.root = root
        self.store = root / ".hodor/state.duckdb"
        for folder in ("models", "seeds", "snapshots", "tests", ".hodor", *SIDES):
            shutil.rmtree(root / folder, ignore_errors=True)
        for side in SIDES:
            (root / side).mkdir()
        # A pre-clone gives a new incremental model or snapshot prod's history, which plain dbt does not.
        exact = {"+state": {"lag_tolerance": "0s", "pre_clone": "never"}}
        project = {"name": "shop", "profile": "shop"} | dict.fromkeys(("models", "seeds", "snapshots"), exact)
        targets = {
            name: {"type": "duckdb", "path": "wh.duckdb", "schema": schema, "threads": 2}
            for name, schema in SCHEMAS.items()
        }
        (root / "dbt_project.yml").write_text(yaml.safe_dump(project))
        (root / "profiles.yml").write_text(yaml.safe_dump({"shop": {"target": "prod", "outputs": targets}}))
        self._files = {}

    def write(self, files):
        for name in self._files.keys() - files.keys():
            (self.root / name).unlink()
        for name, text in files.items():
            if self._files.get(name) != text:
                (self.root / name).parent.mkdir(exist_ok=True)
                (self.root / name).write_text(text)
        self._files = files

    def sql(self, statements):
        """Run them in both warehouses, as someone other than dbt. False if DuckDB refuses."""
        accepted = set()
        for side in SIDES:
            with self._connect(side) as db:
                try:
                    db.execute(statements)
                    accepted.add(True)
                except duckdb.Error:
                    accepted.add(False)
        assert len(accepted) == 1, f"only one warehouse accepts: {statements}"
        return accepted.pop()

    def dbt(self, side, mode, target, arguments):
        warnings = []

        def listen(event):
            if event.info.name == "Note" and "dbt-hodor warning" in event.info.msg:
                warnings.append(event.info.msg)

        env = {name: value for name, value in os.environ.items() if not name.startswith(("HODOR_", "DBT_"))}
        env |= {"HODOR_MODE": mode, "DO_NOT_TRACK": "1"}
        place = ("--target", target, "--target-path", f"target/{target}")
        with mock.patch.dict(os.environ, env, clear=True), self._in_place(side):
            done = dbtRunner(callbacks=[listen]).invoke([*arguments, *place, *_QUIET])
        if done.exception:
            raise done.exception
        results = {}
        for row in done.result:
            told = row.adapter_response.get("hodor", {})
            decision = told.get("action"), told.get("reason")
            results[row.node.name] = Result(str(row.status), row.failures, *decision, row.message, row.node)
        return Run(int(not done.success), results, warnings)

    def contents(self, side):
        """By schema and name, all but the table that hooks log to, as a reuse runs no hooks."""
        with self._connect(side) as db:
            relations = db.execute(
                "select schema_name, table_name, 'table', comment from duckdb_tables() union all"
                " select schema_name, view_name, 'view', comment from duckdb_views() where not internal"
            ).fetchall()
            return {
                (schema, name): Contents(kind, comment, *_read(db, f'"{schema}"."{name}"'))
                for schema, name, kind, comment in sorted(relations)
                if name != "log"
            }

    @contextmanager
    def undone(self):
        """Whatever hodor's side does meanwhile is taken back."""
        folders = [self.root / "hodor", self.store.parent]
        for folder in folders:
            folder.mkdir(exist_ok=True)
            shutil.copytree(folder, self.root / f"kept-{folder.name}", dirs_exist_ok=True)
        try:
            yield
        finally:
            for folder in folders:
                shutil.rmtree(folder)
                (self.root / f"kept-{folder.name}").rename(folder)

    def _connect(self, side):
        config = {"file_search_path": str(self.root), "threads": 1}
        return duckdb.connect(self.root / side / "wh.duckdb", config=config)

    @contextmanager
    def _in_place(self, side):
        before = os.getcwd()  # noqa: PTH109
        os.chdir(self.root)
        (self.root / side / "wh.duckdb").rename(self.root / "wh.duckdb")
        try:
            yield
        finally:
            # dbt-duckdb keeps the file open from one invocation to the next.
            if DuckDBConnectionManager._ENV is not None:
                DuckDBConnectionManager._ENV.close()
            DuckDBConnectionManager.close_all_connections()
            for file in self.root.glob("wh.duckdb*"):
                file.rename(self.root / side / file.name)
            os.chdir(before)


def _read(db, relation):
    try:
        columns = [column[:2] for column in db.execute(f"describe {relation}").fetchall()]
        rows = db.execute(f"select columns(*)::varchar from {relation}").fetchall()
    except duckdb.Error:
        return [], ["broken"], ["broken"]
    varies = [name.startswith(("stamp", "dbt_")) for name, _ in columns]
    steady = [[value is None if v else value for v, value in zip(varies, row, strict=True)] for row in rows]
    return columns, sorted(steady, key=repr), sorted(rows, key=repr)
