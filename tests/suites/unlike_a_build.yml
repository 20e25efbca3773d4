# Where a clone of production would not be what a build in CI gives.
project:
  snapshots: {+state: {lag_tolerance: 0s}}
rounds:
  - dbt: build
  - dbt: build
  - dbt: build -t ci -s tag:ci
    sql: create schema pr_1
  - dbt: build -t ci -s tag:again
cases:
  masked:
    1:
      sql: create table raw.CASE as select 1 as id, 'ann@example.com' as email
      files:
        models/CASE.sql: >-
          {{ config(tags='ci', materialized='incremental') }}
          select id, {{ 'email' if target.name == 'prod' else 'md5(email)' }} as email from {{ source('raw', 'CASE') }}
          {% if is_incremental() %} where id > (select max(id) from {{ this }}){% endif %}
        snapshots/CASE_history.sql: >-
          {% snapshot CASE_history %}{{ config(tags='ci', unique_key='id', strategy='check', check_cols='all') }}
          select id, {{ 'email' if target.name == 'prod' else 'md5(email)' }} as email from {{ source('raw', 'CASE') }} {% endsnapshot %}
  hidden_upstream:
    1:
      sql: create table raw.CASE as select 1 as id, 'ann@example.com' as email
      files:
        models/CASE_staged.sql: >-
          {{ config(tags='ci', materialized='view') }}
          select id, {{ 'email' if target.name == 'prod' else 'md5(email)' }} as email from {{ source('raw', 'CASE') }}
        models/CASE.sql: >-
          {{ config(tags='ci', materialized='incremental') }} select * from {{ ref('CASE_staged') }}
          {% if is_incremental() %} where id > (select max(id) from {{ this }}){% endif %}
  sampled_first_build:
    1:
      sql: create table raw.CASE as from range(5) t(id)
      files:
        models/CASE.sql: >-
          {{ config(tags='ci', materialized='incremental') }} select id from {{ source('raw', 'CASE') }}
          {% if is_incremental() %} where id > (select max(id) from {{ this }}){% elif target.name != 'prod' %} where id > 2{% endif %}
  other_increments:
    2:
      sql: create table raw.CASE as select 1 as id
      files:
        models/CASE.sql: >-
          {{ config(tags='ci', materialized='incremental') }} select id from {{ source('raw', 'CASE') }}
          {% if is_incremental() and target.name == 'prod' %} where false {% endif %}
  same_code:
    1:
      sql: create table raw.CASE as select 1 as id
      files:
        models/CASE.sql: &marked >-
          {{ config(tags='ci', materialized='incremental') }} select id from {{ source('raw', 'CASE') }}
          {% if is_incremental() %} where id > (select max(id) from {{ this }}){% endif %}
    3: {says: "started from prod: wh.main.CASE)"}
  key_from_earlier_code:
    1:
      sql: create table raw.CASE as select 1 as id
      files:
        models/CASE.sql: >-
          {{ config(materialized='incremental', post_hook='alter table {{ this }} add primary key (id)') }} select 1 as id
        models/CASE_contract.sql: "{{ config(materialized='incremental', on_schema_change='fail') }} select 1 as id"
        models/CASE.yml: >-
          models: [{name: CASE_contract, config: {contract: {enforced: true}},
          columns: [{name: id, data_type: int, constraints: [{type: not_null}]}]}]
    2:
      files: {models/CASE.sql: *marked, models/CASE_contract.sql: *marked, models/CASE.yml: null}
    3: {says: "started from prod: wh.main.CASE)"}
  key_in_a_type:
    1:
      files:
        seeds/CASE.csv: "id\n1\n"
        seeds/CASE_plain.csv: "id\n1\n"
        seeds/CASE.yml: >-
          seeds: [{name: CASE, config: {tags: ci, column_types: {id: integer PRIMARY KEY}}},
          {name: CASE_plain, config: {tags: ci, column_types: {id: bigint}}}]
    3: {expect: {CASE: build, CASE_plain: clone}}
  asked_for:
    1:
      sql: create table raw.CASE as select 1 as id
      files: {models/CASE.sql: *marked}
    3:
      files:
        models/CASE.sql: >-
          {{ config(tags='ci', materialized='incremental', unique_key='id', state={'pre_clone': ' If_Missing'}) }}
          select id + 0 as id from {{ source('raw', 'CASE') }}
      says: "started from prod: wh.main.CASE)"
  first_build_hook:
    1:
      files:
        models/CASE.sql: >-
          {{ config(tags='ci', materialized='incremental', unique_key='id',
          post_hook="{% if not is_incremental() %} comment on table {{ this }} is 'set up' {% endif %}") }} select 1 as id
        snapshots/CASE_history.sql: >-
          {% snapshot CASE_history %}{{ config(tags='ci', unique_key='id', strategy='check', check_cols='all',
          post_hook="{% if execute and not load_relation(this) %} comment on table {{ this }} is 'set up' {% endif %}") }}
          select 1 as id {% endsnapshot %}
  fails_on_the_clone:
    1:
      sql: create table raw.CASE as select '1' as id
      files:
        models/CASE.sql: "{{ config(tags='ci', materialized='incremental', unique_key='id') }} select id::int as id from {{ source('raw', 'CASE') }}"
    3: {sql: "update raw.CASE set id = 'x'", errors: true}
  own_history_behind_a_lag:
    1:
      sql: create table raw.CASE as select 1 as id
      files:
        models/CASE.sql: "{{ config(tags='ci', materialized='incremental', unique_key='id') }} select id from {{ source('raw', 'CASE') }}"
        models/CASE_child.sql: "{{ config(tags='ci') }} select id from {{ ref('CASE') }}"
        models/CASE_grandchild.sql: "{{ config(tags='ci', state={'lag_tolerance': '45m'}) }} select id from {{ ref('CASE_child') }}"
    3: {sql: create table pr_1.CASE as select 99 as id}
  copies_behind_a_lag:
    compare: false
    1:
      sql: create table raw.CASE as select 1 as id
      files:
        models/CASE_parent.sql: "{{ config(tags='ci') }} select 1 as n"
        models/CASE.sql: "{{ config(tags='ci', state={'lag_tolerance': '45m'}) }} select id, n from {{ source('raw', 'CASE') }}, {{ ref('CASE_parent') }}"
    3: {sql: update raw.CASE set id = 2, expect: {CASE: cloned}}
  key_from_outside:
    1:
      files: {models/CASE.sql: "{{ config(tags='ci') }} select 1 as id"}
    3: {sql: alter table main.CASE add primary key (id), expect: {CASE: build}}
  hook_then_docs:
    1:
      files:
        models/CASE.sql: "{{ config(tags='ci', persist_docs={'relation': true}, post_hook=\"comment on table {{ this }} is 'hook'\") }} select 1 as id"
        seeds/CASE_seed.csv: "n\n1\n"
        models/CASE.yml: >-
          {models: [{name: CASE, description: docs}], seeds: [{name: CASE_seed, description: docs,
          config: {tags: [ci], persist_docs: {relation: true}, post_hook: "comment on table {{ this }} is 'hook'"}}]}
    3: {expect: {CASE: cloned, CASE_seed: cloned}}
  tested_view:
    1:
      sql: create table raw.CASE as select 1 as id
      files:
        models/CASE.sql: "{{ config(tags='ci', materialized='view') }} select id from {{ source('raw', 'CASE') }}"
        models/CASE_other.sql: "{{ config(tags='ci', materialized='view') }} select id - {{ 0 if target.name == 'prod' else 5 }} as id from {{ source('raw', 'CASE') }}"
        tests/CASE_test.sql: "{{ config(severity='warn') }} select id from {{ ref('CASE') }} where id < 0"
        tests/CASE_other_test.sql: "{{ config(severity='warn') }} select id from {{ ref('CASE_other') }} where id < 0"
    3: {expect: {CASE_test: reuse, CASE_other_test: build}}
  cloned_again:
    1:
      files:
        models/CASE.sql: >-
          {{ config(tags=['ci', 'again'], materialized='incremental', unique_key='id',
          post_hook="comment on table {{ this }} is 'hook'") }} select 1 as id
    4: {sql: drop table pr_1.CASE, says: "started from prod: wh.main.CASE)"}
