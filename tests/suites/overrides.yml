# What the macros that override a materialization's own read.
project:
  vars: {team: a, unread: 1}
rounds:
  - dbt: build
    files:
      macros/overrides.sql: |
        {% macro persist_docs(relation, model, for_relation=true, for_columns=true) %}
          {% set own = context.get(relation.identifier ~ '_docs') %}
          {% if own %}{% do run_query(own(relation, model)) %}
          {% else %}{% do dbt.persist_docs(relation, model, for_relation, for_columns) %}{% endif %}
        {% endmacro %}
  - dbt: build
  - dbt: "build --vars '{team: b, unread: 2}'"
    env: {TEAM: b}
  - dbt: "build -t ci -s tag:ci"
cases:
  override_reads:
    1:
      files:
        macros/CASE.sql: "{% macro CASE_docs(relation, node) %}comment on table {{ relation }} is '{{ node.description }}'{% endmacro %}"
        models/CASE.sql: select 1 as n
        models/CASE.yml: "models: [{name: CASE, description: old}]"
    2:
      files: {models/CASE.yml: "models: [{name: CASE, description: old, config: {tags: [unread]}}]"}
      expect: {CASE: reuse}
    3:
      files: {models/CASE.yml: "models: [{name: CASE, description: new}]"}
      expect: {CASE: config_changed}
  override_reads_column_tags:
    1:
      files:
        macros/CASE.sql: >-
          {% macro duckdb__alter_relation_comment(relation, comment) %}
          {% set names = [] %}{% for c in model.columns.values() if 'pii' in c.tags %}{% do names.append(c.name) %}{% endfor %}
          comment on {{ relation.type }} {{ relation }} is '{{ comment }}{{ " PII: " ~ names | join(", ") if names }}'
          {% endmacro %}
        models/CASE.sql: "{{ config(persist_docs={'relation': true}) }} select 'a' as email"
        models/CASE.yml: "models: [{name: CASE, description: People., columns: [{name: email}]}]"
    2: {expect: {CASE: reuse}}
    3:
      files:
        models/CASE.yml: "models: [{name: CASE, description: People., columns: [{name: email, config: {tags: [pii]}}]}]"
  variable_by_a_built_name:
    1:
      files:
        macros/CASE.sql: "{% macro CASE_docs(relation, node) %}comment on table {{ relation }} is '{{ var('te' ~ 'am') }}'{% endmacro %}"
        models/CASE.sql: select 1 as n
    2: {expect: {CASE: reuse}}
  environment_variable:
    1:
      files:
        macros/CASE.sql: "{% macro CASE_docs(relation, node) %}comment on table {{ relation }} is '{{ env_var('TEAM', 'a') }}'{% endmacro %}"
        models/CASE.sql: select 1 as n
  branch_not_taken:
    1:
      files:
        macros/CASE.sql: "{% macro CASE_docs(relation, node) %}comment on table {{ relation }} is '{{ var('unread') if false }}'{% endmacro %}"
        models/CASE.sql: select 1 as n
    3: {expect: {CASE: reuse}}
  meta_through_config:
    1:
      files:
        macros/CASE.sql: "{% macro CASE_docs(relation, node) %}comment on table {{ relation }} is '{{ config.meta_get('owner') }}'{% endmacro %}"
        models/CASE.sql: "{{ config(meta={'owner': 'a', 'other': 1}) }} select 1 as n"
    2:
      files: {models/CASE.sql: "{{ config(meta={'owner': 'a', 'other': 2}) }} select 1 as n"}
      expect: {CASE: reuse}
    3:
      files: {models/CASE.sql: "{{ config(meta={'owner': 'b', 'other': 2}) }} select 1 as n"}
  whole_model:
    1:
      files:
        macros/CASE.sql: "{% macro CASE_docs(relation, node) %}comment on table {{ relation }} is '{{ fromyaml(toyaml(node)).tags | join }}'{% endmacro %}"
        models/CASE.sql: "{{ config(tags='a') }} select 1 as n"
    2: {expect: {CASE: reuse}}
    3:
      files: {models/CASE.yml: "models: [{name: CASE, config: {tags: [b]}}]"}
  macro_called_by_a_built_name:
    1:
      files:
        macros/CASE.sql: "{% macro CASE_docs(relation, node) %}comment on table {{ relation }} is 'old'{% endmacro %}"
        models/CASE.sql: select 1 as n
    3:
      files: {macros/CASE.sql: "{% macro CASE_docs(relation, node) %}comment on table {{ relation }} is 'new'{% endmacro %}"}
  table_that_it_queries:
    1:
      sql: create table raw.CASE as select 'old' as text
      files:
        macros/CASE.sql: "{% macro CASE_docs(relation, node) %}comment on table {{ relation }} is '{{ run_query('from raw.CASE')[0][0] }}'{% endmacro %}"
        models/CASE.sql: select 1 as n
        macros/CASE_still.sql: "{% macro CASE_still_docs(relation, node) %}comment on table {{ relation }} is '{{ run_query('select 1 from raw.CASE_still')[0][0] }}'{% endmacro %}"
        models/CASE_still.sql: "{% if execute and not load_relation(this) %}{% do run_query('create table if not exists raw.CASE_still as select 1') %}{% endif %} select 1 as n"
    3:
      sql: update raw.CASE set text = 'new'
      expect: {CASE_still: reuse}
  parent_in_the_graph:
    1:
      files:
        macros/CASE.sql: "{% macro CASE_docs(relation, node) %}comment on table {{ relation }} is '{{ graph.nodes[node.depends_on.nodes[0]].description }}'{% endmacro %}"
        models/CASE_up.sql: select 1 as n
        models/CASE.sql: "select n from {{ ref('CASE_up') }}"
    3:
      files: {models/CASE.yml: "models: [{name: CASE_up, description: new}]"}
  target_in_a_clone:
    1:
      files:
        macros/CASE.sql: "{% macro CASE_docs(relation, node) %}comment on table {{ relation }} is '{{ target.name }}'{% endmacro %}"
        models/CASE.sql: "{{ config(tags='ci') }} select 1 as n"
  via_load_relation:
    1:
      files:
        macros/CASE.sql: "{% macro CASE_docs(relation, node) %}comment on table {{ relation }} is '{{ 'yes' if load_relation(api.Relation.create(relation.database, 'raw', 'CASE_x')) else 'no' }}'{% endmacro %}"
        models/CASE.sql: select 1 as n
    3: {sql: create table raw.CASE_x as select 1 as n}
  kwargs_order:
    1:
      files:
        macros/CASE.sql: "{% macro CASE_docs(relation, node) %}comment on table {{ relation }} is '{{ 'yes' if adapter.get_relation(identifier='CASE_x', schema='raw', database=relation.database) else 'no' }}'{% endmacro %}"
        models/CASE.sql: select 1 as n
    3: {sql: create table raw.CASE_x as select 1 as n}
  int_name:
    1:
      files:
        macros/CASE.sql: "{% macro CASE_docs(relation, node) %}comment on table {{ relation }} is '{{ 'yes' if adapter.get_relation(relation.database, 'nowhere', 2024) else 'no' }}'{% endmacro %}"
        models/CASE.sql: select 1 as n
  columns_macro:
    1:
      sql: create table raw.CASE_x as select 1 as a
      files:
        macros/CASE.sql: "{% macro CASE_docs(relation, node) %}comment on table {{ relation }} is '{{ get_columns_in_query('select * from raw.CASE_x') | join }}'{% endmacro %}"
        models/CASE.sql: select 1 as n
    3: {sql: alter table raw.CASE_x add b int}
  reads_sql:
    1:
      files:
        macros/CASE.sql: "{% macro CASE_docs(relation, node) %}comment on table {{ relation }} is '{{ sql | trim }}'{% endmacro %}"
        models/CASE.sql: "select 1 as n -- old"
    3: {files: {models/CASE.sql: "select 1 as n -- new"}}
  write_in_what_it_returns:
    1:
      sql: create table raw.CASE as select false as ready
      files:
        macros/CASE.sql: "{% macro duckdb__alter_column_comment(relation, columns) %}update raw.CASE set ready = true{% endmacro %}"
        models/CASE.sql: "{{ config(persist_docs={'columns': true}) }} select 1 as n"
        models/CASE.yml: "models: [{name: CASE, columns: [{name: n, description: Count.}]}]"
    3: {sql: update raw.CASE set ready = false}
  clock_that_it_queries:
    1:
      files:
        macros/CASE.sql: "{% macro CASE_docs(relation, node) %}comment on table {{ relation }} is '{{ run_query('select now()::text')[0][0] | length > 0 }}'{% endmacro %}"
        models/CASE.sql: select 1 as n
    3: {expect: {CASE: volatile_sql}}
