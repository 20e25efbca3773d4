# hodor renders hooks, and the readers of a stamp, ahead of dbt. Nothing may show it.
project:
  vars: {masked: [n], nested: {columns: [n]}}
profile: {module_paths: ["."], plugins: [{module: plug, alias: rows}]}
rounds:
  - dbt: build --exclude tag:never
    files:
      plug.py: |
        from dbt.adapters.duckdb.plugins import BasePlugin
        class Plugin(BasePlugin):
            def load(self, source):
                from dbt.adapters.duckdb.connections import DuckDBConnectionManager
                DuckDBConnectionManager.env().handle().cursor().execute("update raw.loaded_source_sheet set n = 1")
                raise RuntimeError("no selected node reads this source")
      macros/zeroed.sql: "{% macro zeroed(columns) %}{% do columns.append('m') %}update {{ this }} set {{ columns | join(' = 0, ') }} = 0{% endmacro %}"
cases:
  changed_var:
    1:
      files:
        models/CASE.sql: "{{ config(post_hook=\"{{ zeroed(var('masked')) if execute }}\") }} select 1 as n, 2 as m"
        models/CASE_nested.sql: "{{ config(post_hook=\"{{ zeroed(builtins.var('nested').columns) if execute }}\") }} select 1 as n, 2 as m"
  changed_meta:
    1:
      files:
        models/CASE.sql: "{{ config(meta={'columns': ['n']}, post_hook=\"{{ zeroed(config.get('meta').columns) if execute }}\") }} select 1 as n, 2 as m"
        models/CASE_graph.sql: "{{ config(meta={'columns': ['n']}, post_hook=\"{{ zeroed(graph.nodes[model.unique_id].config.meta.columns) if execute }}\") }} select 1 as n, 2 as m"
        models/CASE_extra.sql: "{{ config(names=['n'], post_hook=\"{{ zeroed(graph.nodes[model.unique_id].config.names) if execute }}\") }} select 1 as n, 2 as m"
  once_a_run:
    1:
      files:
        models/CASE.sql: >-
          {{ config(post_hook="{% if execute and not graph.get('done') %}{% do graph.update(done=true) %}update {{ this }} set n = 0{% endif %}") }} select 1 as n
  loaded_source:
    1:
      sql: create table raw.CASE_sheet as select 7 as n
      files:
        models/CASE.yml: "sources: [{name: CASE, schema: raw, tables: [{name: CASE_sheet, config: {meta: {plugin: rows}}}]}]"
        models/CASE.sql: select 1 as n, now() as b_stamp
        models/CASE_child.sql: "{{ config(tags='never') }} select n from {{ ref('CASE') }} join {{ source('CASE', 'CASE_sheet') }} using (n)"
