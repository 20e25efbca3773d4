from types import SimpleNamespace

import pytest

from hodor import HodorError, Unknown
from hodor_delta import hodor_probe
from tests.support.rig import RigError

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
    stays_managed = before.get("target") == "MANAGED"
    assert schema.catalog() == before | {"target": "MANAGED" if stays_managed else table_type}
    assert rows(schema) == [(1, "a"), (2, "b")]


@pytest.mark.parametrize("occupant", ["table", "clone"])
def test_a_table_keeps_its_tags_and_its_history(schema, probe, occupant):
    schema.create("source")
    for statement in (
        *OCCUPANTS[occupant],
        "alter table @source set tags ('tier' = 'gold')",
        "alter table @target set tags ('team' = 'sales')",
        "alter table @target alter column label set tags ('pii' = 'name')",
    ):
        schema.sql(statement)
    history = "select version, `timestamp` from (describe history @target)"
    tags, commits = schema.tags(), set(schema.sql(history))
    clone(schema, probe)
    assert rows(schema) == [(1, "a"), (2, "b")]
    assert schema.tags() == tags and len(tags) == 3
    assert set(schema.sql(history)) > commits


@pytest.mark.parametrize("cause", ["mask", "filter", "history"])
def test_a_table_that_cannot_be_replaced_in_place_is_not_dropped(schema, probe, rig, cause):
    schema.create("source")
    schema.sql(f"create table @target as {MINE}")
    if cause == "mask":
        schema.sql("alter table @target alter column label set mask @hide")
    elif cause == "filter":
        schema.sql("alter table @target set row filter @is_one on (id)")
    else:
        rig.fail(r"describe history \S+`target`")
    with pytest.raises(HodorError, match=f"cannot be replaced in place.*{cause}"):
        clone(schema, probe, independent=True)
    assert_untouched(schema, {"source": "MANAGED", "target": "MANAGED"})


def test_a_shallow_clone_is_swapped_where_it_cannot_be_replaced(schema, probe, rig):
    schema.create("source")
    for statement in OCCUPANTS["clone"]:
        schema.sql(statement)
    before = schema.catalog()
    rig.fail("^create or replace", "[INVALID_PARAMETER_VALUE] A shallow clone cannot be overwritten.")
    clone(schema, probe)
    assert schema.catalog() == before and rows(schema) == [(1, "a"), (2, "b")]


def test_only_a_shallow_clone_blocks_the_drop_of_its_source(schema, probe, rig):
    schema.create("source")
    clone(schema, probe, target="deep", independent=True)
    clone(schema, probe)
    with pytest.raises(RigError, match="CANNOT_DROP_BASE_TABLE_REFERENCED_BY_SHALLOW_CLONE"):
        schema.sql("drop table @source")
    schema.sql("drop table @target")
    schema.sql("drop table @source")
    assert rows(schema, "deep") == [(1, "a"), (2, "b")]


@pytest.mark.parametrize("independent", [False, True])
def test_a_source_made_again_during_the_call_is_not_cloned(schema, databricks, before, independent):
    def query(sql):
        if " clone " in sql:
            schema.sql("drop table @source force")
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
    schema.sql(f"create view @target as {MINE}")
    rig.fail("^drop .*`target`")
    with pytest.raises(HodorError, match="PERMISSION_DENIED"):
        clone(schema, probe)
    assert_untouched(schema, {"source": "MANAGED", "target": "VIEW"})


@pytest.mark.parametrize("error", [ConnectionError, KeyboardInterrupt])
def test_a_lost_answer_leaves_no_staged_table(schema, databricks, error):
    def query(sql):
        rows = databricks.query(sql)
        if " clone " in sql:
            raise error
        return rows

    schema.create("source")
    schema.sql(f"create view @target as {MINE}")
    with pytest.raises((HodorError, KeyboardInterrupt)):
        clone(schema, hodor_probe(SimpleNamespace(adapter_type="databricks", query=query)))
    assert_untouched(schema, {"source": "MANAGED", "target": "VIEW"})


def test_a_staged_table_that_could_not_be_dropped_goes_with_the_next_clone(schema, probe, rig):
    schema.create("source")
    schema.sql(f"create view @target as {MINE}")
    rig.fail("^drop ")
    with pytest.raises(HodorError, match=r"drop .*hodor_clone_\w+ yourself"):
        clone(schema, probe)
    assert len(schema.catalog()) == 3
    rig.fail()
    schema.sql("drop view @target")
    clone(schema, probe)
    assert schema.catalog() == {"source": "MANAGED", "target": "MANAGED_SHALLOW_CLONE"}


def test_a_refused_rename_still_leaves_the_clone(schema, probe, rig):
    schema.create("source")
    schema.sql(f"create view @target as {MINE}")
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
    schema.sql("drop table @source force")
    (state,) = schema.states("target")
    assert isinstance(state, Unknown)
    schema.create("source")
    clone(schema, probe)
    assert rows(schema) == [(1, "a"), (2, "b")]
