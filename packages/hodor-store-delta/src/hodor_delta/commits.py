"""Which commits of a Delta table's history changed its rows."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import NamedTuple

_MAINTENANCE = {
    "OPTIMIZE",
    "VACUUM START",
    "VACUUM END",
    "ANALYZE",
    "COMPUTE STATS",
    "SET TBLPROPERTIES",
    "UNSET TBLPROPERTIES",
    "ADD CONSTRAINT",
    "DROP CONSTRAINT",
    "UPGRADE PROTOCOL",
    "SET TAGS",
    "UNSET TAGS",
    "CLUSTER BY",
    "REORG",
    "DROP FEATURE",
    "ROW TRACKING BACKFILL",
    "ROW TRACKING UNBACKFILL",
    "OPTIMIZE CHECKPOINT",
    # The log does not say whether these set a comment or a type, so a version also covers the columns.
    "CHANGE COLUMN",
    "CHANGE COLUMNS",
}
_ROW_EDITS = {"MERGE", "UPDATE", "DELETE", "COPY INTO"}
_WRITES_WITH_A_MODE = {"WRITE", "STREAMING UPDATE"}
# In lower case without underscores, which makes Databricks' and delta-rs' names for a metric the same.
_CHANGE_METRICS = {
    "numoutputrows",
    "numaddedrows",
    "numremovedfiles",
    "numtargetrowsinserted",
    "numtargetrowsupdated",
    "numtargetrowsdeleted",
    "numdeletedrows",
    "numupdatedrows",
    "numcopiedrows",
}
_FILE_METRICS = {
    "numfiles",
    "numaddedfiles",
    "numtargetfilesadded",
    "numtargetfilesremoved",
    "numdeletionvectorsadded",
    "numdeletionvectorsremoved",
    "numdeletionvectorsupdated",
    "numtargetdeletionvectorsadded",
    "numtargetdeletionvectorsremoved",
    "numtargetdeletionvectorsupdated",
}


class Commit(NamedTuple):
    number: int
    at_ms: int
    operation: str | None
    mode: str | None
    metrics: str | None
    """JSON: a map, or a list of pairs."""


def newest_change(commits: Iterable[Commit]) -> Commit | None:
    newest_first = sorted(commits, key=lambda commit: commit.number, reverse=True)
    return next(filter(changed_rows, newest_first), None)


def changed_rows(commit: Commit) -> bool:
    operation = (commit.operation or "").upper()
    if operation in _MAINTENANCE:
        return False
    metrics = _read_metrics(commit.metrics)
    if operation == "FSCK":
        return metrics.get("numremovedfiles", metrics.get("filesremoved")) not in ("0", "[]")
    # With no rows, an overwrite or a stream in complete mode can log only zeros, and empties the table.
    if operation in _ROW_EDITS or (
        operation in _WRITES_WITH_A_MODE and (commit.mode or "").lower() == "append"
    ):
        counted = metrics.keys() & (_CHANGE_METRICS | _FILE_METRICS)
        return _CHANGE_METRICS.isdisjoint(counted) or any(metrics[name] != "0" for name in counted)
    return True


def _read_metrics(text: str | None) -> dict[str, str]:
    try:
        metrics = dict(json.loads(text or "{}"))
    except (TypeError, ValueError):
        return {}
    return {str(name).lower().replace("_", ""): str(value) for name, value in metrics.items()}
