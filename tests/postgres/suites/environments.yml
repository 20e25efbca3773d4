# Production twice, then development: plain dbt as it is (rounds 3 and 4), and with --defer (round 5).
warehouse: postgres
project:
  snapshots: {+state: {lag_tolerance: 0s}}
rounds:
  - dbt: build
    sql: create schema dev; create schema main; grant all on schema main, dev, raw to owners
  - dbt: build
  - dbt: build -t dev -s tag:d
    save_state: base
  - dbt: build -t dev -s tag:again
  - dbt: build -t dev -s tag:reads
    plain_dbt: build -t dev -s tag:reads --defer --state base
cases:
  seed_in_place:
    1:
      files:
        seeds/CASE.csv: "n\n1\n2\n"
        seeds/CASE.yml: 'seeds: [{name: CASE, config: {tags: [d]}}]'
    3:
      sql: create table dev.CASE as select 1 as n; grant select on dev.CASE to bi; create view dev.CASE_report as table dev.CASE
  always_in_place:
    1:
      files:
        models/CASE.sql: >-
          {{ config(tags=['d', 'again'], materialized='incremental', unique_key='n', indexes=[{'columns': ['n']}],
          state={'pre_clone': 'always'}) }} select 1 as n
    4:
      sql: grant select on dev.CASE to bi; create view dev.CASE_report as table dev.CASE
      says: .main.CASE)
  default_grants:
    1:
      sql: create schema dev_CASE; alter default privileges in schema dev_CASE grant select on tables to bi
      files:
        models/CASE.sql: "{{ config(tags='d', schema='CASE', grants={'select': ['analyst']}) }} select 1 as n"
        models/CASE_log.sql: "{{ config(tags='d', schema='CASE', grants={'select': ['analyst']}, materialized='incremental', unique_key='n') }} select 1 as n"
        snapshots/CASE_history.sql: >-
          {% snapshot CASE_history %}{{ config(tags='d', schema='CASE', grants={'select': ['analyst']}, indexes=[{'columns': ['n']}],
          unique_key='n', strategy='check', check_cols='all') }} select 1 as n {% endsnapshot %}
    3: {expect: {CASE: cloned, CASE_history: cloned}, says: .main_CASE.CASE_log)}
  prepared_by_a_hook:
    1:
      sql: create schema dev_CASE
      files:
        models/CASE_owner.sql: "{{ config(tags='d', pre_hook='set local role owners') }} select 1 as n"
        models/CASE_owned_log.sql: "{{ config(tags='d', materialized='incremental', unique_key='n', pre_hook='set local role owners') }} select 1 as n"
        models/CASE.sql: >-
          {{ config(tags='d', schema='CASE', pre_hook='alter default privileges in schema {{ this.schema }} grant select on tables to bi') }} select 1 as n
  hook_then_grants:
    1:
      files:
        models/CASE.sql: "{{ config(tags='d', grants={'select': ['bi']}, post_hook='revoke all on {{ this }} from bi') }} select 1 as n"
    3: {expect: {CASE: cloned}}
  cloned_again:
    1:
      files:
        models/CASE.sql: "{{ config(tags=['d', 'again'], materialized='incremental', unique_key='n', post_hook='grant select on {{ this }} to bi') }} select 1 as n"
    4: {sql: drop table dev.CASE}
  failing_hook:
    1:
      sql: create table raw.CASE as select 1 as n
      files:
        models/CASE.sql: "{{ config(tags='d', post_hook='select 1 / n from raw.CASE') }} select 1 as n"
    3: {sql: update raw.CASE set n = 0, errors: true}
  truncated_together:
    1:
      files:
        models/CASE_two.sql: select 2 as n
        models/CASE.sql: >-
          {{ config(tags='d', post_hook="{% if target.name != 'prod' %}truncate {{ this }}, {{ ref('CASE_two') }}{% endif %}") }} select 1 as n
    3: {errors: true}
  written_through_a_view:
    1:
      files:
        models/CASE_users.sql: select 1 as n
        models/CASE.sql: >-
          {{ config(tags='d', materialized='view', post_hook="{% if target.name != 'prod' %}delete from {{ this }}{% endif %}") }}
          select n from {{ ref('CASE_users') }}
    3: {errors: true}
  key_to_rows_that_stay:
    1:
      files:
        models/CASE_log.sql: "{{ config(materialized='incremental', incremental_strategy='merge', unique_key='n') }} select 1 as n where {{ not is_incremental() }}"
        models/CASE.sql: "{{ config(tags='d') }} select 1 as n"
        models/CASE.yml: >-
          models: [{name: CASE_log, config: {on_schema_change: fail, contract: {enforced: true}}, columns: [{name: n, data_type: int, constraints: [{type: primary_key}]}]},
          {name: CASE, config: {contract: {enforced: true}}, columns: [{name: n, data_type: int, constraints: [{type: foreign_key, to: "ref('CASE_log')", to_columns: [n]}]}]}]
    3: {errors: true, says: could make prod's builds of it fail}
  key_to_a_table:
    1:
      files:
        models/CASE_parent.sql: select 1 as n
        models/CASE.sql: "{{ config(tags='reads') }} select 1 as n"
        models/CASE.yml: >-
          models: [{name: CASE_parent, config: {contract: {enforced: true}}, columns: [{name: n, data_type: int, constraints: [{type: primary_key}]}]},
          {name: CASE, config: {contract: {enforced: true}}, columns: [{name: n, data_type: int, constraints: [{type: foreign_key, to: "ref('CASE_parent')", to_columns: [n]}]}]}]
  functions_read:
    1:
      sql: create function raw.CASE_plus(x int) returns int language plpgsql as $$ begin return x + 1; end $$
      files:
        functions/CASE_twice.sql: select x * 2
        functions/CASE.yml: "functions: [{name: CASE_twice, arguments: [{name: x, data_type: integer}], returns: {data_type: integer}}]"
        models/CASE_up.sql: select 1 as n
        models/CASE.sql: "{{ config(tags='reads') }} select {{ function('CASE_twice') }}(n) as n from {{ ref('CASE_up') }}"
        models/CASE_opaque.sql: "{{ config(tags='reads') }} select raw.CASE_plus(n) as n from {{ ref('CASE_up') }}"
  function_that_writes:
    1:
      files:
        models/CASE_victim.sql: select 1 as n
        functions/CASE_purge.sql: "{{ config(tags='d') }} delete from {{ ref('CASE_victim') }} returning n"
        functions/CASE.yml: "functions: [{name: CASE_purge, config: {volatility: non-deterministic}, returns: {data_type: integer}}]"
        models/CASE.sql: >-
          {{ config(tags='d') }} {% set purge = function('CASE_purge') %} select {{ 1 if target.name == 'prod' else purge ~ '()' }} as n
    3: {errors: true}
  view_beside_a_ref:
    1:
      sql: create table main.CASE_old as select 1 as n; create table dev.CASE_old as select 2 as n
      files:
        models/CASE_up.sql: select 1 as n
        models/CASE.sql: >-
          {{ config(tags='d', materialized='view', post_hook="{% if target.name != 'prod' %}delete from {{ this }}{% endif %}") }}
          select n from {{ ref('CASE_up').schema }}.CASE_old
    3: {says: a write to its view would land in main.CASE_old}
  result_kept_for_the_next_hook:
    1:
      files:
        models/CASE_victim.sql: select 1 as n
        macros/CASE.sql: >-
          {% macro CASE_find(victim) %}{% call statement('found', fetch_result=true) %}
          select schemaname from pg_tables where schemaname = '{{ victim.schema }}' and tablename = '{{ victim.name }}'{% endcall %}{% endmacro %}
          {% macro CASE_purge() %}{% if execute and target.name != 'prod' %}
          {% for row in load_result('found').data %}delete from {{ row[0] }}.CASE_victim;{% endfor %}{% endif %}{% endmacro %}
        models/CASE.sql: "{{ config(tags='d', pre_hook=\"{{ CASE_find(ref('CASE_victim')) }}\", post_hook='{{ CASE_purge() }}') }} select 1 as n"
  name_kept_in_rows:
    1:
      files:
        models/CASE_victim.sql: select 1 as n
        macros/CASE.sql: >-
          {% macro CASE_purge(victim) %}{% if target.name != 'prod' %}create temp table names as select '{{ victim }}' as name;
          do $$ begin execute 'drop table if exists ' || (table names); end $${% endif %}{% endmacro %}
        models/CASE.sql: "{{ config(tags='d', post_hook=\"{{ CASE_purge(ref('CASE_victim')) }}\") }} select 1 as n"
  catalog_as_it_first_was:
    1:
      files:
        models/CASE_up.sql: select 1 as n
        macros/CASE.sql: >-
          {% macro CASE_widen(up) %}{% if execute and adapter.get_columns_in_relation(this) | length == 1 %}
          {% do run_query('alter table ' ~ this ~ ' add column extra int') %}update {{ this }} set extra = 1;{% endif %}
          create table if not exists {{ up.schema }}.CASE_done (n int){% endmacro %}
        models/CASE.sql: "{{ config(tags='d', post_hook=\"{{ CASE_widen(ref('CASE_up')) }}\") }} select 1 as n"
  fails_after_commit:
    1:
      sql: create table raw.CASE as select 1 as n
      files:
        models/CASE.sql: "{{ config(tags='d', post_hook=after_commit('select 1 / n from raw.CASE')) }} select 1 as n"
        models/CASE_log.sql: "{{ config(tags='d', materialized='incremental', unique_key='n', post_hook=after_commit('select 1 / n from raw.CASE')) }} select 1 as n"
    3: {sql: update raw.CASE set n = 0, errors: true}
  fails_over_an_old_table:
    1:
      sql: create table raw.CASE as select 1 as n
      files:
        models/CASE.sql: "{{ config(tags='d', post_hook='select 1 / n from raw.CASE') }} select 1 as n"
    3: {sql: update raw.CASE set n = 0; create table dev.CASE as select 99 as n, errors: true}
  view_on_columns_that_go:
    1:
      files:
        models/CASE_log.sql: "{{ config(materialized='incremental', unique_key='n', on_schema_change='sync_all_columns') }} select 1 as n"
        models/CASE.sql: "{{ config(tags='d', materialized='view') }} select n from {{ ref('CASE_log') }}"
    3: {errors: true, says: a view on}
  safe_hooks_and_views:
    1:
      sql: >-
        create table raw.CASE_audit (n bigint);
        create function raw.CASE_plus(x int) returns int stable language plpgsql as $$ begin return x + 1; end $$
      files:
        models/CASE_up.sql: select 1 as clone
        macros/CASE.sql: "{% macro CASE_most(up) %}{{ run_query('select max(clone) from ' ~ up)[0][0] if execute else 0 }}{% endmacro %}"
        models/CASE.sql: >-
          {{ config(tags='reads', post_hook=[
          "create index on {{ this }} (n) where n > {{ CASE_most(ref('CASE_up')) }}",
          "insert into raw.CASE_audit select {{ load_result('main').response.rows_affected if execute }} from {{ ref('CASE_up') }}"]) }}
          select raw.CASE_plus(clone) + {{ CASE_most(ref('CASE_up')) }} as n from {{ ref('CASE_up') }}
        models/CASE_view.sql: >-
          {{ config(tags='reads', materialized='view', post_hook="do $$ begin execute 'grant select on {{ this }} to bi'; end $$") }}
          select clone + {{ CASE_most(ref('CASE_up')) }} as n from {{ ref('CASE_up') }} where exists (table pg_catalog.pg_class)
