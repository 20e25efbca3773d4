# Hooks that set something for every session of a DuckDB database.
profile: {threads: 1}
rounds:
  - dbt: build
  - dbt: build
  - dbt: build
cases:
  lost_setting:
    1:
      sql: create table raw.CASE as select 7 as n
      files:
        models/CASE_first.sql: "{{ config(pre_hook=\"set global default_null_order = 'nulls_first'\") }} select 1 as k"
        models/CASE.sql: "select n, (select first(x order by x) from (values (1), (null)) t(x)) as f from {{ source('raw', 'CASE') }}, {{ ref('CASE_first') }}"
    2: {expect: {CASE_first: unknown_upstream, CASE: reuse}}
    3: {sql: update raw.CASE set n = 8}
  without_the_word_global:
    1:
      sql: create table raw.CASE as select 7 as n
      files:
        models/CASE_first.sql: "{{ config(materialized='view', post_hook=\"PRAGMA default_collation='nocase'\") }} select 1 as k"
        models/CASE.sql: "select n, 'a' = 'A' as same from {{ source('raw', 'CASE') }}, {{ ref('CASE_first') }}"
    3: {sql: update raw.CASE set n = 8}
  set_to_something_else:
    1:
      files:
        models/CASE_first.sql: "{{ config(pre_hook=\"set default_order = 'desc'\") }} select 1 as k"
        models/CASE_between.sql: "select k from {{ ref('CASE_first') }}"
        models/CASE.sql: "select (select x from range(3) t(x) order by x limit 1) as f from {{ ref('CASE_between') }}"
    3:
      files: {models/CASE_first.sql: "{{ config(pre_hook=\"set default_order = 'asc'\") }} select 1 as k"}
  only_its_own_session:
    1:
      files: {models/CASE.sql: "{{ config(pre_hook=\"set TimeZone = 'Asia/Tokyo'\") }} select 1 as k"}
    2: {expect: {CASE: reuse}}
