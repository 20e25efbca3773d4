"""The bytes of a database file's blocks.

Closing any descriptor of the file would drop DuckDB's lock on it, so this borrows DuckDB's own. The
checksum in a block's header would be cheaper, but it is a XOR, in which swapped and repeated words cancel.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress
from pathlib import Path

from xxhash import xxh3_128_hexdigest

from hodor import Warehouse

_HEADER_BYTES = 3 * 4096
_DESCRIPTORS = Path("/dev/fd")
_MAGIC = b"DUCK"


class BlockFile:
    def __init__(self, descriptor: int, block_bytes: int, deadline: float) -> None:
        self._descriptor, self.block_bytes, self._deadline = descriptor, block_bytes, deadline
        self._identity = os.fstat(descriptor)

    def hash_of(self, block: int) -> str:
        if time.monotonic() > self._deadline:
            raise TimeoutError
        data = os.pread(self._descriptor, self.block_bytes, _HEADER_BYTES + block * self.block_bytes)
        if len(data) != self.block_bytes or not os.path.samestat(os.fstat(self._descriptor), self._identity):
            raise OSError("the database file was cut short or closed")
        return xxh3_128_hexdigest(data)


def open_files(warehouse: Warehouse, deadline: float) -> dict[str, BlockFile]:
    """By database, in lower case. One in memory or on another machine has none, nor has any on Windows."""
    if warehouse.profile.get("remote") or not _DESCRIPTORS.is_dir():
        return {}
    rows = warehouse.query(
        "select database_name, path, block_size from duckdb_databases()"
        " join pragma_database_size() using (database_name) where type = 'duckdb' and path is not null"
    )
    files = {}
    for database, path, block_bytes in rows:
        for descriptor in [int(entry.name) for entry in _DESCRIPTORS.iterdir()]:
            with suppress(OSError):
                if _is_database(descriptor, path, block_bytes):
                    files[database.lower()] = BlockFile(descriptor, block_bytes, deadline)
                    break
    return files


def _is_database(descriptor: int, path: str, block_bytes: int) -> bool:
    found = os.fstat(descriptor)
    is_laid_out_so = block_bytes > 0 and (found.st_size - _HEADER_BYTES) % block_bytes == 0
    return (
        os.path.samestat(found, Path(path).stat()) and is_laid_out_so and os.pread(descriptor, 4, 8) == _MAGIC
    )
