"""Reads and writes a Delta log directly, for the operations that neither Sail nor delta-rs has."""

import json
import time
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from deltalake import DeltaTable
from pyspark.sql.types import StructType

from tests.support.rig.syntax import SqlError


@dataclass
class Snapshot:
    protocol: dict | None = None
    metadata: dict | None = None
    files: dict = field(default_factory=dict)


@dataclass(frozen=True)
class DeltaLog:
    path: Path

    @property
    def table(self):
        return DeltaTable(self.path)

    @property
    def version(self):
        return sum(1 for _ in (self.path / "_delta_log").glob("[0-9]*.json")) - 1

    def schema(self):
        return _schema(self, self.version)

    def snapshot(self, version=None):
        newest = self.version
        if version is not None and version > newest:
            raise SqlError(f"[DELTA_VERSION_NOT_FOUND] Cannot time travel Delta table to version {version}.")
        snapshot = Snapshot()
        for number in range((newest if version is None else version) + 1):
            for action in map(json.loads, self._entry(number).read_text().splitlines()):
                snapshot.protocol = action.get("protocol", snapshot.protocol)
                snapshot.metadata = action.get("metaData", snapshot.metadata)
                if "add" in action:
                    snapshot.files[action["add"]["path"]] = action["add"]
                if "remove" in action:
                    snapshot.files.pop(action["remove"]["path"], None)
        return snapshot

    def removals(self, keep=()):
        paths = [path for path in self.snapshot().files if path not in keep]
        return [{"remove": {"path": p, "dataChange": True, "deletionTimestamp": _now_ms()}} for p in paths]

    def commit(self, operation, parameters=None, metrics=None, actions=()):
        information = {
            "timestamp": _now_ms(),
            "operation": operation,
            "operationParameters": parameters or {},
            "operationMetrics": metrics or {},
            "engineInfo": "rig",
        }
        entry = self._entry(self.version + 1)
        entry.parent.mkdir(parents=True, exist_ok=True)
        entry.write_text("".join(json.dumps(a) + "\n" for a in [{"commitInfo": information}, *actions]))

    def _entry(self, version):
        return self.path / "_delta_log" / f"{version:020}.json"


@lru_cache(maxsize=4096)
def _schema(log, version):
    return StructType.fromJson(json.loads(log.snapshot(version).metadata["schemaString"]))


def _now_ms():
    return int(time.time() * 1000)
