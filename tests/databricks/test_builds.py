"""One project through a history of changes, with hodor and, beside it, with plain dbt."""

import re
from dataclasses import dataclass

import pytest

from tests.databricks.contents import contents
from tests.support.project import Project, Run

ROWS = "select 1 as id, 'a' as label union all select 2, 'b'"
SOURCES = ("orders", "steady", "recreated", "emptied", "widened", "reordered", "behind_a_view", "by_path")
STRATEGIES = {
    "append": "",
    "merge": "unique_key='id'",
    "delete+insert": "unique_key='id'",
    "insert_overwrite": "partition_by='label'",
    "replace_where": "incremental_predicates='id > 0'",
}
INCREMENTALS = [f"by_{strategy.replace('+', '_')}" for strategy in STRATEGIES]
ALWAYS_BUILT = {"piling_up": "not_settled", "shuffled": "volatile_sql", "by_identifier": "unknown_upstream"}
NEW_ROWS = "{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}"


def source(name):
    return f"{{{{ source('raw', '{name}') }}}}"


def project_files(catalog, raw):
    view = "{{ config(materialized='view') }}"
    models = {f"of_{name}": f"select * from {source(name)}" for name in SOURCES if name != "by_path"} | {
        "of_behind_a_view": f"select * from `{catalog}`.{raw}.unmanaged",
        "staged": f"{view} select id, label from {source('orders')}",
        "of_orders": "select id, upper(label) as label from {{ ref('staged') }}",
        "star_view": f"{view} select * from {source('widened')}",
        "of_seed": "select code, name from {{ ref('countries') }}",
        "of_function": f"select `{catalog}`.{raw}.hodor_scale(id) as id from {source('steady')}",
        "reformatted": f"select s.id, nvl(s.label, 'x') as label from {source('steady')} as s",
        "edited": f"select id from {source('steady')}",
        "tampered": f"select id from {source('steady')}",
        "dropped": f"select id from {source('steady')}",
        "documented": f"{{{{ config(persist_docs={{'columns': true}}) }}}} select id from {source('steady')}",
        "in_dialect": f"""select s.id::bigint as id, n, if(s.id > 1, 'x', `label`) as label,
            try_cast(label as int) as t, named_struct('a', s.id).a as a,
            transform(array(s.id), x -> x + 1)[0] as b,
            timestampdiff(day, timestamp '2026-01-01', timestamp '2026-01-03') as days
            from {source("steady")} s lateral view explode(array(1, 2)) numbers as n
            qualify row_number() over (partition by s.id order by n) = 1""",
        "by_two_part_name": f"select id from {raw}.`behind_a_view`",
        "by_identifier": f"select id from identifier('`{catalog}`.{raw}.behind_a_view')",
        "mine": f"select id from {source('steady')} where current_user() is not null",
        "hooked": "{{ config(post_hook=['optimize {{ this }}',"
        " 'analyze table {{ this }} compute statistics']) }}"
        f" select id from {source('steady')}",
        "shuffled": f"select id from {source('steady')} where rand() < 2",
        "piling_up": "{{ config(materialized='incremental', incremental_strategy='append') }}"
        f" select id from {source('steady')}",
    }
    for name, (strategy, more) in zip(INCREMENTALS, STRATEGIES.items(), strict=True):
        config = f"{{{{ config(materialized='incremental', incremental_strategy='{strategy}', {more}) }}}}"
        models[name] = f"{config} select id, label from {{{{ ref('of_orders') }}}} {'' if more else NEW_ROWS}"
    only_a_and_b = {"accepted_values": {"name": "few_labels", "arguments": {"values": ["A", "B"]}}}
    only_a_and_b["accepted_values"]["config"] = {"severity": "warn"}
    return {f"models/{name}.sql": sql for name, sql in models.items()} | {
        "seeds/countries.csv": "code,name\nse,Sweden\n",
        "snapshots/history.sql": "{% snapshot history %}"
        "{{ config(unique_key='id', strategy='check', check_cols='all', state={'lag_tolerance': '0s'}) }}"
        " select id, label from {{ ref('of_orders') }} {% endsnapshot %}",
        "tests/known_warning.sql": "{{ config(severity='warn') }} select * from {{ ref('of_steady') }}",
        "models/properties.yml": {
            "sources": [
                {"name": "raw", "database": catalog, "schema": raw, "tables": [{"name": n} for n in SOURCES]}
            ],
            "models": [
                {"name": "of_orders", "columns": [{"name": "label", "data_tests": [only_a_and_b]}]},
                {"name": "documented", "columns": [{"name": "id", "description": "The key"}]},
            ],
        },
    }


@dataclass
class Step:
    run: Run
    plain: Run
    contents: dict
    plain_contents: dict
    statements: list | None

    @property
    def built(self):
        return {
            name: self.run.reasons[name] for name, action in self.run.actions.items() if action == "build"
        }


class Twins:
    def __init__(self, workspace, folder):
        self.workspace, self.catalog = workspace, workspace.catalog
        self.raw, ops = workspace.new_schema(self.catalog), workspace.new_schema(self.catalog)
        self.schemas = [workspace.schema_name(self.catalog) for _ in range(2)]
        self.projects = [
            Project(
                folder / mode,
                {"prod": workspace.target(self.catalog, schema, hodor_schema=ops)},
                env=workspace.env | {"HODOR_MODE": mode},
            )
            for mode, schema in zip(("on", "off"), self.schemas, strict=True)
        ]

    def write(self, files):
        for project in self.projects:
            project.write(files)

    def in_raw(self, *statements):
        for statement in statements:
            self.workspace.sql(statement.replace("@", f"`{self.catalog}`.{self.raw}."))

    def in_targets(self, *statements):
        for schema in self.schemas:
            for statement in statements:
                self.workspace.sql(statement.replace("@", f"`{self.catalog}`.{schema}."))

    def build(self):
        rig = self.workspace.rig
        plain = self.projects[1].dbt()
        if rig:
            rig.take_statements()
        run = self.projects[0].dbt()
        assert run.exit_code == 0, run.output
        held = (contents(self.workspace, self.catalog, schema) for schema in self.schemas)
        return Step(run, plain, *held, rig and rig.take_statements())


@pytest.fixture(scope="module")
def twins(workspace, tmp_path_factory):
    twins = Twins(workspace, tmp_path_factory.mktemp("twins"))
    twins.in_raw(
        *(f"create table @{name} as {ROWS}" for name in SOURCES),
        "insert into @steady values (3, 'c')",
        "create view @unmanaged as select id from @behind_a_view",
        "create function @hodor_scale(n int) returns int return n * 2",
    )
    twins.write(project_files(twins.catalog, twins.raw))
    if workspace.rig:
        path = workspace.rig.location(f"{twins.catalog}.{twins.raw}.by_path")
        twins.write({"models/of_by_path.sql": f"select * from delta.`{path}`"})
    return twins


@pytest.fixture(scope="module")
def steps(twins):
    steps = {"first": twins.build(), "second": twins.build()}

    twins.in_raw(
        "optimize @steady",
        "vacuum @steady",
        "analyze table @steady compute statistics",
        "alter table @orders set tblproperties ('team' = 'sales')",
        "alter table @orders alter column label comment 'A letter'",
        "delete from @orders where id = 99",
        "insert into @orders select * from @steady where id = 99",
    )
    twins.in_targets("optimize @by_append", "analyze table @of_orders compute statistics")
    reformatted = f"SELECT t.id, -- key\n nvl(t.label, 'x') AS label FROM {source('steady')} t"
    twins.write({"models/reformatted.sql": reformatted})
    steps["maintenance"] = twins.build()

    twins.in_raw(
        "insert into @orders values (3, 'c')",
        "update @orders set label = 'b' where id = 1",
        "drop table @recreated",
        "create table @recreated as select 5 as id, 'new' as label",
        "create or replace table @emptied as select * from @steady where false",
        "alter table @widened add columns (extra int)",
        "alter table @reordered alter column label first",
        "delete from @behind_a_view where id = 1",
        "delete from @by_path where id = 1",
        "create or replace function @hodor_scale(n int) returns int return n * 3",
    )
    twins.in_targets("delete from @tampered where id = 1", "drop table @dropped")
    twins.write({"models/edited.sql": f"select id + 1 as id from {source('steady')}"})
    twins.write({"seeds/countries.csv": "code,name\nse,Sverige\n"})
    steps["changes"] = twins.build()
    return steps


@pytest.mark.parametrize("name", ["first", "second", "maintenance", "changes"])
def test_the_warehouse_and_the_outcomes_are_plain_dbts(steps, name):
    step = steps[name]
    assert step.contents.keys() >= {"countries", "staged", "history", *INCREMENTALS}
    assert step.contents == step.plain_contents
    assert (step.run.exit_code, step.run.statuses) == (step.plain.exit_code, step.plain.statuses)
    assert step.run.warnings == [] and "0 fail-open errors" in step.run.output


def test_the_first_run_builds_everything(steps):
    assert steps["first"].built == dict.fromkeys(steps["first"].run.results, "no_history")


def test_only_incremental_models_need_a_second_build(steps):
    assert steps["second"].built.keys() <= {"history", *INCREMENTALS, *ALWAYS_BUILT}


def test_maintenance_and_writes_of_no_rows_build_nothing(steps):
    assert steps["maintenance"].built == ALWAYS_BUILT
    assert steps["maintenance"].run.statuses["known_warning"] == "warn"


def test_each_change_builds_just_what_it_reaches(steps, workspace):
    new_data = ["of_orders", "of_recreated", "of_emptied", "of_widened", "of_reordered", "of_behind_a_view"]
    new_data += [
        "by_two_part_name",
        "history",
        "few_labels",
        *INCREMENTALS,
        *(["of_by_path"] if workspace.rig else []),
    ]
    assert steps["changes"].built == ALWAYS_BUILT | dict.fromkeys(new_data, "new_upstream_data") | {
        "star_view": "select_star_view",
        "of_function": "upstream_code_changed",
        "countries": "code_changed",
        "of_seed": "upstream_code_changed",
        "edited": "code_changed",
        "tampered": "target_modified",
        "dropped": "relation_missing",
    }


def test_a_reused_node_sends_nothing(steps, rig):
    senders = [re.search(r'"node_id": "\w+\.shop\.(\w+)', text) for text in steps["maintenance"].statements]
    assert {sender[1] for sender in senders if sender} == ALWAYS_BUILT.keys()
    assert senders.count(None) <= 25


def test_an_unreadable_table_builds_only_its_reader(steps, twins, rig):
    rig.fail(r"describe history \S+`recreated`")
    run = twins.projects[0].dbt("build -s of_recreated of_emptied of_steady")
    assert run.reasons == {
        "of_recreated": "unknown_upstream",
        "of_emptied": "no_new_data",
        "of_steady": "no_new_data",
        "known_warning": "no_new_data",
    }
    explained = twins.projects[0].hodor("explain -s of_recreated")
    assert explained.exit_code == 0 and "PERMISSION_DENIED" in explained.output, explained.output


def test_the_token_is_in_no_log_record_or_artifact(steps, twins, workspace):
    project = twins.projects[0]
    (token,) = (value for name, value in workspace.env.items() if name.endswith("DATABRICKS_TOKEN"))
    texts = [step.run.output for step in steps.values()]
    texts += [statement for step in steps.values() for statement in step.statements or ()]
    texts += [(project.root / name).read_text() for name in ("logs/dbt.log", "target/run_results.json")]
    assert not any(token in text for text in texts)
