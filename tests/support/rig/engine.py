"""Databricks SQL on Sail. A statement that no handler claims goes to Sail as it is."""

import os
import re
import uuid
from pathlib import Path

import pyarrow as pa
import sqlglot
from pysail.spark import SparkConnectServer
from pyspark.sql import SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from tests.support.rig import statements
from tests.support.rig.delta_log import DeltaLog
from tests.support.rig.identity import USER
from tests.support.rig.syntax import CATALOGS, HANDLERS, Session, SqlError, quote, split

_LEADING_COMMENTS = re.compile(r"\A(?:\s+|/\*.*?\*/|--[^\n]*)*", re.S)
_ERROR_CLASSES = {
    r"^Table not found: (\[TABLE_OR_VIEW_NOT_FOUND\] )?": "[TABLE_OR_VIEW_NOT_FOUND] ",
    r"^(?=.*(cannot resolve attribute|No field named))": "[UNRESOLVED_COLUMN.WITH_SUGGESTION] ",
}


class Engine:
    def __init__(self, root):
        catalogs = (f'{{type="memory",name="{name}",initial_database=["default"]}}' for name in CATALOGS)
        os.environ["SAIL_CATALOG__LIST"] = f"[{','.join(catalogs)}]"
        os.environ["SAIL_CATALOG__DEFAULT_CATALOG"] = CATALOGS[0]
        self._sail = SparkConnectServer(ip="127.0.0.1", port=0)
        self._sail.start()
        self.spark = SparkSession.builder.remote(f"sc://127.0.0.1:{self._sail.listening_address[1]}").create()
        self.spark.conf.set("spark.sql.session.timeZone", "UTC")
        self.relations = {}
        self.routines = {}
        self.schemas = {(catalog, "default") for catalog in CATALOGS}
        self.session = Session()
        self._root = root
        self._published = {}
        self._namespace = (CATALOGS[0], "default")

    def execute(self, session, statement):
        self._enter(session)
        # Spark substitutes variables before it parses, even inside literals. None is set here.
        statement = re.sub(r"\$\{\S+?\}", "", _LEADING_COMMENTS.sub("", statement).strip())
        try:
            for pattern, handler in HANDLERS:
                if match := pattern.fullmatch(statement):
                    result = handler(self, *match.groups())
                    return pa.table({"Result": pa.array([], pa.string())}) if result is None else result
            return self.run(statement)
        except Exception as error:
            message = str(error)
            for pattern, error_class in _ERROR_CLASSES.items():
                message = re.sub(pattern, error_class, message)
            raise SqlError(message) from error

    def run(self, sql):
        return self.frame(sql).toArrow()

    def frame(self, sql):
        return self.spark.sql(self.translate(sql))

    def translate(self, sql):
        """Rewrite what only Databricks understands in a query."""
        sql = statements.routines.inline(self, sql)
        sql = re.sub(r"(?i)\b(current|session)_user\(\)", f"'{USER}'", sql)
        sql = re.sub(r"(?i)\bcurrent_(schema|database)\(\)", f"'{self.session.schema}'", sql)
        if re.search(r"(?i)\bqualify\b", sql):
            sql = sqlglot.transpile(sql, read="databricks", write="spark")[0]
        return sql

    def publish(self, name, table):
        if name not in self._published or not table.equals(self._published[name]):
            self.spark.createDataFrame(table, from_arrow_schema(table.schema)).createOrReplaceTempView(name)
            self._published[name] = table

    def key(self, name, length=3):
        parts = tuple(part.lower() for part in split(name))
        return (self.session.catalog, self.session.schema)[: length - len(parts)] + parts

    def find(self, name):
        key = self.key(name)
        if key not in self.relations:
            raise SqlError(f"[TABLE_OR_VIEW_NOT_FOUND] The table or view {quote(key)} cannot be found.")
        return self.relations[key]

    def log(self, name):
        *qualifier, path = split(name)
        if [part.lower() for part in qualifier] == ["delta"] and "/" in path:
            if not Path(path, "_delta_log").is_dir():
                raise SqlError(f"[DELTA_MISSING_DELTA_TABLE] `{path}` is not a Delta table.")
            return DeltaLog(Path(path))
        entry = self.find(name)
        if entry.table_type == "VIEW":
            raise SqlError(f"[EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE] {quote(self.key(name))} is a view.")
        if entry.format != "DELTA":
            raise SqlError("[DELTA_ONLY_OPERATION] The operation is only supported for Delta tables.")
        return DeltaLog(entry.path)

    def require_schema(self, key):
        if key[:2] not in self.schemas:
            raise SqlError(f"[SCHEMA_NOT_FOUND] The schema {quote(key[:2])} cannot be found.")

    def new_path(self, key):
        self.require_schema(key)
        return self._root / "tables" / f"T{uuid.uuid4().hex}"

    def register(self, key, entry):
        """Show a table to Sail. Needed again when its columns change behind Sail's back."""
        if key in self.relations:
            self.spark.sql(f"drop table if exists {quote(key)}")
        self.spark.sql(f"create table if not exists {quote(key)} using delta location '{entry.path}'")
        self.relations[key] = entry

    def _enter(self, session):
        self.session = session
        wanted = (session.catalog, session.schema)
        if wanted not in self.schemas:
            wanted = (session.catalog, "default")
        if wanted != self._namespace and wanted in self.schemas:
            self.spark.sql(f"use catalog {quote(wanted[:1])}")
            self.spark.sql(f"use schema {quote(wanted[1:])}")
            self._namespace = wanted
