"""DESCRIBE HISTORY, and the maintenance that shows in it."""

import itertools
import json
import re
from datetime import datetime, timedelta, timezone

import pyarrow as pa

from tests.support.rig.syntax import NAME, handles

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_TEXT_MAP = pa.map_(pa.string(), pa.string())
_HISTORY = pa.schema(
    {
        "version": pa.int64(),
        "timestamp": pa.timestamp("us", "UTC"),
        "userName": pa.string(),
        "operation": pa.string(),
        "operationParameters": _TEXT_MAP,
        "readVersion": pa.int64(),
        "isBlindAppend": pa.bool_(),
        "operationMetrics": _TEXT_MAP,
        "engineInfo": pa.string(),
    }
)
_SUBQUERY = re.compile(rf"\(\s*describe\s+history\s+{NAME}(?:\s+limit\s+(\d+))?\s*\)", re.I)


def _commits(engine, name, limit):
    return [
        commit
        | {"timestamp": _EPOCH + timedelta(milliseconds=commit["timestamp"])}
        | {column: _as_text(commit.get(column)) for column in ("operationParameters", "operationMetrics")}
        for commit in engine.log(name).table.history(limit and int(limit))
    ]


def _as_text(values):
    return [(key, v if isinstance(v, str) else json.dumps(v)) for key, v in (values or {}).items()]


@handles(rf"describe history {NAME}(?: limit (\d+))?")
def describe_history(engine, name, limit):
    return pa.Table.from_pylist(_commits(engine, name, limit), _HISTORY)


@handles(r"((?:select|with|\().*\(\s*describe history .*)")
def query_of_histories(engine, sql):
    commits, numbers = [], itertools.count()

    def collect(match):
        number = next(numbers)
        commits.extend(commit | {"subquery": number} for commit in _commits(engine, *match.groups()))
        return f"(select {', '.join(_HISTORY.names)} from _histories where subquery = {number})"

    sql = _SUBQUERY.sub(collect, sql)
    engine.publish(
        "_histories", pa.Table.from_pylist(commits, _HISTORY.append(pa.field("subquery", pa.int32())))
    )
    return engine.run(sql)


@handles(rf"optimize {NAME}.*")
def optimize(engine, name):
    engine.log(name).table.optimize.compact()


@handles(rf"vacuum {NAME}(?: retain (\d+) hours)?")
def vacuum(engine, name, hours):
    engine.log(name).table.vacuum(hours and int(hours), dry_run=False, enforce_retention_duration=False)


@handles(rf"fsck repair table {NAME}")
def fsck(engine, name):
    engine.log(name).table.repair()


@handles(rf"analyze table {NAME} compute .*")
def analyze(engine, name):
    engine.log(name).commit("COMPUTE STATS")


@handles(rf"restore (?:table )?{NAME} (?:to )?version as of (\d+)")
def restore(engine, name, version):
    log = engine.log(name)
    old = log.snapshot(int(version))
    additions = [{"add": file} for file in old.files.values()]
    actions = [{"metaData": old.metadata}, *log.removals(keep=old.files), *additions]
    log.commit("RESTORE", {"version": version}, {"numRestoredFiles": len(additions)}, actions)
    engine.register(engine.key(name), engine.find(name))
