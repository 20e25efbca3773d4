# What a materialization warns of is given again by a reuse, and can be an error there too.
project:
  vars: {team: a}
rounds:
  - dbt: build
  - dbt: build
  - dbt: "build --vars '{team: b}' --warn-error-options '{error: [JinjaLogWarning]}'"
  - dbt: build -t ci -s tag:ci --warn-error
cases:
  warn_error:
    1:
      files:
        models/CASE.sql: "select 1::numeric as n"
        models/CASE.yml: "models: [{name: CASE, config: {tags: [ci], contract: {enforced: true}}, columns: [{name: n, data_type: numeric}]}]"
    2:
      expect: {CASE: reuse}
      says: Detected columns with numeric type
    3: {errors: true}
    4: {errors: true}
  stale_column_doc:
    1:
      files:
        models/CASE.sql: "{{ config(persist_docs={'columns': true}) }} select 1 as id"
        models/CASE.yml: "models: [{name: CASE, columns: [{name: id, description: Key.}, {name: gone, description: Dropped.}]}]"
    2:
      expect: {CASE: reuse}
      says: "not present in the database: gone"
    3: {errors: true}
  column_listed_since:
    1:
      files:
        models/CASE.sql: "{{ config(persist_docs={'columns': true}) }} select 1 as id, 2 as n"
        models/CASE.yml: "models: [{name: CASE, columns: [{name: id, description: Key.}]}]"
    2:
      files: {models/CASE.yml: "models: [{name: CASE, columns: [{name: id, description: Key.}, {name: N}]}]"}
      expect: {CASE: reuse}
    3:
      files: {models/CASE.yml: "models: [{name: CASE, columns: [{name: id, description: Key.}, {name: typo}]}]"}
      errors: true
  warning_in_a_hook:
    1:
      files:
        models/CASE.sql: "{{ config(materialized='view', post_hook=\"{{ exceptions.warn('CASE is old') if execute }}\") }} select 1 as n"
        models/CASE_later.sql: "{{ config(post_hook=\"{{ exceptions.warn('odd') if execute and var('team') == 'b' }}\") }} select 1 as n"
    2:
      expect: {CASE: reuse}
      says: CASE is old
    3: {errors: true}
  without_a_warning:
    1:
      files: {models/CASE.sql: "{{ config(tags='ci') }} select 1 as n"}
    3: {expect: {CASE: reuse}}
    4: {expect: {CASE: clone}}
