"""A Databricks workspace on loopback, for the unpatched dbt-databricks, SQL connector and SDK.

    with Rig(folder) as rig:
        rig.sql("create schema main.ops")
        project = Project(root, {"prod": rig.target("main", "sales", hodor_schema="ops")}, env=rig.env)

Sail runs the SQL on real Delta tables, and delta-rs reads their history. It has the catalogs `main`, `ci`
and `hive_metastore`. It enforces no grant, mask or filter, and its commits are not exactly Databricks':
a table build logs as `WRITE`, and a `MERGE` that changes nothing commits nothing. It refuses to
drop the source of a shallow clone without FORCE, as only some workspaces do.

Extend it by following Databricks' documentation, never by what hodor happens to send.
"""

from tests.support.rig.client import Rig, RigError
from tests.support.rig.identity import LAKEBASE_ENDPOINT, POSTGRES_TOKEN, TOKEN, USER

__all__ = ["LAKEBASE_ENDPOINT", "POSTGRES_TOKEN", "TOKEN", "USER", "Rig", "RigError"]
