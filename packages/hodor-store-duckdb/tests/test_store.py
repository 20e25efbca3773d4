import os
import subprocess
import sys
import threading

import duckdb
import pytest

from hodor import HodorError, Record, Scope, StoreContext
from hodor_duckdb import hodor_stores

SCOPE = Scope("shop", "prod")
RECORD = Record(
    "id", "run", 1, *SCOPE, "node", "model.shop.a", "model", "on", "build", "why", "build", "success"
)


def open_store(folder, path=None, **context):
    settings = {"path": str(path)} if path else {}
    return hodor_stores()["duckdb"](StoreContext(project_dir=folder, settings=settings, **context))


def python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def test_paths(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for typed, file in {
        None: ".hodor/state.duckdb",
        "~/main.db": "home/main.db",
        "a b/it's?.db": "a b/it's?.db",
    }.items():
        store = open_store(tmp_path, typed)
        store.append([RECORD])
        assert (tmp_path / file).is_file() and list(store.history(SCOPE)) == [RECORD]


@pytest.mark.parametrize("typed", [":memory:", "state.csv", "host=db password=x", "me:x@db"])
def test_a_path_that_would_keep_nothing_is_refused(tmp_path, typed):
    with pytest.raises(HodorError, match="hodor_path"):
        open_store(tmp_path, typed).append([RECORD])


def test_git_ignores_the_file_and_nothing_of_the_users(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/mine.csv").touch()
    open_store(tmp_path).append([RECORD])
    open_store(tmp_path, ".hodor/second.duckdb").append([RECORD])
    open_store(tmp_path, "data/s [1].duckdb").append([RECORD])
    status = subprocess.check_output(["git", "status", "--porcelain", "-uall"], cwd=tmp_path, text=True)
    assert status == "?? data/.gitignore\n?? data/mine.csv\n"


def test_the_users_gitignore_is_not_edited(tmp_path):
    (tmp_path / ".gitignore").write_text("target/\n")
    open_store(tmp_path, "state.duckdb").append([RECORD])
    assert (tmp_path / ".gitignore").read_text() == "target/\n"


@pytest.mark.parametrize("keep_bytes", [None, 12_288, 20_000])
def test_a_damaged_file_is_reported_and_kept(tmp_path, keep_bytes):
    store, file = open_store(tmp_path), tmp_path / ".hodor/state.duckdb"
    store.append([RECORD])
    damaged = b"garbage" * 5000 if keep_bytes is None else file.read_bytes()[:keep_bytes]
    file.write_bytes(damaged)
    for call in (lambda: store.latest(SCOPE, 0), lambda: store.append([RECORD]), store.check_writable):
        with pytest.raises(HodorError, match=r"state\.duckdb.*move it away"):
            call()
    assert file.read_bytes() == damaged


def test_a_place_that_cannot_be_written(tmp_path):
    (tmp_path / ".hodor").write_text("a file, not a folder")
    store = open_store(tmp_path)
    for call in (lambda: store.append([RECORD]), store.check_writable):
        with pytest.raises(HodorError, match="Make it writable"):
            call()


@pytest.mark.skipif(os.getuid() == 0, reason="root can write any file")
def test_a_read_only_file_can_still_be_read(tmp_path):
    store = open_store(tmp_path)
    store.append([RECORD])
    (tmp_path / ".hodor/state.duckdb").chmod(0o444)
    assert list(store.history(SCOPE)) == [RECORD]
    with pytest.raises(HodorError, match="Make it writable"):
        store.check_writable()


def test_a_table_with_other_columns_is_left_alone(tmp_path):
    with duckdb.connect(tmp_path / "s.duckdb") as db:
        db.execute("create table Hodor_State as select 1 as mine")
    store = open_store(tmp_path, "s.duckdb")
    for call in (lambda: store.latest(SCOPE, 0), lambda: store.append([RECORD]), store.check_writable):
        with pytest.raises(HodorError, match="hodor_table"):
            call()


def test_a_table_made_from_the_ddl_works(tmp_path):
    store = open_store(tmp_path, "s.duckdb", schema="my-schema", table="my-table")
    with duckdb.connect(tmp_path / "s.duckdb") as db:
        db.execute(store.ddl())
    store.append([RECORD._replace(test_result="half a pair: \ud800")])
    assert [record.test_result for record in store.history(SCOPE)] == ["half a pair: ?"]


def test_a_lock_is_waited_for_briefly(tmp_path):
    hold = "import duckdb, sys; db = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
    with python(hold, tmp_path / "s.duckdb") as holder:
        holder.stdout.readline()
        with pytest.raises(HodorError, match="Close the program"):
            open_store(tmp_path, "s.duckdb", timeout_seconds=0.2).latest(SCOPE, 0)
        threading.Timer(0.2, holder.stdin.close).start()
        open_store(tmp_path, "s.duckdb").append([RECORD])
    assert list(open_store(tmp_path, "s.duckdb").history(SCOPE)) == [RECORD]


def test_processes_share_a_new_file_and_import_no_data_frames(tmp_path):
    job = f"""
import pathlib, sys, hodor_duckdb, duckdb
from hodor import *
store = hodor_duckdb.hodor_stores()["duckdb"](StoreContext(project_dir=pathlib.Path(sys.argv[1])))
print(flush=True)
sys.stdin.read()
for _ in range(3):
    list(store.latest({SCOPE!r}, 0))
    store.append([{RECORD!r}])
print(sorted({{"pandas", "pyarrow", "numpy"}} & set(sys.modules)))
"""
    jobs = [python(job, tmp_path) for _ in range(3)]
    for step in (lambda job: job.stdout.readline(), lambda job: job.stdin.close()):
        for running in jobs:
            step(running)
    assert [(running.stdout.read(), running.wait()) for running in jobs] == [("[]\n", 0)] * 3
    assert list(open_store(tmp_path).history(SCOPE)) == [RECORD] * 9
