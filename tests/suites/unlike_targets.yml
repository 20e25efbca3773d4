# What looks the same in two targets, and is not.
rounds:
- dbt: build
- dbt: build -t dev -s tag:d
  plain_dbt: build -t dev -s tag:d --defer --state base
  save_state: base
cases:
  override_by_target:
    1:
      files:
        models/CASE.sql: "{{ config(tags='d') }} select * from range(5) t(n)"
        macros/CASE.sql: "{% macro create_table_as(temporary, relation, compiled_code, language='sql') %}{% if target.name != 'prod' and 'CASE' in relation.identifier %}{% set compiled_code = 'select * from (' ~ compiled_code ~ ') limit 2' %}{% endif %}{% set unused = [varargs, kwargs] %} create table {{ relation }} as ({{ compiled_code }}\n);{% endmacro %}"
  pk_hook:
    1:
      files:
        models/CASE.sql: "{{ config(tags='d') }} {{ config(post_hook='alter table {{ this }} add primary key (n)') }} select 1 as n"
  deferred_mixed_case:
    1:
      files:
        models/CASE_Up.sql: select 1 as a, 2 as b
        models/CASE.sql: "{{ config(tags='d') }} select 0 as z {% for col in adapter.get_columns_in_relation(ref('CASE_Up')) %}, {{ col.name }}{% endfor %} from {{ ref('CASE_Up') }}"
        models/CASE_load.sql: "{{ config(tags='d') }} select {{ 1 if execute and load_relation(ref('CASE_Up')) else 0 }} as z from {{ ref('CASE_Up') }}"
