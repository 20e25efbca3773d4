# The clock and its stamps, and incremental models. Nothing changes in round 2.
rounds:
  - dbt: build
  - dbt: build
  - dbt: build
  - dbt: build
cases:
  stamp_gains_a_user:
    compare: false
    1:
      files: {models/CASE.sql: "select 1 as n, now() as built_stamp"}
    2:
      expect: {CASE: reuse}
    3:
      files: {models/CASE_age.sql: "select epoch_ms(built_stamp) as age from {{ ref('CASE') }}"}
      expect: {CASE: volatile_sql}
    4:
      files: {models/CASE_age.sql: "select n from {{ ref('CASE') }}"}
      expect: {CASE: no_new_data}
  unrelated_stamp:
    compare: false
    1:
      files:
        models/CASE.sql: "select 1 as n, now() as a_stamp"
        models/CASE_used.sql: "select 1 as n, now() as b_stamp"
        models/CASE_eph.sql: >-
          {{ config(materialized='ephemeral') }}
          select x.a_stamp, y.b_stamp as as_of from {{ ref('CASE') }} x join {{ ref('CASE_used') }} y using (n)
        models/CASE_view.sql: "{{ config(materialized='view') }} select * from {{ ref('CASE_eph') }}"
        tests/CASE_test.sql: "select 1 from {{ ref('CASE_view') }} where as_of < timestamptz '2020-01-01'"
    2:
      expect: {CASE: reuse, CASE_used: volatile_sql, CASE_view: view_unchanged, CASE_test: build}
  stamp_tested_for_null:
    1:
      files:
        models/CASE.sql: "select 1 as n, now() as built_stamp"
        models/CASE.yml: >-
          models: [{name: CASE, columns: [{name: built_stamp, data_tests: [not_null]}, {name: n, data_tests: [unique]}]}]
    2:
      expect: {CASE: reuse}
  stamp_in_a_snapshot_check:
    1:
      files:
        models/CASE.sql: "select 1 as id, now() as built_stamp"
        snapshots/CASE_history.sql: >-
          {% snapshot CASE_history %}{{ config(unique_key='id', strategy='check', check_cols='all', state={'lag_tolerance': 0}) }}
          select * from {{ ref('CASE') }} {% endsnapshot %}
    2:
      expect: {CASE: volatile_sql}
  stamp_in_a_key:
    1:
      files:
        models/CASE.sql: "{{ config(materialized='incremental', unique_key=['n', 'seen_stamp']) }} select 1 as n, now() as seen_stamp"
    4:
      expect: {CASE: volatile_sql}
  stamp_as_a_high_water_mark:
    1:
      files:
        models/CASE.sql: "select 1 as id, now() as built_stamp"
        models/CASE_keyed.sql: >-
          {{ config(materialized='incremental', unique_key='id') }} select id, built_stamp from {{ ref('CASE') }}
          {% if is_incremental() %} where built_stamp > (select max(built_stamp) from {{ this }}) {% endif %}
    4:
      expect: {CASE: reuse, CASE_keyed: reuse}
  stamp_that_piles_rows_up:
    1:
      files:
        models/CASE.sql: "select 1 as id, now() as built_stamp"
        models/CASE_log.sql: >-
          {{ config(materialized='incremental') }} select id, built_stamp from {{ ref('CASE') }}
          {% if is_incremental() %} where built_stamp > (select max(built_stamp) from {{ this }}) {% endif %}
  formatted_run_time:
    1:
      files:
        models/CASE.sql: >-
          select '{{ run_started_at.strftime("%Y-%m-%d %H:%M:%S") }}' as a_stamp, '{{ run_started_at.isoformat() }}' as b_stamp,
          '{{ run_started_at.astimezone(modules.pytz.timezone("Asia/Kolkata")) }}' as c_stamp, '{{ invocation_id }}' as d_stamp
    2:
      expect: {CASE: no_new_data}
  run_time_filters_a_view:
    1:
      files:
        models/CASE.sql: "{{ config(materialized='view') }} select 1 as n where '{{ run_started_at }}'::timestamptz > '2020-01-01'"
    2:
      expect: {CASE: volatile_sql}
  stamps_count:
    1:
      files: {models/CASE.sql: "{{ config(state={'evaluate_volatile_sql': true}) }} select now() as built_stamp"}
    2:
      expect: {CASE: volatile_sql}
  nothing_counts:
    compare: false
    1:
      files: {models/CASE.sql: "{{ config(state={'evaluate_volatile_sql': ' No '}) }} select random() as n"}
    2:
      expect: {CASE: no_new_data}
  clock_behind_a_macro:
    1:
      sql: create macro main.CASE_recent(t) as t > now() - interval 1 hour
      files: {models/CASE.sql: "select CASE_recent(timestamptz '2020-01-01') as n"}
    2:
      expect: {CASE: volatile_sql}
  sequence:
    1:
      sql: create sequence main.CASE_ids
      files: {models/CASE.sql: "select nextval('CASE_ids') as n"}
  clock_in_a_predicate:
    1:
      files:
        models/CASE.sql: >-
          {{ config(materialized='incremental', unique_key='id', incremental_predicates=["now() > timestamptz '2020-01-01'"]) }}
          select 1 as id
    4:
      expect: {CASE: volatile_sql}
  keyed_incremental:
    1:
      sql: create table raw.CASE as select 1 as id
      files: {models/CASE.sql: "{{ config(materialized='incremental', unique_key='id') }} select id from {{ source('raw', 'CASE') }}"}
    3:
      expect: {CASE: no_new_data}
    4:
      sql: insert into raw.CASE values (2)
      expect: {CASE: new_upstream_data}
  anti_join_settles:
    1:
      sql: create table raw.CASE as select 1 as id
      files:
        models/CASE.sql: >-
          {{ config(materialized='incremental') }} select id from {{ source('raw', 'CASE') }}
          {% if is_incremental() %} where id not in (select id from {{ this }}) {% endif %}
    3:
      sql: insert into raw.CASE values (2)
      expect: {CASE: new_upstream_data}
    4:
      expect: {CASE: not_settled}
  inclusive_mark_without_a_key:
    1:
      files:
        models/CASE.sql: >-
          {{ config(materialized='incremental') }} select id from range(3) t(id)
          {% if is_incremental() %} where id >= (select max(id) from {{ this }}) {% endif %}
    4:
      expect: {CASE: not_settled}
  inclusive_mark_deletes_a_whole_key:
    1:
      sql: create table raw.CASE as select 1 as day, 1 as id
      files:
        models/CASE.sql: >-
          {{ config(materialized='incremental', unique_key='day') }} select day, id from {{ source('raw', 'CASE') }}
          {% if is_incremental() %} where id >= (select max(id) from {{ this }}) {% endif %}
    3:
      sql: insert into raw.CASE values (1, 2)
    4:
      expect: {CASE: not_settled}
  inclusive_mark_with_a_merge:
    1:
      sql: create table raw.CASE as select 1 as id
      files:
        models/CASE.sql: >-
          {{ config(materialized='incremental', incremental_strategy='merge', unique_key='id') }} select id from {{ source('raw', 'CASE') }}
          {% if is_incremental() %} where id >= (select max(id) from {{ this }}) {% endif %}
    3:
      sql: insert into raw.CASE values (2)
    4:
      expect: {CASE: no_new_data}
  hook_counts_runs:
    1:
      files:
        models/CASE.sql: >-
          {{ config(materialized='incremental', unique_key='id', post_hook='insert into {{ this }} values (0)') }} select 1 as id
  table_reads_itself:
    1:
      sql: create table main.CASE as select 1 as n
      files: {models/CASE.sql: "select n + 1 as n from {{ this }}"}
