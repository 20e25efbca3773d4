"""Generated dbt projects: CTE-style models with macros and loops, and two generic tests on each."""

from __future__ import annotations

import random
import shutil
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import yaml

NAME = "shop"
TESTS_PER_MODEL = 2
_LAYERS = 6
_MODELS_PER_SOURCE = 30
_MODELS_PER_PROPERTIES_FILE = 10

_MACROS = """
{% macro cents_to_dollars(column, scale=2) -%}
    {{ return(adapter.dispatch('cents_to_dollars')(column, scale)) }}
{%- endmacro %}

{% macro default__cents_to_dollars(column, scale) -%}
    cast({{ column }} / 100 as decimal(16, {{ scale }}))
{%- endmacro %}

{% macro bucket(column, limits) -%}
    case
        {%- for limit in limits %}
        when {{ column }} < {{ limit }} then 'under_{{ limit }}'
        {%- endfor %}
        else 'large'
    end
{%- endmacro %}
"""

_MODEL = """\
{% set statuses = ['placed', 'shipped', 'returned', 'cancelled'] %}

with orders as (

    select id, customer_id, status, amount_cents, ordered_on
    from FIRST
    where amount_cents >= {{ var('least_amount', 0) }}

),

history as (

    select customer_id, status, amount_cents from SECOND

),

-- One row a customer, with a column for each status.
customer_totals as (

    select
        customer_id,
        {% for status in statuses -%}
        sum(case when status = '{{ status }}' then amount_cents else 0 end) as {{ status }}_cents,
        {% endfor -%}
        count(*) as order_count
    from history
    group by customer_id

),

final as (

    select
        orders.id,
        orders.customer_id,
        orders.status,
        (orders.amount_cents + NUMBER) % 100000 as amount_cents,
        orders.ordered_on,
        {{ cents_to_dollars('orders.amount_cents') }} as amount,
        {{ bucket('orders.amount_cents', [1000, 10000, 50000]) }} as size,
        {% for status in statuses -%}
        cast(coalesce(totals.{{ status }}_cents, 0) as {{ dbt.type_bigint() }}) as {{ status }}_cents,
        {% endfor -%}
        coalesce(totals.order_count, 0) as order_count
    from orders
    left join customer_totals as totals on orders.customer_id = totals.customer_id

)

select * from final
"""


class Model(NamedTuple):
    layer: int
    number: int
    parents: tuple[str, str]
    """Sources in the first layer, and models of the layer before in the others."""

    @property
    def name(self) -> str:
        return f"orders_{self.layer}_{self.number}"

    @property
    def template(self) -> str:
        call = "{{{{ ref('{}') }}}}" if self.layer else "{{{{ source('raw', '{}') }}}}"
        return self._filled(_MODEL, [call.format(parent) for parent in self.parents])

    def compiled(self, database: str) -> str:
        """What dbt would render, without dbt."""
        schema = "main" if self.layer else "raw"
        return self._filled(_rendered_model(), [f'"{database}"."{schema}"."{p}"' for p in self.parents])

    def _filled(self, text: str, parents: list[str]) -> str:
        return (
            text.replace("FIRST", parents[0])
            .replace("SECOND", parents[1])
            .replace("NUMBER", str(self.number))
        )


def models_of(count: int) -> Iterator[Model]:
    choose = random.Random(0).choice
    parents = source_names(count)
    for layer in range(_LAYERS):
        numbers = range(layer * count // _LAYERS, (layer + 1) * count // _LAYERS)
        models = [Model(layer, number, (choose(parents), choose(parents))) for number in numbers]
        yield from models
        parents = [model.name for model in models]


def source_names(models: int) -> list[str]:
    return [f"orders_{n}" for n in range(max(1, models // _MODELS_PER_SOURCE))]


def source_query(rows: int) -> str:
    """A source table's rows, in SQL that DuckDB and Databricks both accept."""
    return (
        "select id, id % 997 as customer_id, case id % 4 when 0 then 'placed' when 1 then 'shipped'"
        " when 2 then 'returned' else 'cancelled' end as status, id * 7919 % 100000 as amount_cents,"
        f" date '2025-01-01' + cast(id % 365 as int) as ordered_on from range({rows}) as numbers(id)"
    )


def write_project(root: Path, models: int, target: Mapping[str, Any], *, tests: bool = True) -> None:
    shutil.rmtree(root, ignore_errors=True)
    sources = source_names(models)
    settings = {"+materialized": "table", "+state": {"lag_tolerance": "0s"}}
    files: dict[str, object] = {
        "dbt_project.yml": {"name": NAME, "profile": NAME, "models": {NAME: settings}},
        "profiles.yml": {NAME: {"target": "prod", "outputs": {"prod": dict(target)}}},
        "macros/money.sql": _MACROS,
        "models/sources.yml": {"sources": [{"name": "raw", "tables": [{"name": name} for name in sources]}]},
    }
    for layer, group in groupby(models_of(models), key=lambda model: model.layer):
        entries = []
        for model in group:
            files[f"models/layer_{layer}/{model.name}.sql"] = model.template
            entries.append(_properties(model.name, tests))
        for start in range(0, len(entries), _MODELS_PER_PROPERTIES_FILE):
            part = entries[start : start + _MODELS_PER_PROPERTIES_FILE]
            files[f"models/layer_{layer}/properties_{start}.yml"] = {"models": part}
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content if isinstance(content, str) else yaml.safe_dump(content))


def write_duckdb_project(root: Path, models: int, rows: int) -> None:
    write_project(root, models, {"type": "duckdb", "path": "warehouse.duckdb", "threads": 4})
    reset_duckdb(root, models, rows)


def reset_duckdb(root: Path, models: int, rows: int) -> None:
    """Leave only the sources, and no state."""
    import duckdb

    shutil.rmtree(root / ".hodor", ignore_errors=True)
    (root / "warehouse.duckdb").unlink(missing_ok=True)
    with duckdb.connect(root / "warehouse.duckdb") as warehouse:
        warehouse.execute("create schema raw")
        for name in source_names(models):
            warehouse.execute(f"create table raw.{name} as {source_query(rows)}")


def _properties(name: str, tests: bool) -> dict[str, object]:
    key = {"name": "id", "description": "The order.", "data_tests": ["unique", "not_null"] if tests else []}
    return {"name": name, "description": "Orders, with their customer's totals.", "columns": [key]}


@cache
def _rendered_model() -> str:
    macros = _MACROS.replace("macro cents_to_dollars", "macro unused").replace(
        "default__cents_to_dollars(column, scale)", "cents_to_dollars(column, scale=2)"
    )
    template: jinja2.Template = jinja2.Template(macros + _MODEL)
    return template.render(var=lambda name, default: default, dbt={"type_bigint": lambda: "bigint"})
