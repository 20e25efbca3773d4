# Runs that give every reason but hodor_error, and a value to every key of the JSON output.
# `plan` and `explain` hold the flags with which those commands run before and after dbt.
- sql: >-
    create schema raw; create table raw.feed as select 1 as n; create table raw.still as select 1 as n;
    create table raw.wide as select 1 as n; create table raw.queue as from (values (1), (2)) t(n)
  files:
    models/sources.yml: "sources: [{name: raw, tables: [{name: feed}, {name: absent}]}]"
    models/same.sql: select 1 as n
    models/refreshed.sql: "{{ config(materialized='incremental') }} select 1 as n"
    models/appended.sql: "{{ config(materialized='incremental') }} select n from {{ ref('same') }}"
    models/python.py: "def model(dbt, session): return session.sql('select 1 as n')"
    models/dropped.sql: select 1 as n
    models/edited.sql: select 1 as n
    models/after_edited.sql: "select n from {{ ref('edited') }}"
    models/configured.sql: select 1 as n
    models/written.sql: select 1 as n
    models/star.sql: "{{ config(materialized='view') }} select * from raw.wide"
    models/retyped.sql: "{{ config(materialized='view') }} select n from raw.wide"
    models/plain_view.sql: "{{ config(materialized='view') }} select n from raw.still"
    models/unknown.sql: select count(*) > 0 as n from duckdb_tables()
    models/fresh.sql: "select n from {{ source('raw', 'feed') }}"
    models/after_fresh.sql: "select n from {{ ref('fresh') }}"
    models/lagging.sql: "{{ config(state={'lag_tolerance': '1d'}) }} select n from raw.feed"
    models/waiting.sql: "{{ config(state={'require_fresh_data_from': 'all'}) }} from raw.feed union from raw.still"
    models/volatile.sql: select random() as n
    models/head.sql: select n from raw.queue limit 1
  dbt: build
- sql: >-
    insert into raw.feed values (2); drop table dropped; insert into written values (2);
    alter table raw.wide alter n type bigint; create or replace table raw.queue as from raw.queue order by n desc
  files:
    models/edited.sql: select 2 as n
    models/configured.sql: "{{ config(post_hook='analyze {{ this }}') }} select 1 as n"
  plan: ""
  dbt: build
  env: {HODOR_MODE: shadow}
  explain: ""
- sql: insert into raw.feed values (3)
  dbt: build -s head unknown lagging same
- dbt: build -s refreshed --full-refresh
- dbt: build -t ci -s same appended after_edited
  files: {models/after_edited.sql: "select n + 1 as n from {{ ref('edited') }}"}
  explain: -t ci
