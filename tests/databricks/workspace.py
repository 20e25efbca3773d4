"""Where these tests run: the rig, or a real workspace when its variables are set."""

import os
import uuid

from tests.support.rig import Rig

PREFIX = "HODOR_TEST_DATABRICKS_"
REQUIRED = ("HOST", "HTTP_PATH", "TOKEN", "CATALOG")


class Workspace:
    """Hands out schemas, and drops them in the end."""

    rig = None

    def __init__(self):
        self._schemas = []

    def schema_name(self, catalog):
        """For a schema that dbt will create."""
        name = f"hodor_test_{uuid.uuid4().hex[:10]}"
        self._schemas.append(f"`{catalog}`.{name}")
        return name

    def new_schema(self, catalog):
        name = self.schema_name(catalog)
        self.sql(f"create schema `{catalog}`.{name}")
        return name


class LocalWorkspace(Workspace):
    catalog, ci_catalog = "main", "ci"

    def __init__(self, folder):
        super().__init__()
        self.rig = Rig(folder)
        self.env, self.target, self.sql, self.close = (
            self.rig.env,
            self.rig.target,
            self.rig.sql,
            self.rig.close,
        )


class RealWorkspace(Workspace):
    def __init__(self):
        from databricks import sql

        super().__init__()
        host, path, token, self.catalog = (os.environ[PREFIX + name] for name in REQUIRED)
        self.ci_catalog = os.environ.get(PREFIX + "CI_CATALOG") or self.catalog
        self.env = {"TEST_DATABRICKS_TOKEN": token}
        self._target = {"host": host, "http_path": path, "token": "{{ env_var('TEST_DATABRICKS_TOKEN') }}"}
        self._connection = sql.connect(host, path, token, enable_telemetry=False)

    def target(self, catalog, schema, **more):
        return (
            {"type": "databricks", "catalog": catalog, "schema": schema, "threads": 4} | self._target | more
        )

    def sql(self, statement):
        with self._connection.cursor() as cursor:
            cursor.execute(statement)
            return [tuple(row) for row in cursor.fetchall()]

    def close(self):
        for schema in reversed(self._schemas):  # Clones before their sources.
            self.sql(f"drop schema if exists {schema} cascade")
        self._connection.close()


def open_workspace(folder):
    unset = [PREFIX + name for name in REQUIRED if not os.environ.get(PREFIX + name)]
    if len(unset) == len(REQUIRED):
        return LocalWorkspace(folder)
    assert not unset, f"To test against a real workspace, also set {', '.join(unset)}."
    return RealWorkspace()
