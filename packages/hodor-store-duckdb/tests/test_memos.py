"""Versions made from memos and stored bytes, against those made from every row, in a real file."""

import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from hodor import Relation, Unknown
from hodor_duckdb import hodor_probe
from hodor_duckdb.storage import WINDOW_ROWS
from tests.support.memory import Memory, remembering

T = Relation("wh", "main", "t")
ROWS = 4 * WINDOW_ROWS + 1000
# Constant, repeating and nested columns, since those are where stored forms look most alike.
QUERY = (
    "select i as id, ((i + {k}) % 2)::int as v, {k} // 2 as same, (i % 7)::varchar as word,"
    " {{'a': [{k} // 4]}} as nested from range({rows}) as r(i)"
)
WRITES = {
    "insert": "insert into t by name select -{n} as id",
    "long insert": "insert into t from t limit 130000",
    "update": "update t set v = v + 1 where id = {n}",
    "update of text": "update t set word = word || 'x' where id = {n}",
    "update to null": "update t set same = null where id = {n}",
    "swap": "update t set v = 1 - v where id in ({n}, {n} + 1)",
    "delete": "delete from t where id = {n}",
    "delete of a row group": f"delete from t where id // {WINDOW_ROWS} = {{n}} % 3",
    "delete of the tail": "delete from t where id > {n}",
    "delete and insert": "delete from t where id = {n}; insert into t by name select {n} as id",
    "replace": f"create or replace table t as {QUERY}",
    "replace in the same blocks": f"drop table t; checkpoint; create table t as {QUERY}; checkpoint",
    "truncate and load": f"truncate t; insert into t by name {QUERY}",
    "new column": "alter table t drop if exists extra; alter table t add extra int default {k}",
    "retype": "alter table t alter same type int using same + 1",
    "swap of names": "alter table t rename v to x; alter table t rename same to v;"
    " alter table t rename x to same",
    "undone, but stored anew": "begin; update t set v = 9 where id = {n}; rollback",
}
NOT_WRITES = {
    "rollback": "begin; delete from t where id = {n}; insert into t (id) values (1); rollback",
    "vacuum": "vacuum analyze t",
    "checkpoint": "checkpoint",
    "neighbour": "create or replace table other as from range({n}); checkpoint",
}


# On eleven windows, with the most that must be read after each.
BUILDS = {
    "new table": ("create or replace table t as from t", 2),
    "filtered": ("create or replace table t as from t where id % 10 > 0", 5),
    "short first group": ("create or replace table t as from t where id < 999 union all from t", 11),
    "one row": ("insert into t (id) values (-1)", 4),
    "many rows": ("insert into t from t limit 130000", 3),
    "early update": ("update t set v = 7 where id = 5", 4),
    "early row replaced": ("delete from t where id = 5; insert into t (id) values (5)", 3),
    "early group deleted": ("delete from t where id < 130000", 11),
    "groups thinned": ("delete from t where id between 500000 and 750000 and id % 3 > 0", 11),
    "all groups thinned": ("delete from t where id % 10 < 4", 11),
    "last rows replaced": ("delete from t where id > 1150000; insert into t from t limit 9", 5),
}


class Database:
    """A `Warehouse` that can be closed and opened again."""

    adapter_type, timeout_seconds = "duckdb", 600

    def __init__(self, path):
        self.path, self.profile, self.sent = path, {}, []
        self.connection = duckdb.connect(path)

    def query(self, sql):
        self.sent.append(sql)
        with self.connection.cursor() as cursor:
            return cursor.execute(sql).fetchall()

    def restart(self, between=lambda: None, *, checkpoint=True):
        if not checkpoint:
            self.query("pragma disable_checkpoint_on_shutdown")
        self.connection.close()
        between()
        self.connection = duckdb.connect(self.path)

    def look(self, memory=None, relation=T):
        probe, self.sent = hodor_probe(self), []
        return remembering(probe, memory).inspect([relation])[relation]

    @property
    def has_read_rows(self):
        return any("hash(c0" in sql for sql in self.sent)

    @property
    def windows_read(self):
        ranges = re.findall(r"rowid between (\d+) and (\d+)", " ".join(self.sent))
        return sum(int(last) + 1 - int(first) for first, last in ranges) // WINDOW_ROWS


@pytest.fixture
def db(tmp_path):
    db = Database(tmp_path / "wh.duckdb")
    db.query(f"create table t as {QUERY.format(k=0, rows=ROWS)}")
    yield db
    db.connection.close()


@pytest.mark.parametrize("seed", range(int(os.environ.get("HODOR_WRITE_SEEDS", "2"))))
def test_no_write_is_missed(db, seed, tmp_path):
    chance, backup = random.Random(seed), tmp_path / "backup"
    frugal, thorough, fickle = Memory(), Memory(reads=True), Memory()
    contents = {}

    def check():
        fickle.reads, fickle.built = chance.random() < 0.3, {T} if chance.random() < 0.5 else set()
        fickle.kept = {} if chance.random() < 0.2 else fickle.kept
        content = db.look().version
        assert db.look(thorough).version == content
        for memory in (frugal, fickle):
            found = db.look(memory)
            assert contents.setdefault(found.version, content) == content
            assert found.unread or found.version == content

    def play(sql):
        db.query(sql.format(n=chance.randrange(ROWS), k=chance.randrange(8), rows=ROWS))

    def commit_late():
        with db.connection.cursor() as late:
            late.execute(f"begin; delete from t where id = {chance.randrange(WINDOW_ROWS)}")
            play(WRITES["insert"])
            check()
            late.execute("commit")

    def restore():
        db.restart(lambda: shutil.copy(backup, db.path))

    def copy():
        db.restart(lambda: Path(shutil.copy(db.path, tmp_path / "copy")).replace(db.path))

    events = [*WRITES.values(), *NOT_WRITES.values(), commit_late, restore, restore, copy]
    events += [lambda: db.restart(checkpoint=False)] * 2
    db.restart(lambda: shutil.copy(db.path, backup))
    check()
    for event in chance.sample(events, len(events)):
        event() if callable(event) else play(event)
        if chance.random() < 0.5:
            check()
        if chance.random() < 0.7:
            db.restart()
            check()
    assert len(set(contents.values())) > 8 and any(version.startswith("unread") for version in contents)


def test_values_that_cancel_in_duckdbs_own_checksum_are_told_apart(db):
    memory, versions, layouts = Memory(), set(), set()
    for k in (0, 1):
        db.restart(db.path.unlink)
        db.query(f"create table t as {QUERY.format(k=k, rows=ROWS)}")
        db.restart()
        versions.add(db.look(memory).version)
        layouts.add(str(db.query("from pragma_storage_info('t')")))
    assert (len(layouts), len(versions)) == (1, 2)


@pytest.mark.parametrize("reads", [False, True])
@pytest.mark.parametrize(("write", "most_read"), BUILDS.values(), ids=BUILDS)
def test_a_builds_version_outlasts_what_is_no_write(db, reads, write, most_read):
    memory = Memory(reads=reads)
    db.query(f"create or replace table t as {QUERY.format(k=0, rows=10 * WINDOW_ROWS + 9)}")
    db.restart()
    db.look(memory)
    db.query(write)
    memory.built = {T}
    built = db.look(memory)
    assert built.by_content if reads else db.windows_read <= most_read
    memory.built, memory.reads = set(), False
    db.restart()
    assert db.look(memory).version == built.version
    for sql in NOT_WRITES.values():
        db.query(sql.format(n=5))
        assert db.look(memory).version == built.version
    db.restart()
    db.look(memory)
    assert db.look(memory).version == built.version and not db.has_read_rows


def test_a_table_keeps_its_first_version_once_it_is_read_and_when_it_gets_the_same_rows(db):
    memory = Memory()
    db.restart()
    first, memory.reads = db.look(memory).version, True
    assert db.look(memory).version == first and db.has_read_rows
    for k, is_same in ((0, True), (1, False)):
        db.query(f"create or replace table t as {QUERY.format(k=k, rows=ROWS)} order by id desc")
        assert (db.look(memory).version == first) == is_same


def test_after_one_new_row_only_the_last_window_is_read(db):
    memory = Memory(reads=True)
    db.restart()
    db.look(memory)
    db.query(WRITES["insert"].format(n=1))
    found = db.look(memory)
    assert db.windows_read == 1
    assert found.by_content and found.version == db.look().version


def test_the_bases_memo_gives_its_version(db):
    theirs, ours = Memory(reads=True), Memory()
    db.restart()
    version = db.look(theirs).version
    assert db.look(ours).version != version
    ours.in_base = theirs.kept
    assert db.look(ours).version == version and not db.has_read_rows


@pytest.mark.parametrize("memo", ["", "{", "[1]", "[1, 2, 3]", '[1, {"a": "b"}, true]', "null"])
def test_a_damaged_memo_counts_as_none(db, memo):
    memory = Memory(reads=True)
    memory.kept[T] = memo
    assert db.look(memory).version == db.look().version


def test_a_table_that_is_not_worth_a_look_has_only_its_columns(db):
    memory = Memory()
    memory.refusal = "nobody asks"
    found = db.look(memory)
    assert not db.has_read_rows and found == Unknown("nobody asks", db.look().columns)


@pytest.mark.parametrize("column", ["rowid int", "twice as (id * 2)"])
def test_a_table_whose_storage_does_not_tell_all_is_read_whole(db, column):
    db.query(f"drop table t; create table t (id int, a int, {column}); insert into t (id) from range({ROWS})")
    db.restart()
    assert db.look(Memory()).version == db.look().version


def test_a_table_whose_blocks_take_too_long_is_not_read_instead(db):
    db.restart()
    db.timeout_seconds = 0
    assert "in time" in db.look(Memory()).why and not db.has_read_rows


def test_the_file_stays_locked(db):
    db.restart()
    assert db.look(Memory()).unread
    opening = [sys.executable, "-c", "import duckdb, sys; duckdb.connect(sys.argv[1])", db.path]
    assert "lock" in subprocess.run(opening, capture_output=True, text=True).stderr


@pytest.mark.parametrize("how", ["clone", "refill"])
def test_a_copy_at_an_unread_version(db, how):
    memory, target = Memory(), T._replace(name="copy")
    db.query("create table copy as from t limit 1")
    db.restart()
    found, probe = db.look(memory), remembering(hodor_probe(db), memory)
    options = {"version": found.version} | ({"independent": True} if how == "clone" else {})
    getattr(probe, how)(T, target, **options)
    content = db.look().version
    assert found.unread and db.look(relation=target).version == content
    db.query(WRITES["update"].format(n=3))
    with pytest.raises(duckdb.Error, match="has changed"):
        getattr(probe, how)(T, target, **options)
    assert db.look(relation=target).version == content
