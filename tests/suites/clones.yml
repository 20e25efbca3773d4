# Clones and deferral give what plain dbt gives with --defer.
project:
  snapshots:
    +state:
      lag_tolerance: 0s
rounds:
- dbt: build
- dbt: build
- dbt: build -t dev -s tag:d
  plain_dbt: build -t dev -s tag:d --defer --state base
  save_state: base
- dbt: build -t dev -s tag:d
  plain_dbt: build -t dev -s tag:d --defer --state base
cases:
  seed_old_types:
    1:
      files:
        seeds/CASE.csv: "zip\n1234\n"
        seeds/CASE.yml: 'seeds: [{name: CASE, config: {tags: [d]}}]'
    2:
      files:
        seeds/CASE.csv: "zip\n01234\n"
        seeds/CASE.yml: 'seeds: [{name: CASE, config: {tags: [d], column_types: {zip: varchar}}}]'
  seed_value_widens:
    1:
      files:
        seeds/CASE.csv: "rate\n1\n"
        seeds/CASE.yml: 'seeds: [{name: CASE, config: {tags: [d]}}]'
    2:
      files:
        seeds/CASE.csv: "rate\n1.4\n"
  seed_plain:
    1:
      files:
        seeds/CASE.csv: "n\n1\n"
        seeds/CASE.yml: 'seeds: [{name: CASE, config: {tags: [d]}, columns: [{name: n, data_tests: [unique]}]}]'
        models/CASE_v.sql: "{{ config(tags='d') }} {{ config(materialized='view') }} select * from {{ ref('CASE') }}"
        models/CASE_e.sql: "{{ config(materialized='ephemeral') }} select * from {{ ref('CASE_v') }}"
        models/CASE_t.sql: "{{ config(tags='d') }} select *, now() as b_stamp from {{ ref('CASE_e') }}"
        models/CASE_u.sql: "{{ config(tags='d') }} select * from {{ ref('CASE_t') }}"
    3:
      expect:
        CASE: cloned
        CASE_t: cloned
        CASE_u: cloned
        unique_CASE_n: reuse
    4:
      expect:
        CASE: no_new_data
        CASE_t: no_new_data
        CASE_u: no_new_data
  comment_hook:
    1:
      files:
        models/CASE.sql: "{{ config(tags='d') }} {{ config(post_hook=\"comment on table {{ this }} is 'x'\") }} select 1 as n"
    3:
      expect:
        CASE: cloned
    4:
      expect:
        CASE: reuse
  docs_cloned:
    1:
      files:
        models/CASE.sql: "{{ config(tags='d') }} {{ config(persist_docs={'relation': true, 'columns': true}) }} select 1 as n"
        models/CASE.yml: 'models: [{name: CASE, description: hi, columns: [{name: n, description: x}]}]'
    3:
      expect:
        CASE: cloned
  custom_schema:
    1:
      files:
        models/CASE.sql: "{{ config(tags='d') }} {{ config(schema='mart', alias='CASE_Big') }} select 1 as n"
        models/CASE_child.sql: "{{ config(tags='d') }} select {{ ref('CASE') }}.n from {{ ref('CASE') }}"
    3:
      expect:
        CASE: cloned
        CASE_child: cloned
  deferred_through_ephemeral:
    1:
      files:
        models/CASE.sql: select 1 as n
        models/CASE_e.sql: "{{ config(materialized='ephemeral') }} select * from {{ ref('CASE') }}"
        models/CASE_t.sql: "{{ config(tags='d') }} select n from {{ ref('CASE_e') }}"
        models/CASE_v.sql: "{{ config(tags='d') }} {{ config(materialized='view') }} select n from {{ ref('CASE') }}"
        tests/CASE_test.sql: "{{ config(tags='d') }} select n from {{ ref('CASE') }} except select n from {{ ref('CASE_t') }}"
    3:
      expect:
        CASE_t: cloned
    4:
      expect:
        CASE_t: reuse
        CASE_v: reuse
        CASE_test: reuse
  source_moved_on:
    1:
      sql: create table raw.CASE as select 1 as n
      files:
        models/CASE.sql: "{{ config(tags='d') }} select n from {{ source('raw', 'CASE') }}"
    3:
      sql: update raw.CASE set n=2
      expect:
        CASE: build
  preclone_keyed:
    1:
      sql: create table raw.CASE as select 1 as n
      files:
        models/CASE.sql: "{{ config(tags='d') }} {{ config(materialized='incremental') }} select n from {{ source('raw', 'CASE') }} {% if is_incremental() %} where n > (select max(n) from {{ this }}) {% endif %}"
        models/CASE_child.sql: "{{ config(tags='d') }} select * from {{ ref('CASE') }}"
    3:
      expect:
        CASE_child: cloned
    4:
      expect:
        CASE: reuse
  snap_cloned:
    1:
      sql: create table raw.CASE as select 1 as n
      files:
        snapshots/CASE.sql: "{% snapshot CASE %}{{ config(tags='d', unique_key='n', strategy='check', check_cols='all') }} select * from {{ source('raw', 'CASE') }} {% endsnapshot %}"
    3:
      expect:
        CASE: cloned
    4:
      expect:
        CASE: reuse
  stored_failures_on_clone:
    1:
      files:
        models/CASE.sql: "{{ config(tags='d') }} select 1 as n"
        tests/CASE_test.sql: "{{ config(store_failures=true, severity='warn') }} select n from {{ ref('CASE') }}"
  deferred_parent_lag:
    compare: false
    1:
      sql: create table raw.CASE as select 1 as n
      files:
        models/CASE.sql: "select n from {{ source('raw', 'CASE') }}"
        models/CASE_t.sql: "{{ config(tags='d') }} {{ config(state={'lag_tolerance': '4h'}) }} select n from {{ ref('CASE') }}"
    4:
      expect:
        CASE_t: reuse
