"""A new warehouse is a new plugin. The core knows of none, apart from the adapters' quirks in `compat`."""

import ast
import re
from pathlib import Path

import pytest

import hodor

CORE = Path(hodor.__file__).parent
WAREHOUSE = re.compile(
    r"duckdb|ducklake|motherduck|postgres|psycopg|lakebase|databricks|spark|(?<!time)delta"
    r"|snowflake|bigquery|redshift|trino",
    re.IGNORECASE,
)


def warehouses_in(source):
    """Comments and docstrings may name one, to say why."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return [line.strip() for line in ast.unparse(tree).splitlines() if WAREHOUSE.search(line)]


def test_the_core_names_no_warehouse():
    files = {path.relative_to(CORE).as_posix(): path for path in CORE.rglob("*.py")}
    del files["dbt/compat.py"]
    found = {name: warehouses_in(path.read_text("utf-8")) for name, path in files.items()}
    # A function and a file format, in lists of words that any dialect may have.
    words = {"api/sql_rules.py": ["spark", "delta"], "sql/words.py": ["delta"]}
    assert {name: WAREHOUSE.findall(" ".join(lines)) for name, lines in found.items() if lines} == words


@pytest.mark.parametrize(
    ("source", "is_named"),
    [
        ("kind == 'duckdb'", True),
        ("is_postgres = True", True),
        ("'As on DuckDB.'\nlag = timedelta(1)  # As on Delta.", False),
    ],
)
def test_only_code_counts(source, is_named):
    assert bool(warehouses_in(source)) is is_named
