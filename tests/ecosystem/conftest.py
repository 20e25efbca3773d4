import pytest

from tests.support.project import Project

FILES = {
    "seeds/rates.csv": "n\n1\n",
    "models/stg.sql": "{{ config(materialized='view') }} select n from {{ ref('rates') }}",
    "models/orders.sql": "select n from {{ ref('stg') }}",
    "models/orders.yml": "models: [{name: orders, columns: [{name: n, data_tests: [not_null]}]}]",
    "snapshots/history.sql": (
        "{% snapshot history %}{{ config(unique_key='n', strategy='check', check_cols='all') }}"
        " select n from {{ ref('orders') }} {% endsnapshot %}"
    ),
    "macros/report.sql": (
        "{% macro report(results) %}{% for result in results %}"
        "{% set action = result.adapter_response.hodor.action %}"
        "{{ print('RESULT ' ~ result.node.name ~ ' ' ~ result.status ~ ' ' ~ action) }}"
        "{% endfor %}{% endmacro %}"
    ),
}


@pytest.fixture
def built(tmp_path):
    project = Project(tmp_path, config={"on-run-end": ["{{ report(results) }}"]})
    project.write(FILES)
    assert project.dbt().exit_code == 0
    return project
