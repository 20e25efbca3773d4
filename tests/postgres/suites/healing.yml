# A procedure that works only on a new table shows that by failing, once.
warehouse: postgres
project:
  on-run-end: ["{{ by_a_procedure() }}"]
rounds:
  - dbt: build
  - {dbt: build, env: {FAIL: "in plain dbt too, so that the sides can be compared"}, errors: true}
  - dbt: build
  - dbt: build
cases:
  by_a_procedure:
    1:
      sql: create procedure raw.CASE(t text) language plpgsql as $$ begin execute 'create policy p on ' || t || ' using (true)'; end $$
      files:
        models/CASE.sql: select 1 as id
        models/CASE_other.sql: select 1 as id
        macros/CASE.sql: "{% macro CASE() %}call raw.CASE('main.CASE'){{ '; commit; select 1 / 0' if env_var('HODOR_MODE') == 'off' and env_var('FAIL', '') }}{% endmacro %}"
    3: {expect: {CASE: not_settled, CASE_other: reuse}}
    4: {expect: {CASE: not_settled}}
