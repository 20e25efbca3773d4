import json

import pytest

from hodor_delta.commits import Commit, changed_rows, newest_change

ZERO_MERGE = {
    "numOutputRows": "0",
    "numTargetRowsInserted": "0",
    "numTargetRowsUpdated": "0",
    "numTargetRowsDeleted": "0",
    "numTargetFilesAdded": "0",
    "numTargetFilesRemoved": "0",
    "numSourceRows": "7",
    "executionTimeMs": "912",
}
ZERO_WRITE = {"numFiles": "0", "numOutputRows": "0", "numOutputBytes": "0"}
ZERO_STREAM = {"numAddedFiles": "0", "numRemovedFiles": "0", "numOutputRows": "0"}
ZERO_DELETE = {"numRemovedFiles": "0", "numDeletedRows": "0", "numCopiedRows": "0"}

NO_CHANGE = [
    *(
        (operation, None, {"numRemovedFiles": "5", "numAddedFiles": "1"})
        for operation in (
            *("OPTIMIZE", "VACUUM START", "VACUUM END", "ANALYZE", "COMPUTE STATS", "SET TBLPROPERTIES"),
            *("UNSET TBLPROPERTIES", "ADD CONSTRAINT", "DROP CONSTRAINT", "UPGRADE PROTOCOL", "SET TAGS"),
            *("UNSET TAGS", "CLUSTER BY", "REORG", "CHANGE COLUMN", "CHANGE COLUMNS", "DROP FEATURE"),
            *("ROW TRACKING BACKFILL", "ROW TRACKING UNBACKFILL", "OPTIMIZE CHECKPOINT"),
        )
    ),
    ("FSCK", None, {"numRemovedFiles": "0"}),
    ("FSCK", None, {"dry_run": "false", "files_removed": "[]"}),
    ("MERGE", None, ZERO_MERGE),
    ("DELETE", None, ZERO_DELETE),
    ("UPDATE", None, {"numUpdatedRows": 0, "numAddedFiles": 0}),
    ("WRITE", "Append", ZERO_WRITE),
    ("STREAMING UPDATE", "Append", ZERO_STREAM),
    ("COPY INTO", None, ZERO_WRITE),
    ("WRITE", "Append", {"num_added_rows": "0", "num_added_files": "0", "execution_time_ms": "3"}),
]
CHANGE = [
    *(("MERGE", None, ZERO_MERGE | {name: "1"}) for name in ZERO_MERGE if name.startswith(("numT", "numO"))),
    *(("DELETE", None, ZERO_DELETE | {name: "1"}) for name in (*ZERO_DELETE, "numDeletionVectorsAdded")),
    ("UPDATE", None, {"numUpdatedRows": "1"}),
    ("MERGE", None, {}),
    ("MERGE", None, {"executionTimeMs": "0"}),
    ("DELETE", None, {"numDeletedRows": None}),
    ("WRITE", "Append", {"numFiles": "0"}),
    ("WRITE", "Append", ZERO_WRITE | {"numFiles": "1"}),
    ("WRITE", "Append", {"num_added_rows": "2", "num_removed_files": "0"}),
    ("WRITE", "Overwrite", ZERO_WRITE),
    ("WRITE", None, ZERO_WRITE),
    *(("STREAMING UPDATE", "Append", ZERO_STREAM | {name: "1"}) for name in ZERO_STREAM),
    *(("STREAMING UPDATE", mode, ZERO_STREAM) for mode in ("Complete", "Update", None)),
    ("STREAMING UPDATE", "Append", {}),
    ("COPY INTO", None, ZERO_WRITE | {"numOutputRows": "3"}),
    ("COPY INTO", None, {"numSkippedCorruptFiles": "0"}),
    ("REPLACE COLUMNS", None, {}),
    ("CREATE OR REPLACE TABLE AS SELECT", None, ZERO_WRITE),
    ("CLONE", None, {"numRemovedFiles": "0"}),
    ("RESTORE", None, {"numRemovedFiles": "0"}),
    ("TRUNCATE", None, {"numRemovedFiles": "0"}),
    ("FSCK", None, {"numRemovedFiles": "1"}),
    ("FSCK", None, {"files_removed": '["a.parquet"]'}),
    ("FSCK", None, {}),
    ("RENAME COLUMN", None, {}),
    ("SOMETHING NEW", None, ZERO_WRITE),
    (None, None, ZERO_WRITE),
]


@pytest.mark.parametrize("form", [dict, lambda metrics: list(metrics.items())], ids=["map", "pairs"])
def test_which_commits_change_rows(form):
    def changes(operation, mode, metrics):
        return changed_rows(Commit(1, 1, operation, mode, json.dumps(form(metrics))))

    assert [case for case in NO_CHANGE if changes(*case)] == []
    assert [case for case in CHANGE if not changes(*case)] == []


@pytest.mark.parametrize("metrics", [None, "", "null", "7", "[1]", "{broken"])
def test_a_write_with_unreadable_metrics_is_a_change(metrics):
    assert changed_rows(Commit(1, 1, "MERGE", None, metrics))


def test_the_newest_change_is_found_in_any_order():
    operations = {2: "WRITE", 11: "OPTIMIZE", 10: "WRITE", 0: "CREATE TABLE"}
    commits = [Commit(number, 5, operation, None, None) for number, operation in operations.items()]
    assert newest_change(commits).number == 10
    assert newest_change(commits[1:2]) is None
