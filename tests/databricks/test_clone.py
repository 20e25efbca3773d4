from types import SimpleNamespace

import pytest

from hodor import HodorError, Unknown
from hodor_delta import hodor_probe

MINE = "select 9 as id, 'mine' as label"
OCCUPANTS = {
    "nothing": (),
    "table": (f"create table @target as {MINE}",),
    "view": (f"create view @target as {MINE}",),
    "clone": (f"create table @other as {MINE}", "create table @target shallow clone @other"),
}


def clone(schema, probe, source="source", target="target", *, independent=False):
    probe.clone(schema[source], schema[target], version=schema.version(source), independent=independent)


def rows(schema, name="target"):
    return schema.sql(f"select id, label from @{name} order by id")


@pytest.fixture(params=OCCUPANTS)
def before(request, schema):
    """The schema's relations, with a source, and something or nothing where the clone goes."""
    schema.create("source")
    for statement in OCCUPANTS[request.param]:
        schema.sql(statement)
    return schema.catalog()


def assert_untouched(schema, before):
    assert schema.catalog() == before
    assert "target" not in before or rows(schema) == [(9, "mine")]


@pytest.mark.parametrize(("independent", "table_type"), [(False, "MANAGED_SHALLOW_CLONE"), (True, "MANAGED")])
def test_a_clone_replaces_anything(schema, probe, before, independent, table_type):
    clone(schema, probe, independent=independent)
    assert schema.catalog() == before | {"target": table_type}
    assert rows(schema) == [(1, "a"), (2, "b")]


@pytest.mark.parametrize("independent", [False, True])
def test_a_source_made_again_during_the_call_is_not_cloned(schema, databricks, before, independent):
    def query(sql):
        if " clone " in sql:
            schema.sql("drop table @source")
            schema.sql("create table @source as select 7 as id, 'new' as label")
        return databricks.query(sql)

    probe = hodor_probe(SimpleNamespace(adapter_type="databricks", query=query))
    with pytest.raises(HodorError, match="no longer at version"):
        clone(schema, probe, independent=independent)
    assert_untouched(schema, before)


def test_a_refused_clone_loses_nothing(schema, probe, before, rig):
    rig.fail(" clone ")
    with pytest.raises(HodorError, match="PERMISSION_DENIED"):
        clone(schema, probe)
    assert_untouched(schema, before)


def test_a_refused_drop_leaves_no_staged_table(schema, probe, rig):
    schema.create("source")
    schema.sql(f"create table @target as {MINE}")
    rig.fail("^drop .*`target`")
    with pytest.raises(HodorError, match="PERMISSION_DENIED"):
        clone(schema, probe)
    assert_untouched(schema, {"source": "MANAGED", "target": "MANAGED"})


def test_a_refused_rename_still_leaves_the_clone(schema, probe, rig):
    schema.create("source")
    schema.sql(f"create table @target as {MINE}")
    rig.fail(" rename to ")
    clone(schema, probe)
    assert schema.catalog() == {"source": "MANAGED", "target": "MANAGED_SHALLOW_CLONE"}


def test_a_clone_of_a_shallow_clone_is_deep(schema, probe):
    schema.create("source")
    clone(schema, probe)
    clone(schema, probe, "target", "second")
    assert schema.catalog()["second"] == "MANAGED"
    assert rows(schema, "second") == [(1, "a"), (2, "b")]


def test_a_source_that_was_compacted_and_vacuumed_can_be_cloned(schema, probe, rig):
    schema.create("source")
    for statement in (
        "insert into @source values (3, 'c')",
        "optimize @source",
        "vacuum @source retain 0 hours",
    ):
        schema.sql(statement)
    clone(schema, probe)
    assert rows(schema) == [(1, "a"), (2, "b"), (3, "c")]


@pytest.mark.parametrize("external", ["source", "target"])
def test_an_external_table_takes_no_part(schema, probe, rig, external):
    schema.create("source", "target")
    rig.relabel(f"{schema.name}.{external}", "EXTERNAL")
    with pytest.raises(HodorError, match=f"{external} is not a managed table"):
        clone(schema, probe)


def test_a_shallow_clone_whose_source_is_gone_has_no_version(schema, probe, rig):
    schema.create("source")
    clone(schema, probe)
    schema.sql("drop table @source")
    (state,) = schema.states("target")
    assert isinstance(state, Unknown)
    schema.create("source")
    clone(schema, probe)
    assert rows(schema) == [(1, "a"), (2, "b")]
