"""What the catalog does not say about the functions that come with Postgres."""

from __future__ import annotations

import re

SYNTAX = frozenset(
    """all any array cast coalesce cube exists greatest grouping least nullif rollup row some treat trim
    xmlattributes xmlconcat xmlelement xmlforest xmlparse xmlpi xmlroot xmlserialize xmltable
    json_array json_arrayagg json_exists json_objectagg json_query json_scalar json_serialize json_table
    json_value""".split()  # noqa: SIM905
)
"""Written like calls, but part of the grammar, and so not in `pg_proc`."""

SETTINGS_ONLY = frozenset(
    """age array_to_json array_to_string concat concat_ws convert convert_from convert_to date date_add
    date_part date_subtract date_trunc extract format generate_series in_range json_agg json_agg_strict
    json_build_array json_build_object json_object_agg json_populate_record json_populate_recordset
    json_to_record json_to_recordset json_to_tsvector jsonb_agg jsonb_agg_strict jsonb_build_array
    jsonb_build_object jsonb_object_agg jsonb_path_exists_tz jsonb_path_match_tz jsonb_path_query_array_tz
    jsonb_path_query_first_tz jsonb_path_query_tz jsonb_populate_record jsonb_populate_recordset
    jsonb_to_record jsonb_to_recordset jsonb_to_tsvector length make_timestamptz money numeric overlaps
    pg_collation_for pg_input_is_valid pg_typeof phraseto_tsquery plainto_tsquery quote_literal quote_nullable
    row_to_json time timestamp timestamptz timetz timezone to_char to_date to_json to_jsonb to_number
    to_timestamp to_tsquery to_tsvector ts_debug ts_headline ts_parse ts_token_type unaccent
    websearch_to_tsquery xml xml_is_well_formed""".split()  # noqa: SIM905
)
"""Not marked immutable, but only for session settings or argument types. Any other such function may read
the clock, the session or a catalog. `age` reads the clock when it has one argument, which the SQL shows."""

RUNS_QUERIES = re.compile(
    r"\w+_to_xml\w*|ts_stat|ts_rewrite|dblink\w*|crosstab\d?|connectby|xpath_table|lo_\w+|lo(read|write)"
)
"""These take a query, a table or a large object by name, so what they read is not to be seen."""
