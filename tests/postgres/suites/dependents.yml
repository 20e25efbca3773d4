# What hooks hang on a table. Plain dbt's CASCADE clears it away in every run, and they may count on that.
warehouse: postgres
profile: {threads: 1}
project:
  on-run-end:
    - "{% if stacked_views is defined %}{{ stacked_views() }}{% endif %}"
    - "{% if stacked_views is defined %}drop view if exists raw.stacked_views_2; create view raw.stacked_views_2 as table raw.stacked_views_1{% endif %}"
    - "{% if bare_view_on_a_view is defined %}{{ bare_view_on_a_view() }}{% endif %}"
    - "{% if views_made_anew is defined %}{{ views_made_anew() }}{% endif %}"
    - "{% if key_under_a_foreign_key is defined %}{{ key_under_a_foreign_key() }}{% endif %}"
    - "{% if other_objects is defined %}{{ other_objects() }}{% endif %}"
    - "{% if kept_if_it_exists is defined %}{{ kept_if_it_exists() }}{% endif %}"
    - "{% if defaults_at_run_end is defined %}{{ defaults_at_run_end() }}{% endif %}"
    - "{% if two_indexes is defined %}{{ two_indexes() }}{% endif %}"
    - "{% if ordered_drops is defined %}{{ ordered_drops() }}{% endif %}"
    - "{% if ordered_keys is defined %}{{ ordered_keys() }}{% endif %}"
    - "{% if do_schema is defined %}{{ do_schema() }}{% endif %}"
    - "{% if export_revoked is defined %}{{ export_revoked() }}{% endif %}"
    - "{% if star_export is defined %}{{ star_export() }}{% endif %}"
    - "{% if mv_on_incr is defined %}{{ mv_on_incr() }}{% endif %}"
    - "{% if view_and_job is defined %}{{ view_and_job() }}{% endif %}"
    - "{% if side_view is defined %}{{ side_view() }}{% endif %}"
    - "{% if widened is defined %}{{ widened() }}{% endif %}"
    - "{% if child_pk is defined %}{{ child_pk() }}{% endif %}"
rounds:
  - dbt: build
  - {dbt: build, env: {JOB: "2"}}
  - dbt: build
  - dbt: build
cases:
  stacked_views:
    1:
      files:
        models/CASE.sql: select 1 as id
        macros/CASE.sql: "{% macro CASE() %}drop view if exists raw.CASE_1; create view raw.CASE_1 as select id from main.CASE{% endmacro %}"
    2: {expect: {CASE: not_settled}}
  bare_view_on_a_view:
    1:
      files:
        models/CASE.sql: select 1 as id
        macros/CASE.sql: "{% macro CASE() %}create or replace view raw.CASE_1 as select id from main.CASE; create view raw.CASE_2 as select id from raw.CASE_1{% endmacro %}"
  views_made_anew:
    1:
      files:
        models/CASE_replaced.sql: select 1 as id
        models/CASE_dropped.sql: select 1 as id
        models/CASE_cascade.sql: select 1 as id
        macros/CASE.sql: >-
          {% macro CASE() %}create or replace view raw.CASE_1 as select id from main.CASE_replaced;
          create or replace view raw.CASE_2 as select id from raw.CASE_1;
          drop view if exists raw.CASE_3; create view raw.CASE_3 as select id from main.CASE_dropped;
          drop view if exists raw.CASE_4 cascade; create view raw.CASE_4 as select id from main.CASE_cascade;
          create view raw.CASE_5 as select 1 as n; drop view raw.CASE_5{% endmacro %}
    2: {expect: {CASE_replaced: reuse, CASE_dropped: reuse, CASE_cascade: reuse}}
  key_under_a_foreign_key:
    1:
      files:
        models/CASE.sql: select 1 as id
        models/CASE_child.sql: select 1 as id
        models/CASE_alone.sql: select 1 as id
        macros/CASE.sql: >-
          {% macro CASE() %}{% for t in ('CASE', 'CASE_alone') %}alter table main.{{ t }} drop constraint if exists {{ t }}_pk;
          alter table main.{{ t }} add constraint {{ t }}_pk primary key (id);{% endfor %}
          alter table main.CASE_child drop constraint if exists fk, add constraint fk foreign key (id) references main.CASE (id){% endmacro %}
    2: {expect: {CASE: not_settled, CASE_alone: reuse}}
  other_objects:
    1:
      sql: create publication CASE
      files:
        models/CASE_policy.sql: select 1 as id
        models/CASE_published.sql: select 1 as id
        models/CASE_statistics.sql: select 1 as a, 2 as b
        models/CASE_triggered.sql: select 1 as id
        models/CASE_in_a_block.sql: select 1 as id
        macros/CASE.sql: >-
          {% macro CASE() %}create policy p on main.CASE_policy using (true);
          alter publication CASE add table main.CASE_published;
          create statistics main.CASE on a, b from main.CASE_statistics;
          drop trigger if exists t on main.CASE_policy;
          create trigger t before update on main.CASE_triggered for each row execute function suppress_redundant_updates_trigger();
          do $$ begin execute 'create policy p on main.CASE_in_a_block using (true)'; end $${% endmacro %}
  kept_if_it_exists:
    1:
      sql: create table raw.CASE as select 1 as rate
      files:
        models/CASE.sql: select 1 as id
        macros/CASE.sql: "{% macro CASE() %}create materialized view if not exists raw.CASE_1 as select id, rate from main.CASE, raw.CASE{% endmacro %}"
        models/CASE_own.sql: >-
          {{ config(state={'execute_hooks_on_any_reuse': true},
          post_hook={'sql': 'create materialized view if not exists raw.CASE_2 as select id, rate from {{ this }}, raw.CASE; commit', 'transaction': false}) }}
          select 1 as id
    2: {sql: update raw.CASE set rate = 2}
    3: {sql: update raw.CASE set rate = 3}
  made_on_a_parent:
    1:
      sql: create procedure raw.CASE(t text) language plpgsql as $$ begin execute 'create policy p on ' || t || ' using (true)'; end $$
      files:
        models/CASE_viewed.sql: select 1 as id
        models/CASE_guarded.sql: select 1 as id
        models/CASE_passed.sql: select 1 as id
        models/CASE_joined.sql: select 1 as id
        models/CASE_a.sql: |
          {{ config(post_hook="create view raw.CASE as select id from {{ ref('CASE_viewed') }}") }} select random() < 2 as b
        models/CASE_b.sql: |
          {{ config(pre_hook="create policy p on {{ ref('CASE_guarded') }} using (true)") }} select 1 as id
        models/CASE_c.sql: |
          {{ config(post_hook="call raw.CASE('{{ ref('CASE_passed') }}')") }} select 1 as id
        models/CASE_d.sql: |
          {{ config(post_hook="create view raw.CASE_both as select id from {{ this }} join {{ ref('CASE_joined') }} using (id)") }} select 1 as id
        models/CASE_pointed_to.sql: "{{ config(post_hook='alter table {{ this }} add primary key (id)') }} select 1 as id"
        models/CASE_e.sql: |
          {{ config(post_hook="alter table {{ this }} add foreign key (id) references {{ ref('CASE_pointed_to') }}") }} select 1 as id
    2: {expect: {CASE_joined: not_settled, CASE_pointed_to: reuse, CASE_e: reuse}}
    3: {files: {models/CASE_b.sql: select 1 as id}}
    4: {expect: {CASE_guarded: reuse}}
  run_again_on_a_reuse:
    1:
      files:
        models/CASE_views.sql: >-
          {{ config(state={'execute_hooks_on_any_reuse': true}, post_hook={'transaction': false, 'sql':
          'drop view if exists raw.CASE_1; create view raw.CASE_1 as select id from {{ this }};
          drop view if exists raw.CASE_2; create view raw.CASE_2 as select id from raw.CASE_1; commit'}) }} select 1 as id
        models/CASE_key.sql: >-
          {{ config(state={'execute_hooks_on_any_reuse': true}, post_hook={'transaction': false, 'sql':
          'alter table {{ this }} drop constraint if exists CASE_pk, add constraint CASE_pk primary key (id); commit'}) }} select 1 as id
        models/CASE_child.sql: |
          {{ config(post_hook="alter table {{ this }} add foreign key (id) references {{ ref('CASE_key') }}") }} select 1 as id
  index_in_every_second_build:
    1:
      sql: create table raw.CASE as select 1 as id
      files:
        models/CASE.sql: "{{ config(post_hook='create index if not exists CASE_ix on {{ this }} (id)') }} select id from {{ source('raw', 'CASE') }}"
    2: {sql: update raw.CASE set id = 2}
    3: {expect: {CASE: not_settled}}
  defaults_from_outside:
    1:
      files:
        models/CASE.sql: "{{ config(schema='CASE') }} select 1 as id"
        models/CASE_view.sql: "{{ config(schema='CASE', materialized='view') }} select 1 as id"
        models/CASE_kept.sql: "{{ config(schema='CASE', materialized='incremental', unique_key='id') }} select 1 as id"
        models/CASE_elsewhere.sql: select 1 as id
        models/CASE_exports.sql: "{{ config(post_hook='drop table if exists main_CASE.CASE_out; create table main_CASE.CASE_out as select id from {{ this }}') }} select 1 as id"
    2:
      sql: alter default privileges in schema main_CASE grant select on tables to bi
      expect: {CASE: config_changed, CASE_view: config_changed, CASE_elsewhere: reuse}
    3: {expect: {CASE: reuse, CASE_view: reuse, CASE_kept: reuse, CASE_exports: reuse}}
    4:
      sql: alter default privileges in schema main_CASE revoke select on tables from bi
      expect: {CASE_kept: reuse}
  defaults_at_run_end:
    1:
      files:
        models/CASE.sql: "{{ config(schema='late') }} select 1 as id"
        models/CASE_granted.sql: "{{ config(schema='both') }} select 1 as id"
        macros/CASE.sql: >-
          {% macro CASE() %}grant select on all tables in schema main_late to analyst; grant select on all tables in schema main_both to bi;
          alter default privileges in schema main_late, main_both grant select on tables to bi{% endmacro %}
    2: {expect: {CASE: config_changed, CASE_granted: reuse}}
    3: {expect: {CASE: reuse}}
  defaults_by_its_own_hook:
    1:
      sql: create schema main_undone; alter default privileges in schema main_undone grant select on tables to bi
      files:
        models/CASE.sql: "{{ config(schema='CASE', post_hook='alter default privileges in schema {{ this.schema }} grant select on tables to bi') }} select 1 as id"
        models/CASE_revoked.sql: "{{ config(schema='undone', post_hook='revoke select on {{ this }} from bi') }} select 1 as id"
    3: {expect: {CASE: reuse, CASE_revoked: reuse}}
  two_indexes:
    1:
      sql: create table raw.CASE as select 1 as id, 2 as b
      files:
        models/CASE.sql: "{{ config(pre_hook='drop index if exists main.CASE_ix', post_hook='create index if not exists CASE_ix on {{ this }} (id)') }} select id, b from {{ source('raw', 'CASE') }}"
        macros/CASE.sql: "{% macro CASE() %}create index if not exists CASE_b on main.CASE (b){% endmacro %}"
    2: {expect: {CASE: reuse}}
    3: {sql: update raw.CASE set id = 2}
    4: {expect: {CASE: reuse}}
  ordered_drops:
    1:
      files:
        models/CASE.sql: select 1 as id
        macros/CASE.sql: "{% macro CASE() %}drop view if exists raw.CASE_2; drop view if exists raw.CASE_1; create view raw.CASE_1 as select id from main.CASE; create view raw.CASE_2 as select id from raw.CASE_1{% endmacro %}"
    4: {expect: {CASE: reuse}}
  ordered_keys:
    1:
      files:
        models/CASE.sql: select 1 as id
        models/CASE_child.sql: select 1 as id
        macros/CASE.sql: >-
          {% macro CASE() %}alter table main.CASE_child drop constraint if exists fk;
          alter table main.CASE drop constraint if exists CASE_pk; alter table main.CASE add constraint CASE_pk primary key (id);
          alter table main.CASE_child add constraint fk foreign key (id) references main.CASE (id){% endmacro %}
    4: {expect: {CASE: reuse, CASE_child: reuse}}
  do_schema:
    1:
      files:
        models/CASE.sql: select 1 as id
        macros/CASE.sql: "{% macro CASE() %}do $$ begin create schema if not exists api; create view api.CASE_1 as select id from main.CASE; end $${% endmacro %}"
  export_revoked:
    1:
      sql: create schema exp; alter default privileges in schema exp grant select on tables to bi
      files:
        models/CASE.sql: "{{ config(post_hook='drop table if exists exp.CASE_out; create table exp.CASE_out as select id from {{ this }}') }} select 1 as id"
        macros/CASE.sql: "{% macro CASE() %}revoke select on exp.CASE_out from bi{% endmacro %}"
    4: {expect: {CASE: reuse}}
  star_export:
    1:
      sql: create table raw.CASE (id int, at_stamp timestamptz)
      files:
        models/CASE.sql: select 1 as id, now() as at_stamp
        macros/CASE.sql: "{% macro CASE() %}truncate raw.CASE; insert into raw.CASE select * from main.CASE{% endmacro %}"
    4: {expect: {CASE: reuse}}
  mv_on_incr:
    1:
      files:
        models/CASE.sql: "{{ config(materialized='incremental', unique_key='id') }} select 1 as id"
        models/CASE_own.sql: "{{ config(materialized='incremental', unique_key='id', post_hook='create materialized view if not exists raw.CASE_2 as select id from {{ this }}') }} select 1 as id"
        macros/CASE.sql: "{% macro CASE() %}create materialized view if not exists raw.CASE_1 as select id from main.CASE; refresh materialized view raw.CASE_1{% endmacro %}"
    4: {expect: {CASE: reuse, CASE_own: reuse}}
  view_and_job:
    1:
      sql: create table raw.CASE_of_builds (n text)
      files:
        models/CASE.sql: select 1 as id
        macros/CASE.sql: "{% macro CASE() %}create or replace view raw.CASE_v as select id from main.CASE; insert into raw.CASE_of_builds values ('{{ env_var('JOB', '') }}'){% endmacro %}"
    2: {expect: {CASE: reuse}}
  side_view:
    1:
      sql: create table raw.CASE as select 1 as id
      files:
        models/CASE.sql: select 1 as id
        macros/CASE.sql: "{% macro CASE() %}drop view if exists raw.CASE_1; create view raw.CASE_1 as select id from raw.CASE; create or replace view raw.CASE_2 as select id from raw.CASE_1 join main.CASE using (id){% endmacro %}"
  widened:
    1:
      sql: create table raw.CASE as select 1 as id
      files:
        models/CASE.sql: select 1 as id, 2 as total
        macros/CASE.sql: "{% macro CASE() %}create or replace view raw.CASE_1 as select r.*, m.total from raw.CASE r join main.CASE m using (id){% endmacro %}"
    3: {sql: alter table raw.CASE add column note text}
  child_pk:
    1:
      files:
        models/CASE.sql: select 1 as id
        models/CASE_child.sql: "{{ config(post_hook='alter table {{ this }} add primary key (id)') }} select id from {{ ref('CASE') }}"
        models/CASE_b.sql: select 1 as id
        models/CASE_b_child.sql: "select id from {{ ref('CASE_b') }}"
        models/CASE.yml: {models: [{name: CASE_b_child, config: {contract: {enforced: true}}, columns: [{name: id, data_type: int, constraints: [{type: not_null}]}]}]}
        macros/CASE.sql: "{% macro CASE() %}drop index if exists main.CASE_u; create unique index CASE_u on main.CASE (id); drop index if exists main.CASE_v; create unique index CASE_v on main.CASE_b (id){% endmacro %}"
    4: {expect: {CASE: reuse, CASE_b: reuse}}
  rls_child:
    1:
      files:
        models/CASE.sql: select 1 as id
        models/CASE_child.sql: |
          {{ config(post_hook=["alter table {{ this }} add foreign key (id) references {{ ref('CASE_key') }}", "alter table {{ this }} enable row level security"]) }} select id from {{ ref('CASE') }}
        models/CASE_key.sql: "{{ config(post_hook='alter table {{ this }} add primary key (id)') }} select 1 as id"
    4: {expect: {CASE: reuse, CASE_key: reuse}}
