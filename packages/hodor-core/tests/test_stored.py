import json

from hypothesis import given, settings
from hypothesis import strategies as st

from hodor import Record, Relation
from hodor.model.trace import Evidence, Notes, read_build, read_notes, read_upstreams

# As the first format version writes it. Later releases must still read these notes.
FORMAT_1 = {
    "notes": {
        "kind": "table",
        "relation": ["wh", "main", "orders"],
        "parents": ["source.shop.raw.orders"],
        "cause": "wh.raw.orders changed",
        "blame": ["wh.raw.orders"],
        "seconds": 1.5,
        "verdict": "agrees",
    },
    "evidence": {"generation": ["1f0c2a7e", ""], "reusable": True, "settled": True},
}
RECORD = Record(
    *["x"] * 13,
    hash_version="h",
    sql_facts=json.dumps(FORMAT_1),
    built_at_ms=5,
    upstreams='{"wh.raw.orders": "1"}',
)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=4,
)
seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)


def test_a_record_of_the_first_format():
    build = read_build(RECORD, "h")
    assert build.notes == read_notes(RECORD)
    assert (build.notes.relation, build.notes.seconds) == (Relation("wh", "main", "orders"), 1.5)
    assert build.upstreams == read_upstreams(RECORD) == {"wh.raw.orders": "1"}


def test_another_hash_version_keeps_its_notes_but_proves_nothing():
    record = RECORD._replace(sql_facts=json.dumps(FORMAT_1 | {"evidence": "of some later shape"}))
    assert read_build(RECORD, "other") is None
    assert read_notes(record).cause == "wh.raw.orders changed"


def test_deep_nesting_is_only_garbage():
    record = RECORD._replace(sql_facts='{"x":' + "[" * 100_000)
    assert (read_build(record, "h"), read_notes(record)) == (None, Notes())


@seeded
@given(st.none() | st.text() | json_values.map(json.dumps))
def test_garbage_proves_nothing(text):
    record = RECORD._replace(sql_facts=text, upstreams=text)
    assert read_build(record, "h") is None
    assert read_notes(record) == Notes()
    assert isinstance(read_upstreams(record), dict)


@seeded
@given(st.sampled_from(Evidence.__struct_fields__), json_values)
def test_a_damaged_field_is_refused_or_has_its_type(field, value):
    damaged = FORMAT_1 | {"evidence": FORMAT_1["evidence"] | {field: value}}
    build = read_build(RECORD._replace(sql_facts=json.dumps(damaged)), "h")
    assert build is None or (isinstance(build.evidence.settled, bool) and build.fresh_as_of_ms <= 5)
