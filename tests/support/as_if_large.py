"""Imported into a dbt process, this makes every table count as large, and a read of ten rows as costly."""

import os
from contextlib import suppress

ENV = {"TEST_IMPORT_FIRST": __name__}

if os.environ.get("TEST_IMPORT_FIRST") == __name__:
    with suppress(ImportError):
        from hodor_duckdb import weighing

        weighing.SMALL_CELLS, weighing._READ_SECONDS_PER_CELL = -1, 0.02
    with suppress(ImportError):
        from hodor_postgres.probe import weighing

        weighing.SMALL_BYTES, weighing._READ_SECONDS_PER_ROW = -1, 0.04
