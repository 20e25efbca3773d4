"""What a killed job leaves of the state file costs no warning, and nothing that holds rows is destroyed."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import duckdb
import pytest

from hodor import HodorError, Record, Scope, StoreContext
from hodor_duckdb import hodor_stores

SCOPE = Scope("shop", "prod")
OLD, NEW = (
    Record(name, "run", at, *SCOPE, name, name, "model", "on", "build", "why", "build", "success")
    for at, name in enumerate(("old", "new"))
)


def open_store(folder, **context):
    return hodor_stores()["duckdb"](
        StoreContext(project_dir=folder, settings={"path": "s.duckdb"}, **context)
    )


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def lay_out(folder, file, log):
    for name, content in (("s.duckdb", file), ("s.duckdb.wal", log)):
        if content is not None:
            (folder / name).write_bytes(content)


def as_killed(file, sql):
    """The file and its log while a connection that ran `sql` is open."""
    with duckdb.connect(file) as db:
        db.execute(sql)
        return file.read_bytes(), Path(f"{file}.wal").read_bytes()


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    duckdb.connect(folder / "empty.duckdb").close()
    open_store(folder).append([OLD])
    file, log = as_killed(folder / "s.duckdb", "update hodor_state set reason = 'unsaved'")
    _, foreign_log = as_killed(folder / "other.duckdb", "create table hodor_state as select 1 as a")
    empty = (folder / "empty.duckdb").read_bytes()
    return SimpleNamespace(empty=empty, file=file, log=log, foreign_log=foreign_log)


LEFTOVERS = {
    "zero bytes": lambda real: (b"", None, []),
    "a part of a header": lambda real: (real.empty[:100], None, []),
    "one header": lambda real: (real.empty[:4096], None, []),
    "two headers": lambda real: (real.empty[:8192], None, []),
    "never synced": lambda real: (bytes(len(real.empty)), None, []),
    "no table": lambda real: (real.empty, None, []),
    "a log alone": lambda real: (None, real.log, []),
    "zero bytes and a log": lambda real: (b"", real.log, []),
    "another file's log": lambda real: (real.file, real.foreign_log, [OLD]),
    "a log cut short": lambda real: (real.file, real.log[:5], [OLD]),
    "a torn log": lambda real: (real.file, real.log[:-30] + bytes(30), [OLD]),
    "a log of garbage": lambda real: (real.file, b"garbage" * 99, [OLD]),
}


@pytest.mark.parametrize("leftover", LEFTOVERS)
def test_it_is_read_as_it_is_and_heals_on_the_next_write(tmp_path, real, leftover):
    file, log, kept = LEFTOVERS[leftover](real)
    lay_out(tmp_path, file, log)
    before = files_in(tmp_path)
    assert list(open_store(tmp_path, read_only=True).history(SCOPE)) == kept
    open_store(tmp_path).check_writable()
    assert files_in(tmp_path) == before
    open_store(tmp_path).append([NEW])
    assert list(open_store(tmp_path).history(SCOPE)) == [*kept, NEW]
    if log == real.log:
        assert log in files_in(tmp_path).values()


def test_what_may_be_someone_elses_is_left_alone(tmp_path, real, tmp_path_factory):
    theirs = tmp_path_factory.mktemp("theirs") / "s.duckdb"
    as_killed(theirs, "create table mine as select 1 as a")
    file, log = as_killed(theirs, "insert into mine values (2)")
    for content in ((b"notes", None), (file, log[:-30] + bytes(30)), (real.file[:20_000], real.log)):
        lay_out(tmp_path, *content)
        before = files_in(tmp_path)
        with pytest.raises(HodorError, match="move it away"):
            open_store(tmp_path).append([NEW])
        assert files_in(tmp_path) == before


def test_a_new_file_appears_whole_or_not_at_all(tmp_path, monkeypatch):
    def killed(path, **_):
        Path(path).write_bytes(b"half")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(duckdb, "connect", killed)
        open_store(tmp_path).append([NEW])
    assert list(files_in(tmp_path)) == [".gitignore"]


def test_a_file_that_was_made_in_advance_keeps_its_link_and_mode(tmp_path):
    (tmp_path / "shared.duckdb").touch(mode=0o600)
    (tmp_path / "s.duckdb").symlink_to("shared.duckdb")
    open_store(tmp_path).append([NEW])
    assert (tmp_path / "s.duckdb").is_symlink() and (
        tmp_path / "shared.duckdb"
    ).stat().st_mode & 0o777 == 0o600


def test_jobs_that_heal_at_once_lose_no_record(tmp_path, real):
    lay_out(tmp_path, b"", real.log)
    job = f"""
import pathlib, sys, hodor_duckdb
from hodor import *
context = StoreContext(project_dir=pathlib.Path(sys.argv[1]), settings={{"path": "s.duckdb"}})
store = hodor_duckdb.hodor_stores()["duckdb"](context)
print(flush=True)
sys.stdin.read()
store.append([{NEW!r}])
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    jobs = [subprocess.Popen([sys.executable, "-c", job, tmp_path], **pipes) for _ in range(3)]
    for step in (lambda job: job.stdout.readline(), lambda job: job.stdin.close()):
        for running in jobs:
            step(running)
    assert [(running.stdout.read(), running.wait()) for running in jobs] == [(b"", 0)] * 3
    assert list(open_store(tmp_path).history(SCOPE)) == [NEW] * 3
