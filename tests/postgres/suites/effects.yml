# What hooks and run hooks leave, and what Postgres settles as it makes a view.
warehouse: postgres
profile: {threads: 1}
project:
  on-run-end:
    - "{% for schema in schemas if 'loop' in schema %}grant select on all tables in schema {{ schema }} to bi;{% endfor %}"
    - "{% if made_on_it_at_run_end is defined %}{{ made_on_it_at_run_end() }}{% endif %}"
    - "{% if granted_at_run_end is defined %}{{ granted_at_run_end() }}{% endif %}"
    - "{% if whole_schema_at_run_end is defined %}{{ whole_schema_at_run_end() }}{% endif %}"
    - "{% if key_by_a_block is defined %}{{ key_by_a_block() }}{% endif %}"
    - "{% if index_added_blindly is defined %}{{ index_added_blindly() }}{% endif %}"
rounds:
  - dbt: build
  - dbt: build
  - dbt: build
cases:
  view_frozen:
    1:
      sql: create table raw.CASE as select 1 as id, now() - interval '1 hour' as at_stamp
      files:
        models/CASE.sql: "{{ config(materialized='view') }} select id from {{ source('raw', 'CASE') }} where at_stamp <= 'now'::timestamptz"
        models/CASE_typed.sql: "{{ config(materialized='view') }} select id from {{ source('raw', 'CASE') }} where at_stamp <= timestamp with time zone 'NOW'"
        models/CASE_live.sql: "{{ config(materialized='view') }} select id from {{ source('raw', 'CASE') }} where at_stamp <= now()"
    2:
      sql: "insert into raw.CASE values (2, now())"
      expect: {CASE_live: reuse}
  better_overload:
    1:
      sql: create function raw.CASE(numeric) returns text language sql immutable as 'select ''any'''
      files: {models/CASE.sql: "{{ config(materialized='view') }} select raw.CASE(1) as kind"}
    2: {expect: {CASE: reuse}}
    3:
      sql: create function raw.CASE(integer) returns text language sql immutable as 'select ''whole'''
  hook_object_lost:
    1:
      sql: create table raw.CASE as select 1 as id, 1 as junk
      files:
        models/CASE_dim.sql: "select id from {{ source('raw', 'CASE') }}"
        models/CASE.sql: |
          {{ config(post_hook="create or replace view {{ this.schema }}.CASE_bi as select f.id from {{ this }} f join {{ ref('CASE_dim') }} d using (id)") }} select id from {{ ref('CASE_dim') }}
    2: {sql: update raw.CASE set junk = 2}
    3: {expect: {CASE: reuse}}
  grant_revoked:
    1:
      files: {models/CASE.sql: "{{ config(post_hook='grant select on {{ this }} to bi') }} select 1 as n"}
    2: {expect: {CASE: reuse}}
    3: {sql: revoke select on main.CASE from bi}
  configured_index_dropped:
    1:
      files: {models/CASE.sql: "{{ config(indexes=[{'columns': ['n']}]) }} select 1 as n"}
    2: {expect: {CASE: reuse}}
    3:
      sql: do $$ begin execute 'drop index ' || (select indexrelid::regclass from pg_index where indrelid = 'main.CASE'::regclass); end $$
  whole_schema_by_a_hook:
    1:
      sql: create table raw.CASE as select 1 as id, 1 as junk
      files:
        models/CASE_up.sql: "{{ config(schema='CASE') }} select id from {{ source('raw', 'CASE') }}"
        models/CASE.sql: "{{ config(schema='CASE', post_hook='grant select on all tables in schema {{ this.schema }} to bi') }} select id from {{ ref('CASE_up') }}"
    2: {expect: {CASE_up: reuse, CASE: reuse}}
    3: {sql: update raw.CASE set junk = 2}
  harmless_settings:
    1:
      files:
        models/CASE.sql: |
          {{ config(pre_hook=["set local work_mem = '8MB'", "select set_config('statement_timeout', '1h', true)"]) }}
          select 1 as n where current_date > date '2020-01-01'
    2: {expect: {CASE: reuse}}
  key_dropped_and_added:
    1:
      files:
        models/CASE.sql: |
          {{ config(state={'execute_hooks_on_any_reuse': true}, post_hook=["alter table {{ this }} drop constraint if exists positive",
          "alter table {{ this }} add constraint positive check (n > 0)"]) }} select 1 as n
        models/CASE_bare.sql: "{{ config(state={'execute_hooks_on_any_reuse': true}, post_hook='create index on {{ this }} (n)') }} select 1 as n"
    2: {expect: {CASE: reuse, CASE_bare: not_settled}}
  stamp_in_a_unique_index:
    1:
      files:
        models/CASE_now.sql: select now() as taken_stamp
        models/CASE.sql: "{{ config(materialized='incremental', indexes=[{'columns': ['taken_stamp'], 'unique': true}]) }} select taken_stamp from {{ ref('CASE_now') }}"
  function_in_a_check_constraint:
    1:
      sql: create function raw.CASE() returns int language sql stable as 'select 10'
      files:
        models/CASE.sql: select 5 as n
        models/CASE.yml: "models: [{name: CASE, config: {contract: {enforced: true}}, columns: [{name: n, data_type: integer, constraints: [{type: check, expression: 'n < raw.CASE()'}]}]}]"
    2: {expect: {CASE: reuse}}
    3:
      sql: create or replace function raw.CASE() returns int language sql stable as 'select 1'
      errors: true
  granted_at_run_end:
    1:
      files:
        models/CASE.sql: "{{ config(grants={'select': ['analyst']}) }} select 1 as id"
        macros/CASE.sql: "{% macro CASE() %}grant select on main.CASE to bi{% endmacro %}"
    2: {expect: {CASE: reuse}}
    3: {expect: {CASE: reuse}}
  whole_schema_at_run_end:
    1:
      files:
        models/CASE.sql: "{{ config(schema='sweep', materialized='view') }} select 1 as id"
        macros/CASE.sql: "{% macro CASE() %}GRANT SELECT ON ALL TABLES IN SCHEMA \"main_sweep\" TO bi{% endmacro %}"
    2: {expect: {CASE: reuse}}
  key_by_a_block:
    1:
      files:
        models/CASE.sql: select 1 as id
        macros/CASE.sql: >-
          {% macro CASE() %}do $$ begin if not exists (select from pg_constraint where conrelid = 'main.CASE'::regclass)
          then alter table main.CASE add primary key (id); end if; end $$ {% endmacro %}
    2: {expect: {CASE: reuse}}
  index_added_blindly:
    1:
      files:
        models/CASE.sql: select 1 as id
        macros/CASE.sql: "{% macro CASE() %}create index on main.CASE (id){% endmacro %}"
    2: {expect: {CASE: target_modified}}
  schemas_loop:
    1:
      files:
        models/CASE_a.sql: "{{ config(schema='loop_a') }} select 1 as id"
        models/CASE_b.sql: "{{ config(schema='loop_b') }} select 1 as id"
        models/CASE_c.sql: "{{ config(schema='loop_c') }} select 1 as id"
        models/CASE_d.sql: "{{ config(schema='loop_d') }} select 1 as id"
    2: {expect: {CASE_a: reuse}}
    3: {expect: {CASE_a: reuse}}
  sweep_wave:
    1:
      sql: create table raw.CASE as select 1 as n
      files:
        models/CASE_plain.sql: "{{ config(schema='wave') }} select n from {{ source('raw', 'CASE') }}"
        models/CASE_x.sql: "{{ config(schema='wave', post_hook='grant select on all tables in schema {{ this.schema }} to bi') }} select 1 as id"
        models/CASE_y.sql: "{{ config(schema='wave', post_hook='grant select on all tables in schema {{ this.schema }} to bi') }} select 1 as id"
    2: {expect: {CASE_x: reuse, CASE_y: reuse}}
    3: {sql: update raw.CASE set n = 2, expect: {CASE_y: reuse}}
  sweep_two_texts:
    1:
      files:
        models/CASE_x.sql: "{{ config(schema='two', post_hook='grant select on all tables in schema {{ this.schema }} to bi') }} select 1 as id"
        models/CASE_y.sql: "{{ config(schema='two', post_hook='grant select on all tables in schema {{ this.schema }} to analyst') }} select 1 as id"
    3: {expect: {CASE_x: reuse, CASE_y: reuse}}
  sweep_with_own_name:
    1:
      files:
        models/CASE_x.sql: "{{ config(schema='own', post_hook='analyze {{ this }}; grant select on all tables in schema {{ this.schema }} to bi') }} select 1 as id"
        models/CASE_y.sql: "{{ config(schema='own', post_hook='analyze {{ this }}; grant select on all tables in schema {{ this.schema }} to bi') }} select 1 as id"
    3: {expect: {CASE_x: reuse, CASE_y: reuse}}
  rerun_view:
    1: {files: {models/CASE.sql: "{{ config(state={'execute_hooks_on_any_reuse': true}, post_hook={'sql': 'create view main.CASE_bi as select id from {{ this }}; commit', 'transaction': false}) }} select 1 as id"}}
  made_on_it_at_run_end:
    1:
      files:
        models/CASE.sql: select 1 as id
        models/CASE_triggered.sql: select 1 as id
        macros/CASE.sql: >-
          {% macro CASE() %}create view main.CASE_bi as select id from main.CASE; create trigger t before update
          on main.CASE_triggered for each row execute function suppress_redundant_updates_trigger(){% endmacro %}
