import json
from types import SimpleNamespace

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hodor import Record, Relation, Scope, SupportsDDL
from hodor.config.masking import Secrets
from hodor.model.notes import Notes
from hodor.state.codec import read_notes
from hodor.state.sealing import SealedStore

SCOPE = Scope("shop", "prod")


class Rows(list):
    """Keeps every record, as a store does for different keys."""

    append = list.extend

    def latest(self, *_, **__):
        return list(self)

    elsewhere = latest

    def history(self, *_, unique_ids=None, **__):
        return [record for record in self if unique_ids is None or record.unique_id in unique_ids]


def to_json(value):
    return msgspec.json.encode(value).decode()


def record(database, at=1, source="raw"):
    relation = Relation(database.lower(), "main", "a")
    notes = Notes(kind="table", relation=relation, spelled=relation._replace(database=database), cause=source)
    return Record(
        *("id", "run", at, *SCOPE, str(relation), "model.shop.a", "model", "on", "build", "why", "build"),
        status="success",
        hash_version="1",
        sql_facts=to_json({"notes": notes}),
        built_at_ms=at,
        upstreams=to_json({source: "1:0123cafe0123456789abcdef01234567"}),
        test_result=to_json({"status": "fail", "message": f"got\n{database.upper()}"}),
    )


def store(rows, *secrets):
    return SealedStore(rows, Secrets(secrets))


@settings(derandomize=True, deadline=None)
@given(st.text(min_size=1) | st.sampled_from(["a", "1", "cafe", "table", "notes", "fail", "*", "İx", "ΟΔΟΣ"]))
def test_any_secret_gives_the_record_back(secret):
    rows, written = Rows(), record(secret, source=f"{secret}.raw.t")
    store(rows, secret).append([written])
    assert read_notes(rows[0]).kind == "table" and json.loads(rows[0].test_result)["status"] == "fail"
    assert store(rows, "other", secret).latest(SCOPE, 0) == [written]
    assert list(store(rows, secret).history(SCOPE, unique_ids=["model.shop.a"])) == [written]


@pytest.mark.parametrize("secret", ["Hush_Db", 'Hush"Db', "Hush.Db", "Hush\\Db", "Hüsh Db"])
def test_no_column_holds_it_and_another_letter_case_reads_it(secret):
    rows, written = Rows(), record(secret, source=str(Relation(secret, "raw", "t")))
    store(rows, secret).append([written])
    assert secret[:4].lower() not in " ".join(map(str, rows[0])).lower()
    assert store(rows, secret.upper()).elsewhere(SCOPE, 0) == [written]


def test_without_the_secret_no_name_is_garbled_and_no_evidence_is_trusted():
    rows = Rows()
    store(rows, "Hush").append([record("Hush"), record("open", source="hush.raw.t")])
    (known,) = store(rows, "Other").elsewhere(SCOPE, 0)
    assert (known.node_key, known.hash_version) == ("open.main.a", None)
    assert [one.node_key for one in store(rows).history(SCOPE)] == ["*****.main.a", "open.main.a"]


def test_only_a_nodes_last_build_counts_however_its_key_was_stored():
    rows = Rows()
    store(rows, "Hush").append([record("Hush", at=2)])
    store(rows).append([record("Hush", at=1)])
    assert store(rows, "Hush").latest(SCOPE, 0) == [record("Hush", at=2)]
    assert store(rows).latest(SCOPE, 0) == []


def test_ddl_is_offered_only_if_the_store_has_it():
    assert not isinstance(store(Rows()), SupportsDDL)
    assert store(SimpleNamespace(ddl=lambda: "create")).ddl() == "create"
