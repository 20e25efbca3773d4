"""Upgrades on Postgres, whose catalog rewrites a view's `*` and whose versions are not content hashes."""

from tests.postgres.twins import built
from tests.support.postgres import new_database
from tests.support.project import Project
from tests.support.releases import ANALYSED, release

VIEW = "{{ config(materialized='view') }}"
FILES = {
    "models/orders.sql": "select n from public.still",
    "models/star.sql": VIEW + "select * from {{ ref('orders') }}",
    "models/star_of_star.sql": VIEW + "select * from {{ ref('star') }}",
    "models/report.sql": "select n from {{ ref('star_of_star') }}",
    "models/widened.sql": VIEW + "select * from public.growing",
    "models/past.sql": VIEW + "select n from public.still where n < date_part('year', now())",
    "models/reads_past.sql": "select n from {{ ref('past') }}",
    "tests/positive.sql": "select n from {{ ref('star') }} where n < 0",
}


def test_only_the_view_whose_star_grew_is_built(tmp_path):
    old, new = release(tmp_path, "91", "old"), release(tmp_path, "92", "new")
    database = new_database()
    database.sql("create table still as select 1 as n; create table growing as select 1 as n")
    targets = {name: database.target(name, hodor_schema="ops") for name in ("prod", "ci")}
    project = Project(tmp_path / "project", targets)
    project.write(FILES)
    project.dbt(**old)

    # The catalog's text of `past` does not show that only the clock's year matters.
    assert project.dbt("run -s reads_past", **new).actions == {"reads_past": "reuse"}
    database.sql("alter table growing add m int")
    upgraded, after = project.dbt(**new), project.dbt(**new)
    assert (built(upgraded), upgraded.warnings) == ({"widened": "select_star_view"}, []), upgraded.output
    assert database.sql("select * from prod.widened") == [(1, None)]
    assert list(after.actions.values()) == ["reuse"] * len(FILES)
    assert ANALYSED in upgraded.output and ANALYSED not in after.output

    behind = project.dbt("build -t ci", **old).actions
    assert (behind["orders"], behind["report"], behind["positive"]) == ("clone", "clone", "reuse")
