# What run hooks hang on a table, when they are edited. All are in round 3.
warehouse: postgres
profile: {threads: 1}
project:
  on-run-start:
    - "{% if made_at_the_start is defined %}{{ made_at_the_start() }}{% endif %}"
  on-run-end:
    - "{% if view_edited is defined %}{{ view_edited() }}{% endif %}"
    - "{% if do_edited is defined %}{{ do_edited() }}{% endif %}"
    - "{% if do_policy is defined %}{{ do_policy() }}{% endif %}"
rounds:
  - dbt: build
  - dbt: build
  - dbt: build
  - dbt: build
cases:
  view_edited:
    1:
      files:
        models/CASE.sql: select 1 as a, 2 as b
        macros/CASE.sql: "{% macro CASE() %}create or replace view raw.CASE as select a, b from main.CASE{% endmacro %}"
    2: {expect: {CASE: reuse}}
    3:
      files: {macros/CASE.sql: "{% macro CASE() %}create or replace view raw.CASE as select b from main.CASE{% endmacro %}"}
      expect: {CASE: config_changed}
    4: {expect: {CASE: reuse}}
  made_at_the_start:
    1: {files: {models/CASE.sql: select 1 as id}}
    3:
      files: {macros/CASE.sql: "{% macro CASE() %}create view raw.CASE as select id from main.CASE{% endmacro %}", models/CASE.sql: select 2 as id}
  do_edited:
    1:
      files:
        models/CASE.sql: select 1 as id union all select 2
        macros/CASE.sql: "{% macro CASE() %}do $$ begin if not exists (select from pg_views where viewname = 'CASE_v') then create view raw.CASE_v as select id from main.CASE; end if; end $${% endmacro %}"
    3:
      files:
        macros/CASE.sql: "{% macro CASE() %}do $$ begin if not exists (select from pg_views where viewname = 'CASE_v') then create view raw.CASE_v as select id from main.CASE where id = 1; end if; end $${% endmacro %}"
  do_policy:
    1:
      files:
        models/CASE.sql: select 1 as id
        macros/CASE.sql: "{% macro CASE() %}do $$ begin create policy p on main.CASE using (true); exception when duplicate_object then null; end $${% endmacro %}"
    3:
      files:
        macros/CASE.sql: "{% macro CASE() %}select 1{% endmacro %}"
