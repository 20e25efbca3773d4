"""What a schema holds, in a form that can be compared with another schema's."""

# A snapshot's own columns hold the time of its run.
_RUN_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to")


def table_types(workspace, catalog, schema):
    where = f"table_catalog = '{catalog}' and table_schema = '{schema}'"
    return dict(
        workspace.sql(f"select table_name, table_type from system.information_schema.tables where {where}")
    )


def tags(workspace, catalog, schema):
    """Each tag, as its table, its column or "", its name and its value."""
    where = f"where catalog_name = '{catalog}' and schema_name = '{schema}'"
    return {
        row
        for view, column in (("table_tags", "''"), ("column_tags", "column_name"))
        for row in workspace.sql(
            f"select table_name, {column}, tag_name, tag_value from system.information_schema.{view} {where}"
        )
    }


def contents(workspace, catalog, schema):
    """Each relation's columns and rows."""
    columns = {}
    for table, column, kind in workspace.sql(
        "select table_name, column_name, full_data_type from system.information_schema.columns"
        f" where table_catalog = '{catalog}' and table_schema = '{schema}' order by ordinal_position"
    ):
        columns.setdefault(table, []).append((column, kind))

    def rows(table):
        values = (f"{name} is null" if name in _RUN_COLUMNS else name for name, _ in columns[table])
        return sorted(
            workspace.sql(f"select {', '.join(values)} from `{catalog}`.{schema}.{table}"), key=repr
        )

    return {table: (columns[table], rows(table)) for table in columns}
