"""What the rig's catalog keeps for each name."""

from dataclasses import dataclass, field
from pathlib import Path

from pyspark.sql.types import StructType

from tests.support.rig.delta_log import DeltaLog
from tests.support.rig.identity import USER


@dataclass
class Entry:
    """A relation, as Unity Catalog knows it."""

    table_type: str = "MANAGED"
    format: str | None = "DELTA"
    owner: str = USER
    path: Path | None = None
    view_text: str | None = None
    view_schema: StructType | None = None
    cloned_from: Path | None = None
    borrowed_files: tuple = ()
    row_filter: str | None = None
    masks: dict = field(default_factory=dict)
    tags: dict = field(default_factory=dict)
    """By column, which is None for the table's own, and name."""

    def schema(self):
        return DeltaLog(self.path).schema() if self.path else self.view_schema
