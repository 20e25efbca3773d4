# Production is not called `prod`, and no setting names it. No target takes anything from another.
targets: {production: main, dev: dev}
project:
  snapshots: {+state: {lag_tolerance: 0s}}
rounds: [dbt: build -t dev, dbt: build -t dev, dbt: build]
cases:
  tried_in_dev:
    1:
      sql: create table raw.CASE as select 1 as id, 'trial' as tier
      files:
        snapshots/CASE.sql: >-
          {% snapshot CASE %}{{ config(unique_key='id', strategy='check', check_cols=['tier']) }}
          select * from {{ source('raw', 'CASE') }} {% endsnapshot %}
    2: {sql: update raw.CASE set tier = 'gold'}
  same_in_dev:
    1:
      files:
        models/CASE.sql: select 1 as n
        tests/CASE_test.sql: "select n from {{ ref('CASE') }} where n < 0"
    3: {expect: {CASE: build, CASE_test: build}}
