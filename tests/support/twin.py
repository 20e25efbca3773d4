"""Takes two copies of a project through a suite's rounds, one with hodor and one without.

A suite is one project, so that its cases share each start of dbt:

    warehouse              `duckdb`, the default, or `postgres`
    project, profile       more keys for dbt_project.yml, and for every target
    targets                each target's schema, if not those of `prod`, `dev` and `ci`
    rounds                 `dbt`: a command; optionally `env`, `plain_dbt` (the plain side's command) and
                           `save_state` (a folder for a copy of target/)
    cases.NAME.ROUND       before it, `files` to write (null deletes) and `sql` to run; after it, `expect`
                           (node: action or reason) and `says` (text in hodor's output). `errors: true` lets
                           a node error.
    cases.NAME.compare     false where the case is meant to differ from plain dbt
    cases.NAME.needs       other cases whose nodes it uses, and which are therefore played with it

CASE stands for the case's name. Sources called as source('raw', 'x') are declared. Columns that end in
_stamp, and a snapshot's own, are compared only for null.
"""

import json
import re
import shutil
from collections import Counter, defaultdict

import duckdb
import yaml

from tests.support.postgres import new_database
from tests.support.project import DUCKDB_TARGETS, Project

_SOURCE = re.compile(r"source\('raw', '(\w+)'\)")
_STAMP = re.compile(r"_stamp$|^dbt_(scd_id|updated_at|valid_from|valid_to)$")
_SCHEMAS = {name: target["schema"] for name, target in DUCKDB_TARGETS.items()}
_POSTGRES_RELATIONS = r"""
select c.oid::regclass::text, relkind, relowner::regrole::text, obj_description(c.oid, 'pg_class'),
    array(select item::text from unnest(coalesce(relacl, acldefault('r', relowner))) item order by 1),
    array(select regexp_replace(pg_get_indexdef(indexrelid), 'INDEX \S+ ON \S+', '')
        from pg_index where indrelid = c.oid order by 1),
    array(select pg_get_constraintdef(oid) from pg_constraint where conrelid = c.oid order by 1),
    array(select array[attname::text, format_type(atttypid, atttypmod)] from pg_attribute
        where attrelid = c.oid and attnum > 0 and not attisdropped order by attnum)
from pg_class c join pg_namespace n on n.oid = relnamespace
where relkind in ('r', 'p', 'v', 'm') and nspname !~ '^(pg_|information_schema$|ops$)'
"""


class DuckDBSide(Project):
    def __init__(self, root, suite, mode):
        common = self.connection() | suite.get("profile", {})
        targets = {
            name: common | {"schema": schema} for name, schema in suite.get("targets", _SCHEMAS).items()
        }
        super().__init__(root, targets, suite.get("project"), {"HODOR_MODE": mode})

    def connection(self):
        return DUCKDB_TARGETS["prod"]

    def contents(self):
        return contents(self)


class PostgresSide(DuckDBSide):
    """Its role may write everything. `bi`, `analyst` and `owners` are there to be granted to."""

    def connection(self):
        self.database = new_database()
        for role in ("bi", "analyst", "owners"):
            if not self.database.sql("select 1 from pg_roles where rolname = %s", [role]):
                self.database.sql(f"create role {role}")
        return self.database.target(hodor_schema="ops")

    def sql(self, statement):
        return self.database.sql(statement)

    def contents(self):
        """Every relation's kind, owner, comment, grants, indexes, constraints, columns and rows."""
        return {
            name: (*about, Counter(self.sql(_rows_query(name, about[-1]))))
            for name, *about in self.sql(_POSTGRES_RELATIONS)
        }


def load(path):
    suite = yaml.safe_load(path.read_text())
    suite["cases"] = {
        name: json.loads(json.dumps(case).replace("CASE", name)) for name, case in suite["cases"].items()
    }
    return suite


def play(suite, folder, chosen):
    """What went wrong, by chosen case. The key None holds what belongs to none of them."""
    played = {*chosen, *(other for name in chosen for other in suite["cases"][name].get("needs", ()))}
    cases = {name: case for name, case in suite["cases"].items() if name in played}
    faults, nodes_run = defaultdict(list), 0
    side = PostgresSide if suite.get("warehouse") == "postgres" else DuckDBSide
    plain, hodor = side(folder / "plain", suite, "off"), side(folder / "hodor", suite, "on")

    def owner(name):
        return max((case for case in cases if case in name.lower()), key=len, default=None)

    for number, round_ in enumerate(suite["rounds"], start=1):
        steps = {name: case.get(str(number), {}) for name, case in cases.items()}
        theirs = _run(plain, round_.get("plain_dbt", round_["dbt"]), round_, steps.values())
        ours = _run(hodor, round_["dbt"], round_, steps.values())
        # A round may select, or retry, only nodes of cases that are left out.
        idle = cases != suite["cases"] and (theirs.exit_code == 0 or round_["dbt"] == "retry")
        assert idle or (ours.results and theirs.results), ours.output
        nodes_run += len(theirs.results)
        found = [(None, warning) for warning in ours.warnings]
        differing = _differences(_outcomes(theirs), _outcomes(ours))
        differing += _differences(plain.contents(), hodor.contents())
        found += [(owner(n), text) for n, text in differing if cases.get(owner(n), {}).get("compare", True)]
        if ours.exit_code != theirs.exit_code:
            found.append((None, f"exit code {ours.exit_code}, but {theirs.exit_code} in plain dbt"))
        for name, step in steps.items():
            for node, wanted in step.get("expect", {}).items():
                got = (ours.actions.get(node), ours.reasons.get(node))
                if wanted not in got:
                    found.append((name, f"{node}: expected {wanted}, got {got}"))
            if step.get("says", "") not in ours.output:
                found.append((name, f"hodor did not say: {step['says']}"))
        for node, row in theirs.results.items():
            if row["status"] == "error" and not steps.get(owner(node), {}).get("errors"):
                found.append((owner(node), f"{node} errors in plain dbt: {row['message']}"))
        for case, text in found:
            faults[case if case in chosen else None].append(f"round {number}: {text}")
    assert nodes_run, "no round ran a node"
    return faults


def contents(project):
    """Every relation's kind, comment, columns and rows."""
    found = {}
    with duckdb.connect(project.root / "wh.duckdb", config={"file_search_path": str(project.root)}) as db:
        listed = db.execute(
            "select table_schema, table_name, table_type, table_comment"
            " from information_schema.tables where table_catalog = 'wh'"
        ).fetchall()
        for schema, name, *about in listed:
            relation = f'"{schema}"."{name}"'
            try:
                columns = [row[:2] for row in db.execute(f"describe {relation}").fetchall()]
                rows = Counter(db.execute(_rows_query(relation, columns)).fetchall())
                found[relation] = (about, columns, rows)
            except duckdb.Error as error:
                found[relation] = type(error).__name__
    return found


def _rows_query(relation, columns):
    cells = [f'"{c}" is null' if _STAMP.search(c) else f'"{c}"::varchar' for c, _ in columns]
    return f"select {', '.join(cells)} from {relation}"


def _run(project, command, round_, steps):
    for step in (round_, *steps):
        project.write(step.get("files", {}))
    files = [
        path for part in ("models", "snapshots", "tests") for path in (project.root / part).rglob("*.sql")
    ]
    tables = sorted({name for path in files for name in _SOURCE.findall(path.read_text())})
    project.write(
        {"models/_raw.yml": {"sources": [{"name": "raw", "tables": [{"name": t} for t in tables]}]}}
    )
    project.sql(
        ";".join(["create schema if not exists raw", *(s["sql"] for s in (round_, *steps) if "sql" in s)])
    )
    if "save_state" in round_:
        shutil.copytree(project.root / "target", project.root / round_["save_state"])
    return project.dbt(command, **round_.get("env", {}))


def _outcomes(run):
    return {name: (row["status"], row["failures"] or 0) for name, row in run.results.items()}


def _differences(theirs, ours):
    return [
        (name, f"{name} is {ours.get(name)}, but {theirs.get(name)} in plain dbt")
        for name in sorted(theirs.keys() | ours.keys())
        if theirs.get(name) != ours.get(name)
    ]
