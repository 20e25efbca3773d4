# A lag leaves a table behind, but turns no green run red. The last round lifts every lag.
project:
  models: {+materialized: table}
rounds:
  - dbt: build
  - dbt: build --exclude tag:later
  - dbt: test -s tag:later
  - dbt: build
    env: {HODOR_LAG_TOLERANCE: " 0S "}
cases:
  customer_erased:
    1:
      sql: create table raw.CASE_people as select * from range(3) t(id); create table raw.CASE_sales as select id as customer_id from range(3) t(id)
      files:
        models/CASE_customers.sql: "{{ config(materialized='view') }} select id from {{ source('raw', 'CASE_people') }}"
        models/CASE_orders.sql: "select customer_id from {{ source('raw', 'CASE_sales') }}"
        models/CASE.yml: >-
          models: [{name: CASE_orders, columns: [{name: customer_id, data_tests: [{relationships:
          {name: CASE_link, arguments: {to: "ref('CASE_customers')", field: id}}}]}]}]
    2:
      sql: delete from raw.CASE_people where id = 0; delete from raw.CASE_sales where customer_id = 0
      behind: [CASE_orders]
      expect: {CASE_orders: within_lag_tolerance, CASE_link: within_lag_tolerance}
    3: {behind: [CASE_orders]}
    4: {expect: {CASE_orders: build, CASE_link: build}}
  erased_from_a_seed:
    1:
      sql: create table raw.CASE as select * from range(3) t(id)
      files:
        seeds/CASE_customers.csv: "id\n0\n1\n2\n"
        models/CASE_orders.sql: "select id from {{ source('raw', 'CASE') }}"
        tests/CASE_link.sql: "select id from {{ ref('CASE_orders') }} anti join {{ ref('CASE_customers') }} using (id)"
    2:
      sql: delete from raw.CASE where id = 0
      files: {seeds/CASE_customers.csv: "id\n1\n2\n"}
      behind: [CASE_orders]
    3: {behind: [CASE_orders]}
    4: {expect: {CASE_link: build}}
  tested_by_a_later_command:
    1:
      sql: create table raw.CASE as select 1 as n
      files:
        models/CASE_held.sql: "select n from {{ source('raw', 'CASE') }}"
        models/CASE_sum.sql: "{{ config(state={'lag_tolerance': 0}) }} select sum(n) as n from {{ ref('CASE_held') }}"
        tests/CASE_adds_up.sql: "{{ config(tags='later') }} from {{ ref('CASE_sum') }} where n <> (select sum(n) from {{ source('raw', 'CASE') }})"
    2:
      sql: insert into raw.CASE values (2)
      behind: [CASE_held, CASE_sum]
    3:
      behind: [CASE_held, CASE_sum]
      expect: {CASE_adds_up: within_lag_tolerance}
  waiting_for_all:
    1:
      sql: create table raw.CASE_a as select 1 as n; create table raw.CASE_b as select 5 as n
      files:
        models/CASE.sql: "{{ config(state={'lag_tolerance': 0, 'require_fresh_data_from': 'all'}) }} from {{ source('raw', 'CASE_a') }} union from {{ source('raw', 'CASE_b') }}"
        tests/CASE_complete.sql: "from {{ source('raw', 'CASE_a') }} except from {{ ref('CASE') }}"
    2:
      sql: insert into raw.CASE_a values (2)
      behind: [CASE]
      expect: {CASE: waiting_for_all_upstreams, CASE_complete: reuse}
    3: {behind: [CASE]}
    4: {behind: [CASE]}
  mended_at_the_source:
    1:
      sql: create table raw.CASE as select -1 as n, 'x' as t
      files:
        models/CASE.sql: "select n from {{ source('raw', 'CASE') }}"
        tests/CASE_positive.sql: "from {{ ref('CASE') }} where n < 0"
        models/CASE_text.sql: "select t from {{ source('raw', 'CASE') }}"
        models/CASE_number.sql: "select t::int as n from {{ ref('CASE_text') }}"
      errors: true
    2:
      sql: update raw.CASE set n = 1, t = '1'
      expect: {CASE: new_upstream_data, CASE_text: new_upstream_data}
  mended_for_a_views_hook:
    1:
      sql: create table raw.CASE as select 'x' as t
      files:
        models/CASE_text.sql: "select t from {{ source('raw', 'CASE') }}"
        models/CASE.sql: |
          {{ config(materialized='view', post_hook="select t::int from {{ ref('CASE_text') }}") }} select 1 as n
      errors: true
    2:
      sql: update raw.CASE set t = '1'
      expect: {CASE_text: new_upstream_data}
  new_column_behind_lag:
    1:
      sql: create table raw.CASE as select 1 as id
      files:
        models/CASE.sql: "select * from {{ source('raw', 'CASE') }}"
        models/CASE_view.sql: "{{ config(materialized='view') }} select * from {{ ref('CASE') }}"
        models/CASE_copy.sql: "select * from {{ ref('CASE_view') }}"
        models/CASE_child.sql: "select id from {{ ref('CASE_copy') }}"
    2:
      sql: alter table raw.CASE add region varchar default 'eu'
      files: {models/CASE_child.sql: "select id, region from {{ ref('CASE_copy') }}"}
  retyped_behind_lag:
    1:
      sql: create table raw.CASE as select 1 as id
      files: {models/CASE.sql: "select id from {{ source('raw', 'CASE') }}"}
    2: {sql: alter table raw.CASE alter id type text}
  new_column_in_a_file:
    1:
      files:
        CASE.csv: "id\n1\n"
        models/CASE.sql: "select * from 'CASE.csv'"
        models/CASE_named.sql: "select id from 'CASE.csv'"
    2:
      files: {CASE.csv: "id,region\n1,eu\n"}
      expect: {CASE_named: within_lag_tolerance}
  pivot_cols:
    1:
      sql: create table raw.CASE as select 'a' as k, 1 as n
      files:
        models/CASE.sql: "with p as (pivot {{ source('raw', 'CASE') }} on k using sum(n)) from p where a in (1, 2)"
        models/CASE_child.sql: "select a from {{ ref('CASE') }}"
    2:
      sql: insert into raw.CASE values ('b', 2)
      files: {models/CASE_child.sql: "select a, b from {{ ref('CASE') }}"}
  test_new_col:
    1:
      sql: create table raw.CASE_people as select * from range(3) t(id); create table raw.CASE_sales as select id as customer_id from range(3) t(id)
      files:
        models/CASE_customers.sql: "{{ config(materialized='view') }} select id from {{ source('raw', 'CASE_people') }}"
        models/CASE_orders.sql: "select customer_id from {{ source('raw', 'CASE_sales') }}"
        tests/CASE_link.sql: "select customer_id from {{ ref('CASE_orders') }} except select id from {{ ref('CASE_customers') }}"
    2: {sql: "delete from raw.CASE_people where id = 0; delete from raw.CASE_sales where customer_id = 0; alter table raw.CASE_people add junk int", behind: [CASE_orders]}
    3: {behind: [CASE_orders]}
  edit_beside_a_held_table:
    1:
      sql: create table raw.CASE as select 1 as id; create table raw.CASE_ids as select 1 as id
      files:
        models/CASE_held.sql: "select id from {{ source('raw', 'CASE') }}"
        models/CASE_dim.sql: "select id from {{ source('raw', 'CASE_ids') }}"
        tests/CASE_link.sql: "{{ config(severity='warn') }} from {{ ref('CASE_held') }} anti join {{ ref('CASE_dim') }} using (id) limit 1"
    2:
      sql: insert into raw.CASE values (1)
      files: {models/CASE_dim.sql: "select id + 1 as id from {{ source('raw', 'CASE_ids') }}"}
      behind: [CASE_held]
      expect: {CASE_link: upstream_code_changed}
    3: {behind: [CASE_held]}
