"""Lists of SQL words, in lower case."""

from __future__ import annotations


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


RESERVED = words("""
    all analyse analyze and anti any array as asc asof asymmetric at authorization between binary both by
    case cast check cluster collate collation column concurrently constraint create cross current_catalog
    current_date current_role current_schema current_time current_timestamp current_user default deferrable
    desc describe distinct distribute do else end except false fetch for foreign freeze from full glob grant
    group having ilike in initially inner intersect into is isnull join lambda lateral leading left like
    limit localtime localtimestamp minus natural not notnull null offset on only or order outer overlaps
    pivot pivot_longer pivot_wider placing positional primary qualify references returning right select semi
    session_user show similar some sort summarize symmetric system_user table tablesample then to trailing
    true union unique unpack unpivot user using variadic verbose when where window with
""")
"""Some warehouse refuses these as an alias, so renaming an alias to one is a change."""

SOFT_KEYWORDS = words("""
    at both by cast century current day days decade dow doy epoch escape exclude following group groups hour
    hours ignore last leading materialized microsecond microseconds millisecond milliseconds minute minutes
    month months name next no nulls of only others percent precision preceding quarter rename repeatable
    respect second seconds sets similar ties to trailing unbounded varying week weeks within without year
    years zone isodow isoyear ordinality sample time unknown
""")
"""Keywords that sqlglot's tokenizer takes for names."""

BEFORE_BRACKET = words("""
    at bernoulli both by check columns conflict escape exclude group groups identity include key leading
    materialized nulls operator passing rename repeatable reservoir sets symmetric system tblproperties to
    trailing varying zone
""")
"""Such keywords that a bracket can follow without making a call."""

SYNTAX = words("all any array case cast coalesce cube exists extract grouping interval rollup some")
"""Written like calls, but in no warehouse's catalog of functions."""

DUCKDB_SYNTAX = SYNTAX | words("""
    columns date grouping_id if ifnull nullif overlay position row struct substring trim try try_cast unlist
    unnest unpack current_time current_timestamp localtime localtimestamp
""")

POSTGRES_SYNTAX = SYNTAX | words("""
    greatest least nullif row treat trim collation current_time current_timestamp localtime localtimestamp
    xmlattributes xmlconcat xmlelement xmlforest xmlparse xmlpi xmlroot xmlserialize json_array
    json_arrayagg json_exists json_objectagg json_query json_scalar json_serialize json_value
""")

DATABRICKS_SYNTAX = SYNTAX | words("curdate if struct try_cast")

NOT_DUCKDB_TYPES = words("""
    bigdecimal bignumeric byte clob datemultirange daterange decfloat decimal128 decimal256 decimal32
    decimal64 fixed geography int256 int4multirange int4range int8multirange int8range jsonb longblob longtext
    longvarchar mediumblob mediumint mediumtext number nummultirange numrange nvarchar2 object ref str
    timestamp_ltz timestamp_ntz timestampltz timestampntz tinyblob tinytext tsmultirange tsrange
    tstzmultirange tstzrange uint uint256 varchar2 vector
""")
"""sqlglot takes these for built-in types, but in DuckDB only a user can have defined them."""

GENERATORS = words("""
    explode explode_outer flatten generate_series generate_subscripts inline inline_outer json_array_elements
    json_array_elements_text json_each json_each_text json_object_keys json_populate_record
    json_populate_recordset json_to_record json_to_recordset json_tree json_tuple jsonb_array_elements
    jsonb_array_elements_text jsonb_each jsonb_each_text jsonb_object_keys jsonb_path_query
    jsonb_populate_record jsonb_populate_recordset jsonb_to_record jsonb_to_recordset posexplode
    posexplode_outer range regexp_matches regexp_split_to_table repeat repeat_row stack string_to_table
    unnest variant_explode variant_explode_outer
""")
"""Table functions whose rows come from their arguments alone."""

DUCKDB_GENERATORS = words("generate_series json_each json_tree range repeat repeat_row unnest")

DATABRICKS_GENERATORS = words("""
    explode explode_outer inline inline_outer json_tuple posexplode posexplode_outer range stack
    variant_explode variant_explode_outer
""")

POSTGRES_GENERATORS = GENERATORS - DATABRICKS_GENERATORS - words("flatten json_tree repeat_row")

BUILT_IN_SCHEMAS = {
    "databricks": (["system", "builtin"],),
    "duckdb": (["main"], ["system", "main"]),
    "postgres": (["pg_catalog"],),
}

WIDENING = DATABRICKS_GENERATORS | words("unlist unnest")
"""In a select list, these can give several columns."""

FILE_READERS = words("""
    parquet_scan read_blob read_csv read_csv_auto read_json read_json_auto read_json_objects
    read_json_objects_auto read_ndjson read_ndjson_auto read_ndjson_objects read_parquet read_text
""")

FILE_FORMATS = words("avro binaryfile csv delta iceberg json orc parquet text xml")
"""On Databricks, these can stand before a path in the place of a schema."""

DATABRICKS_BUILT_INS = words("""
    aes_decrypt aes_encrypt approx_percentile array_compact array_insert array_position array_repeat
    array_size array_union arrays_overlap assert_true bigint bin binary bit_count bit_get boolean bround
    btrim cardinality char_length character_length conv crc32 csc date_from_unix_date date_part datepart
    decimal double e elt every expm1 find_in_set float forall format_number format_string from_csv from_json
    from_xml get getbit hash histogram_numeric hll_sketch_agg hll_sketch_estimate hll_union hll_union_agg
    hypot inline inline_outer int is_valid_utf8 is_variant_null isnotnull isnull json_array_length
    json_object_keys json_tuple log1p luhn_check make_date make_dt_interval make_interval make_timestamp
    make_timestamp_ltz make_timestamp_ntz make_valid_utf8 make_ym_interval map_concat map_contains_key
    map_entries map_filter map_values map_zip_with mask mean named_struct negative nullifzero octet_length
    parse_url percentile pmod positive printf raise_error regexp regexp_count rint schema_of_csv
    schema_of_json schema_of_variant schema_of_variant_agg schema_of_xml sec sentences session_window sha1
    shiftrightunsigned smallint stack std string timestamp_micros timestamp_millis timestamp_seconds tinyint
    to_csv to_timestamp_ltz to_timestamp_ntz to_varchar to_variant_object to_xml transform_keys
    transform_values try_aes_decrypt try_avg try_make_interval try_make_timestamp try_mod try_parse_json
    try_parse_url try_sum try_to_binary try_to_date try_to_number try_to_timestamp try_url_decode
    try_variant_get unbase64 unix_date url_decode url_encode variant_explode variant_get weekday window
    window_time xpath xpath_boolean xpath_double xpath_float xpath_int xpath_long xpath_number xpath_short
    xpath_string xxhash64 zeroifnull zip_with
""")
"""Deterministic built-ins that sqlglot may not know. Databricks has no catalog that lists them."""
