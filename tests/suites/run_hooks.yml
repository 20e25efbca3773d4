# What the run hooks do to a table after its build. Each case's macro is called if it is there.
profile: {threads: 1}
project:
  on-run-start: ["create table if not exists raw.ready_list (name text); delete from raw.ready_list"]
  on-run-end:
    - >-
      create table if not exists raw.runs (job text, loaded_stamp timestamptz);
      insert into raw.runs (job, loaded_stamp) values ('{{ env_var('JOB', '') }}', now())
    - "{% if keys_from_config is defined %}{{ keys_from_config() }}{% endif %}"
    - "{% if log_counted_at_the_end is defined %}{{ log_counted_at_the_end() }}{% endif %}"
    - "{% if view_made_anew is defined %}{{ view_made_anew() }}{% endif %}"
    - "{% if purged_by_its_ref is defined %}{{ purged_by_its_ref() }}{% endif %}"
    - "{% if archived_whole is defined %}{{ archived_whole() }}{% endif %}"
    - "{% if stamp_hook is defined %}{{ stamp_hook() }}{% endif %}"
    - "{% if column_from_meta is defined %}{{ column_from_meta(results) }}{% endif %}"
    - "{% if purged_within_its_lag is defined %}{{ purged_within_its_lag() }}{% endif %}"
    - "{% if key_added_at_run_end is defined %}{{ key_added_at_run_end() }}{% endif %}"
    - "{% if key_added_blindly is defined %}{{ key_added_blindly() }}{% endif %}"
    - "{% if comment_from_a_table is defined %}{{ comment_from_a_table() }}{% endif %}"
    - "{% if rows_deleted is defined %}{{ rows_deleted() }}{% endif %}"
    - "{% if comment_given_up is defined %}{{ comment_given_up() }}{% endif %}"
rounds:
  - dbt: build
  - dbt: build
    env: {JOB: "2"}
  - dbt: build
  - dbt: build
cases:
  stamp_hook:
    1:
      sql: create table raw.CASE as select * from range(3) t(id)
      files:
        models/CASE.sql: "{{ config(materialized='incremental', unique_key='id') }} select id, '{{ invocation_id }}' as run_stamp from {{ source('raw', 'CASE') }}"
        macros/CASE.sql: "{% macro CASE() %}delete from main.CASE where run_stamp <> '{{ invocation_id }}'{% endmacro %}"
  column_from_meta:
    1:
      files:
        models/CASE.sql: "select 1 as id, now() as seen_stamp"
        macros/CASE.sql: >-
          {% macro CASE(results) %}{% for r in results if r.node.config.meta.purge_by %}
          delete from {{ r.node.relation_name }} where {{ r.node.config.meta.purge_by }} < '{{ run_started_at }}';{% endfor %}{% endmacro %}
    2: {expect: {CASE: reuse}}
    3:
      files: {models/CASE.yml: "models: [{name: CASE, config: {meta: {purge_by: seen_stamp}}}]"}
      expect: {CASE: volatile_sql}
    4: {expect: {CASE: volatile_sql}}
  purged_within_its_lag:
    1:
      files:
        models/CASE.sql: "{{ config(state={'lag_tolerance': '4h'}) }} select 1 as id, md5('{{ invocation_id }}') as hashed_stamp"
        macros/CASE.sql: "{% macro CASE() %}delete from main.CASE where hashed_stamp <> md5('{{ invocation_id }}'){% endmacro %}"
  stamp_left_alone:
    1:
      files: {models/CASE.sql: "select 1 as id, now() as loaded_stamp"}
    2: {expect: {CASE: reuse}}
  key_added_at_run_end:
    1:
      files:
        macros/CASE.sql: >-
          {% macro CASE() %}{% if execute and not run_query(
          "select 1 from duckdb_constraints() where table_name = 'CASE' and constraint_type = 'PRIMARY KEY'") | length %}
          {% do run_query('alter table main.CASE add primary key (id)') %}{% endif %}{% endmacro %}
        models/CASE.sql: "select 1 as id"
    2: {expect: {CASE: reuse}}
    3:
      sql: comment on table main.CASE is 'from outside'
      expect: {CASE: build}
    4: {expect: {CASE: reuse}}
  key_added_blindly:
    1:
      files:
        macros/CASE.sql: "{% macro CASE() %}alter table main.CASE add primary key (id); create index CASE_ix on main.CASE (id){% endmacro %}"
        models/CASE.sql: "select 1 as id"
    2: {expect: {CASE: target_modified}}
  comment_given_up:
    1:
      files:
        macros/CASE.sql: "{% macro CASE() %}comment on view main.CASE is 'checked'{% endmacro %}"
        models/CASE.sql: "{{ config(materialized='view') }} select 1 as id"
    2: {expect: {CASE: reuse}}
    3:
      files: {macros/CASE.sql: "{% macro CASE() %}{% endmacro %}"}
      expect: {CASE: config_changed}
  # That a hook has stopped for a reason in the data shows only as it runs, so one run late.
  comment_from_a_table:
    compare: false
    1:
      sql: create table raw.CASE as select 'sales' as owner
      files:
        macros/CASE.sql: >-
          {% macro CASE() %}{% for row in run_query('from raw.CASE') if execute %}
          comment on table main.CASE is '{{ row[0] }}';{% endfor %}{% endmacro %}
        models/CASE.sql: "select 1 as id"
    2:
      sql: delete from raw.CASE
      expect: {CASE: reuse}
    3: {expect: {CASE: build}}
  rows_deleted:
    1:
      sql: create table raw.CASE as select 1 as n
      files:
        macros/CASE.sql: "{% macro CASE() %}delete from main.CASE where id = 0{% endmacro %}"
        models/CASE.sql: "select * from range(3) t(id)"
        models/CASE_count.sql: "select count(*) + max(n) as n from {{ ref('CASE') }}, {{ source('raw', 'CASE') }}"
    4: {sql: update raw.CASE set n = 2}
  ready_list:
    1: {files: {models/CASE_m.sql: "{{ config(post_hook=\"insert into raw.ready_list values ('m')\") }} select 1 as id"}}
  keys_from_config:
    1:
      sql: create table raw.index_config as select 'CASE' as t, 'id' as c
      files:
        macros/CASE.sql: "{% macro CASE() %}{% if execute %}{% for r in run_query('select t, c from raw.index_config') %}alter table main.{{ r[0] }} add primary key ({{ r[1] }});{% endfor %}{% endif %}{% endmacro %}"
        models/CASE.sql: select 1 as id
  log_counted_at_the_end:
    1:
      sql: create table raw.CASE (n int)
      files:
        models/CASE.sql: "{{ config(post_hook='insert into raw.CASE values (1)') }} select 1 as id"
        macros/CASE.sql: "{% macro CASE() %}create or replace table raw.CASE_count as select count(*) as n from raw.CASE{% endmacro %}"
  view_made_anew:
    1:
      files:
        models/CASE.sql: select 1 as id
        macros/CASE.sql: "{% macro CASE() %}drop view if exists raw.CASE_bi; create view raw.CASE_bi as from main.CASE{% endmacro %}"
    2: {expect: {CASE: reuse}}
  purged_by_its_ref:
    1:
      files:
        models/CASE.sql: "{{ config(alias='CASE_alias') }} select 1 as id, '{{ invocation_id }}' as job_stamp"
        macros/CASE.sql: >-
          {% macro CASE() %}{% set table = ref('CASE') %}{% if env_var('JOB', '') %}
          delete from {{ table }} where job_stamp <> '{{ invocation_id }}'{% endif %}{% endmacro %}
  archived_whole:
    1:
      sql: create table raw.CASE (id int, run_stamp text primary key); create table raw.CASE_too (id int, at_stamp timestamptz primary key)
      files:
        models/CASE.sql: "select 1 as id, '{{ invocation_id }}' as run_stamp"
        macros/CASE.sql: "{% macro CASE() %}insert into raw.CASE select * from main.CASE; insert into raw.runs (job) select count(*) from main.CASE_counted{% endmacro %}"
        models/CASE_counted.sql: select 1 as id, now() as counted_stamp
        models/CASE_parent.sql: select 1 as id, now() as at_stamp
        models/CASE_child.sql: |
          {{ config(post_hook="insert into raw.CASE_too from {{ ref('CASE_parent') }}") }} select 1 as id
    2: {expect: {CASE: volatile_sql, CASE_parent: volatile_sql, CASE_counted: reuse}}
  read_behind_a_cte:
    1:
      files:
        models/CASE.sql: select 1 as id, now() as loaded_stamp
        models/CASE_reader.sql: |
          {{ config(materialized='incremental') }} -- depends_on: {{ ref('CASE_link') }}
          with CASE as (select * from CASE) select id, loaded_stamp from CASE
          {% if is_incremental() %} where loaded_stamp > (select max(loaded_stamp) from {{ this }}) {% endif %}
        models/CASE_link.sql: "select id from {{ ref('CASE') }}"
  cte_namesake:
    1:
      files:
        models/CASE.sql: select 1 as id, now() as loaded_stamp
        models/CASE_stg.sql: select 1 as id
        models/CASE_pivot.sql: |
          {% set ids = run_query('select id from ' ~ ref('CASE_stg')).columns[0].values() if execute else [] %}
          with CASE as (select * from {{ ref('CASE_stg') }}) select {{ ids | length }} as n from CASE
    2: {expect: {CASE: reuse}}
