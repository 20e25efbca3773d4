"""A real `Warehouse` for tests."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hodor.api.protocols import Warehouse


@contextmanager
def dbt_warehouse(target: Mapping[str, Any], timeout_seconds: float = 60) -> Iterator[Warehouse]:
    """Connect through dbt's adapter to a target as profiles.yml would hold it.

    dbt keeps its adapters in a global, so only one can be open at a time in a process.
    """
    from hodor.dbt.connect.warehouse import AdapterWarehouse
    from hodor.dbt.project import open_project

    files = {
        "dbt_project.yml": {"name": "contract", "profile": "contract"},
        "profiles.yml": {"contract": {"target": "test", "outputs": {"test": dict(target)}}},
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            # JSON is YAML.
            Path(folder, name).write_text(json.dumps(content, default=str, ensure_ascii=False), "utf-8")
        flags = ["--project-dir", folder, "--profiles-dir", folder, "--profile", "contract", "-t", "test"]
        with open_project(flags, may_create=True) as (_, adapter):
            warehouse = AdapterWarehouse(adapter, target, timeout_seconds)
            try:
                yield warehouse
            finally:
                warehouse.release()
