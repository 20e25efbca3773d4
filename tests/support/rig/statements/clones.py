"""SHALLOW CLONE and DEEP CLONE, with Unity Catalog's limits."""

import os
import uuid
from urllib.parse import unquote

from tests.support.rig.delta_log import DeltaLog
from tests.support.rig.entry import Entry
from tests.support.rig.syntax import NAME, SqlError, handles, quote


@handles(rf"create (or replace )?table {NAME} (shallow|deep) clone {NAME}(?: version as of (\d+))?")
def clone(engine, replace, name, depth, source_name, version):
    key, shallow = engine.key(name), depth.lower() == "shallow"
    source_log, source, old = engine.log(source_name), engine.find(source_name), engine.relations.get(key)
    if source.row_filter or source.masks:
        raise SqlError("[ROW_LEVEL_SECURITY_FEATURE_NOT_SUPPORTED.TABLE_CLONE_SOURCE] It cannot be cloned.")
    if shallow and source.table_type != "MANAGED":
        raise SqlError("[CANNOT_SHALLOW_CLONE_NESTED] Only a managed table has managed shallow clones.")
    if old and (old.row_filter or old.masks):
        raise SqlError("[ROW_LEVEL_SECURITY_FEATURE_NOT_SUPPORTED.TABLE_CLONE_TARGET] It cannot be replaced.")
    if old and (old.view_text or not replace):
        raise SqlError(
            f"[TABLE_OR_VIEW_ALREADY_EXISTS] Cannot create {quote(key)} because it already exists."
        )
    if old and shallow != bool(old.cloned_from):
        raise SqlError(f"[INVALID_PARAMETER_VALUE] {quote(key)} must be dropped to change its table type.")

    version = source_log.version if version is None else int(version)
    snapshot = source_log.snapshot(version)
    log = DeltaLog(old.path if old else engine.new_path(key))
    # Sail cannot read absolute paths in a log, so both kinds of clone link to the files.
    links = {source.path / unquote(file): log.path / unquote(file) for file in snapshot.files}
    for original, link in links.items():
        link.parent.mkdir(parents=True, exist_ok=True)
        if not link.exists():
            os.link(original, link)
    table_id = log.snapshot().metadata["id"] if old else str(uuid.uuid4())
    log.commit(
        "CLONE",
        {"source": ".".join(engine.key(source_name)), "sourceVersion": version, "isShallow": shallow},
        {
            "sourceNumOfFiles": len(links),
            "numRemovedFiles": 0,
            "numCopiedFiles": 0 if shallow else len(links),
        },
        [
            {"protocol": snapshot.protocol},
            {"metaData": snapshot.metadata | {"id": table_id}},
            *log.removals(keep=snapshot.files),
            *({"add": file} for file in snapshot.files.values()),
        ],
    )
    entry = Entry(path=log.path, tags=old.tags if old else {})
    if shallow:
        entry.table_type, entry.cloned_from = "MANAGED_SHALLOW_CLONE", source.path
        entry.borrowed_files = tuple(links.values())
    engine.register(key, entry)
