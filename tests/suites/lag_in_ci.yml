# A test whose only result came from production waits with a held table, as one that ran here would.
project:
  models: {+materialized: table, +state: {lag_tolerance: 4h}}
rounds:
  - dbt: build
  - dbt: build -t ci
  - dbt: build -t ci --exclude tag:later
  - dbt: test -t ci --no-defer -s tag:later
cases:
  in_one_run:
    1:
      sql: create table raw.CASE as from range(3) t(id)
      files:
        models/CASE.sql: "select id from {{ source('raw', 'CASE') }}"
        tests/CASE_agrees.sql: "select id from {{ ref('CASE') }} except select id from {{ source('raw', 'CASE') }}"
    2:
      expect: {CASE: clone, CASE_agrees: reuse}
    3:
      sql: delete from raw.CASE where id = 1
      behind: [CASE]
      expect: {CASE: within_lag_tolerance, CASE_agrees: within_lag_tolerance}
    4:
      behind: [CASE]
  in_a_later_run_through_a_view:
    1:
      sql: create table raw.CASE as from range(3) t(id)
      files:
        models/CASE.sql: "select id from {{ source('raw', 'CASE') }}"
        models/CASE_now.sql: "{{ config(materialized='view') }} select id from {{ source('raw', 'CASE') }}"
        tests/CASE_agrees.sql: "{{ config(tags='later') }} from {{ ref('CASE') }} except from {{ ref('CASE_now') }}"
    2:
      expect: {CASE_agrees: reuse}
    3:
      sql: delete from raw.CASE where id = 1
      behind: [CASE]
    4:
      behind: [CASE]
      expect: {CASE_agrees: within_lag_tolerance}
  a_real_failure_still_shows:
    1:
      sql: create table raw.CASE as from range(3) t(id)
      files:
        tests/CASE_small.sql: "{{ config(severity='warn') }} from {{ source('raw', 'CASE') }} where id > 5"
    2:
      expect: {CASE_small: reuse}
    3:
      sql: insert into raw.CASE values (9)
      expect: {CASE_small: new_upstream_data}
