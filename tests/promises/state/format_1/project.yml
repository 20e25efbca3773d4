# The project that the state was written for, and the runs that wrote it.
files:
  seeds/rates.csv: "currency,rate\neur,1\nusd,2\n"
  models/sources.yml: "sources: [{name: raw, tables: [{name: orders}, {name: feed}]}]"
  models/paid.sql: "{{ config(materialized='ephemeral') }} select * from {{ source('raw', 'orders') }} where amount > 0"
  models/orders.sql: >-
    {{ config(post_hook="comment on table {{ this }} is 'Paid orders'") }}
    select id, amount * rate as euros from {{ ref('paid') }} join {{ ref('rates') }} using (currency)
  models/large.sql: "{{ config(materialized='view') }} select * from {{ ref('orders') }} where euros > 10"
  models/total.sql: "select sum(euros) as euros, now() as built_at from {{ ref('large') }}"
  models/log.sql: >-
    {{ config(materialized='incremental') }} select id, euros from {{ ref('orders') }}
    {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}
  models/late.sql: "{{ config(state={'lag_tolerance': '1d'}) }} select n from {{ source('raw', 'feed') }}"
  snapshots/history.sql: >-
    {% snapshot history %}{{ config(unique_key='currency', strategy='check', check_cols=['rate']) }}
    select * from {{ ref('rates') }} {% endsnapshot %}
  models/tests.yml: |
    models: [{name: orders, columns: [{name: id, data_tests: [unique]}]}]
    unit_tests:
      - name: small_orders_are_left_out
        model: large
        given: [{input: "ref('orders')", rows: [{id: 1, euros: 5}, {id: 2, euros: 50}]}]
        expect: {rows: [{id: 2, euros: 50}]}
runs:
  - sql: >-
      create schema raw; create table raw.feed as select 1 as n;
      create table raw.orders as from (values (1, 5, 'eur'), (2, 20, 'usd'), (3, 0, 'eur')) t(id, amount, currency)
    dbt: build
  - sql: insert into raw.orders values (4, 30, 'eur'); insert into raw.feed values (2)
    dbt: build
  - dbt: build -t ci -s +large
next:
  - build
  - build -t ci -s +large
  - build -t dev
