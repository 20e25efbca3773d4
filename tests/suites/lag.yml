# What a lag may hold back, and what it may not. These are meant to differ from plain dbt.
project:
  models: {+materialized: table, +state: {lag_tolerance: 4h}}
rounds:
  - dbt: build
  - dbt: build -s tag:early
  - dbt: build -s tag:unseen
    env: {HODOR_MODE: "off"}
  - dbt: build
cases:
  edit_in_an_earlier_run:
    1:
      files:
        models/CASE.sql: "{{ config(tags='early') }} select 1 as n"
        models/CASE_middle.sql: "{{ config(tags='early') }} select n from {{ ref('CASE') }}"
        models/CASE_last.sql: "select n from {{ ref('CASE_middle') }}"
    2:
      files: {models/CASE.sql: "{{ config(tags='early') }} select 2 as n"}
    4:
      expect: {CASE_middle: reuse, CASE_last: upstream_code_changed}
  edit_built_without_hodor:
    1:
      files:
        models/CASE.sql: "{{ config(tags='unseen') }} select 1 as n"
        models/CASE_child.sql: "select n from {{ ref('CASE') }}"
    3:
      files: {models/CASE.sql: "{{ config(tags='unseen') }} select 2 as n"}
    4:
      expect: {CASE_child: upstream_code_changed}
  data_from_a_prompt_parent:
    compare: false
    1:
      sql: create table raw.CASE as select 1 as n
      files:
        models/CASE.sql: "{{ config(state={'lag_tolerance': '0'}) }} select n from {{ source('raw', 'CASE') }}"
        models/CASE_child.sql: "select n from {{ ref('CASE') }}"
        tests/CASE_test.sql: "select n from {{ ref('CASE') }} where n > 9"
    4:
      sql: insert into raw.CASE values (2)
      expect: {CASE: new_upstream_data, CASE_child: within_lag_tolerance, CASE_test: new_upstream_data}
  keys_merge:
    compare: false
    1:
      sql: create table raw.CASE as select 1 as n
      files:
        models/CASE.sql: "{{ config(state={'compare_unrendered_code': true}) }} select n from {{ source('raw', 'CASE') }}"
        models/CASE.yml: "models: [{name: CASE, config: {state: {lag_tolerance: \"{{ env_var('LAG', '0s') }}\"}}}]"
    4:
      sql: insert into raw.CASE values (2)
      expect: {CASE: new_upstream_data}
  seeds_are_not_waited_for:
    1:
      sql: create table raw.CASE as select 1 as n
      files:
        seeds/CASE_seed.csv: "n\n5\n"
        models/CASE_rates.sql: "select n from {{ ref('CASE_seed') }}"
        models/CASE.sql: >-
          {{ config(state={'lag_tolerance': '0s', 'require_fresh_data_from': 'ALL'}) }}
          select n from {{ source('raw', 'CASE') }} union all select n from {{ ref('CASE_rates') }}
    4:
      sql: insert into raw.CASE values (2)
      expect: {CASE: new_upstream_data}
