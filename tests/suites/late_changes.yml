# Edits that reach a table late, or by a way that hodor cannot analyse, and that no lag may hold back.
rounds:
- dbt: build
- dbt: build
- dbt: build -s tag:fr --full-refresh
- dbt: build
cases:
  hook_render_caches_schema:
    1:
      files:
        models/CASE.sql: "{{ config(pre_hook='create schema if not exists CASE_s; create table if not exists CASE_s.t as select 7 as n', post_hook=\"{% if adapter.get_relation(this.database, 'CASE_s', 't') %}update {{ this }} set n = 7{% endif %}\") }} select 1 as n"
  code_lands_on_full_refresh:
    1:
      sql: create table raw.CASE as select 1 as n
      files:
        models/CASE.sql: "{{ config(materialized='incremental', unique_key='n', tags='fr') }} select n from {{ source('raw', 'CASE') }}"
        models/CASE_child.sql: "{{ config(state={'lag_tolerance': '4h'}) }} select n from {{ ref('CASE') }}"
    2:
      files:
        models/CASE.sql: "{{ config(materialized='incremental', unique_key='n', tags='fr') }} select n * 10 as n from {{ source('raw', 'CASE') }}"
  python_over_opaque_view:
    1:
      files:
        models/CASE_v.sql: "{{ config(materialized='view') }} select 1 as n from duckdb_settings() limit 1"
        models/CASE.py: "def model(dbt, session):\n    return dbt.ref('CASE_v')\n"
        models/CASE_child.sql: "{{ config(state={'lag_tolerance': '4h'}) }} select n from {{ ref('CASE') }}"
    2:
      files:
        models/CASE_v.sql: "{{ config(materialized='view') }} select 2 as n from duckdb_settings() limit 1"
  microbatch_macro_lag:
    1:
      files:
        models/CASE.sql: "{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='d', batch_size='year', begin='2026-01-01') }} select current_date::timestamp as d, {{ CASE_m() }} as n"
        models/CASE_child.sql: "{{ config(state={'lag_tolerance': '4h'}) }} select n from {{ ref('CASE') }}"
        macros/CASE.sql: '{% macro CASE_m() %}1{% endmacro %}'
    2:
      files:
        macros/CASE.sql: '{% macro CASE_m() %}2{% endmacro %}'
  post_hook_sees_result:
    1:
      sql: create table raw.CASE as select 1 as n
      files:
        models/CASE.sql: "{{ config(post_hook=\"{% if load_result('main') %}update {{ this }} set n = (select n from raw.CASE){% endif %}\") }} select 0 as n"
    2:
      sql: update raw.CASE set n=2
  run_minute_form_lag:
    compare: false
    1:
      sql: create table raw.CASE as select 1 as n
      files:
        models/CASE.sql: "select n, '{{ run_started_at.timestamp() }}' as a_stamp from {{ source('raw', 'CASE') }}"
        models/CASE_child.sql: "{{ config(state={'lag_tolerance': '4h'}) }} select n from {{ ref('CASE') }}"
    2:
      expect:
        CASE_child: reuse
