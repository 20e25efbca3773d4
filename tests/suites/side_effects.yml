# Writes, overrides and configs that reach a node from the side.
project:
  on-run-start: ["{% if env_var('LOAD', '') %}insert into raw.loaded_at_start values (2){% endif %}"]
  vars: {fill: 1}
rounds:
  - dbt: build
    sql: create table raw.loaded_at_start as select 1 as n
  - dbt: build
  - dbt: build
    env: {LOAD: "yes"}
  - dbt: "build --vars '{fill: 2}'"
cases:
  loaded_at_start:
    1:
      files: {models/CASE.sql: "select n from {{ source('raw', 'CASE') }}"}
    2:
      expect: {CASE: reuse}
    3:
      expect: {CASE: new_upstream_data}
  written_by_another_hook:
    1:
      sql: create table raw.CASE (n int); create table raw.CASE_in as select 1 as n
      files:
        models/CASE_first.sql: >-
          {{ config(post_hook='insert into raw.CASE select n from {{ this }}') }} select n from {{ source('raw', 'CASE_in') }}
        models/CASE.sql: "-- depends_on: {{ ref('CASE_first') }}\nselect distinct n from raw.CASE"
    3:
      sql: update raw.CASE_in set n = 2
      expect: {CASE: build}
    compare: false
  written_while_rendering:
    1:
      sql: create table raw.CASE (n int)
      files:
        models/CASE.sql: >-
          {% call statement('load') %}insert into raw.CASE values (1){% endcall %} select count(*) as n from raw.CASE
  written_by_python:
    1:
      sql: create table raw.CASE (n int)
      files:
        models/CASE_loader.py: |
          def model(dbt, session):
              session.execute("insert into raw.CASE values (1)")
              return session.sql("select 1 as n")
        models/CASE.sql: "-- depends_on: {{ ref('CASE_loader') }}\nselect count(*) as n from raw.CASE"
  variable_behind_a_hook:
    1:
      files:
        models/CASE.sql: "{{ config(post_hook='update {{ this }} set n = {{ var(\"fill\") }}') }} select 0 as n"
    3:
      expect: {CASE: reuse}
    4:
      expect: {CASE: config_changed}
  hooks_would_write_it_twice:
    1:
      files:
        models/CASE.sql: >-
          {{ config(post_hook='insert into {{ this }} values (-1)', state={'execute_hooks_on_reuse': true}) }} select 1 as n
  overridden_macro:
    1:
      files:
        seeds/CASE.csv: "n\n1\n"
        seeds/CASE.yml: "seeds: [{name: CASE, config: {fast: false}}]"
        macros/CASE.sql: "{% macro get_batch_size() %}{{ return(10) }}{% endmacro %}"
    2:
      expect: {CASE: reuse}
    3:
      files: {macros/CASE.sql: "{% macro get_batch_size() %}{{ return(var('fill')) }}{% endmacro %}"}
      expect: {CASE: config_changed}
    4:
      expect: {CASE: config_changed}
  custom_materialization:
    1:
      files:
        macros/CASE.sql: >-
          {% materialization CASE, default %}{% call statement('main') %}create or replace table {{ this }} as {{ sql }}{% endcall %}
          {{ adapter.commit() }}{{ return({'relations': [this.incorporate(type='table')]}) }}{% endmaterialization %}
        models/CASE.sql: "{{ config(materialized='CASE') }} select 1 as n"
        models/CASE_child.sql: "select n from {{ ref('CASE') }}"
    2:
      expect: {CASE: unsupported, CASE_child: no_new_data}
  ephemeral_edited:
    1:
      files:
        models/CASE_eph.sql: "{{ config(materialized='ephemeral') }} select 1 as n"
        models/CASE.sql: "{{ config(state={'compare_unrendered_code': true}) }} select n from {{ ref('CASE_eph') }}"
    3:
      files: {models/CASE_eph.sql: "{{ config(materialized='ephemeral') }} select 2 as n"}
      expect: {CASE: upstream_code_changed}
  commented_outside:
    1:
      files: {models/CASE.sql: "select 1 as n"}
    3:
      sql: comment on table main.CASE is 'not from dbt'
      expect: {CASE: target_modified}
  new_column_makes_a_name_ambiguous:
    1:
      sql: create table raw.CASE_a as select 1 as a; create table raw.CASE_b as select 2 as b
      files:
        models/CASE.sql: "{{ config(materialized='view') }} select a from {{ source('raw', 'CASE_a') }}, {{ source('raw', 'CASE_b') }}"
    2:
      sql: alter table raw.CASE_b add c integer
      expect: {CASE: view_unchanged}
    3:
      sql: alter table raw.CASE_b add a integer
      errors: true
    4:
      errors: true
  hidden_input_declared:
    1:
      sql: create table raw.CASE as select 1 as n
      files:
        models/CASE.sql: "-- {{ source('raw', 'CASE') }} {{ source('raw', 'CASE_absent') }}\nselect 1 as n"
    2:
      expect: {CASE: reuse}
    3:
      sql: insert into raw.CASE values (2)
      expect: {CASE: new_upstream_data}
  system_catalog:
    1:
      files: {models/CASE.sql: "select count(*) > 0 as n from information_schema.tables"}
    2:
      expect: {CASE: unknown_upstream}
  table_macro:
    1:
      sql: create table raw.CASE as select 1 as n; create macro main.CASE_rows() as table select n from raw.CASE
      files: {models/CASE.sql: "select n from CASE_rows()"}
    2:
      expect: {CASE: reuse}
    3:
      sql: insert into raw.CASE values (2)
  version_pointer:
    1:
      files:
        models/CASE_v1.sql: "select 1 as n"
        models/CASE.yml: "models: [{name: CASE, latest_version: 1, config: {latest_version_pointer: {enabled: true}}, versions: [{v: 1}]}]"
    3:
      sql: drop view main.CASE
      expect: {CASE.v1: reuse}
  unit_test:
    1:
      sql: create table raw.CASE as select 1 as n
      files:
        models/CASE.sql: "select n // 2 as n from {{ source('raw', 'CASE') }}"
        models/CASE.yml: >-
          unit_tests: [{name: halves, model: CASE, given: [{input: "source('raw', 'CASE')", rows: [{n: 3}]}], expect: {rows: [{n: 1}]}}]
    2:
      sql: insert into raw.CASE values (4)
      expect: {CASE.halves: reuse}
    3:
      sql: alter table raw.CASE alter n type double
      expect: {CASE.halves: build}
    4:
      expect: {CASE.halves: reuse}
