# A hook that dbt skips after another has failed shows nothing.
project:
  on-run-end:
    - "select error('flaky') from raw.flaky"
    - "{{ skipped_purge(results) }}"
rounds:
  - {dbt: build, sql: create table raw.flaky as select 1 as n, errors: true}
  - {dbt: build, sql: delete from raw.flaky}
cases:
  skipped_purge:
    1:
      files:
        models/CASE.sql: "{{ config(meta={'purge_by': 'seen_stamp'}) }} select 1 as id, now() as seen_stamp"
        macros/CASE.sql: >-
          {% macro CASE(results) %}{% for r in results if r.node.config.meta.purge_by %}
          delete from {{ r.node.relation_name }} where {{ r.node.config.meta.purge_by }} < '{{ run_started_at }}';{% endfor %}{% endmacro %}
