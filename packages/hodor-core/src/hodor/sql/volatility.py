"""The names of values that change by themselves."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from hodor.sql.words import words

Stage = Literal["instant", "wall", "shifted", "reread", "text", "other"]
"""A point in time; a time as a wall clock shows it; a rendered time; or a value with no known midnight."""


class Spelling(NamedTuple):
    kind: Literal["clock", "user", "run", "random"]
    stage: Stage = "other"
    daily: bool = False
    computed: bool = False
    max_arguments: int | None = None
    """With more arguments than this, the function is not volatile."""


def _spell(spelling: Spelling, names: str) -> dict[str, Spelling]:
    return dict.fromkeys(words(names), spelling)


INSTANT = Spelling("clock", "instant")
DATE = Spelling("clock", daily=True)
RANDOM = Spelling("random", computed=True)
_WALL = Spelling("clock", "wall")
_TIME = Spelling("clock")
_USER = Spelling("user")

# What the engine cannot give a version counts as random: settings, variables, the session's own state.
_COMMON = {
    **_spell(INSTANT, "current_timestamp now"),
    **_spell(_WALL, "localtimestamp"),
    **_spell(_TIME, "current_time localtime"),
    **_spell(DATE, "current_date"),
    **_spell(_USER, "current_user session_user user"),
    **_spell(RANDOM, "current_catalog current_database current_schema random"),
}

DUCKDB = {
    **_COMMON,
    **_spell(INSTANT, "get_current_timestamp transaction_timestamp"),
    **_spell(INSTANT, "pg_conf_load_time pg_postmaster_start_time"),
    **_spell(_WALL, "current_localtimestamp"),
    **_spell(_TIME, "current_localtime get_current_time"),
    **_spell(DATE, "today"),
    **_spell(_USER, "current_role"),
    "age": Spelling("clock", computed=True, max_arguments=1),
    "ago": Spelling("clock", computed=True),
    **_spell(
        RANDOM,
        """current_connection_id current_query current_query_id current_schemas current_setting
        current_transaction_id currval gen_random_uuid getenv getvariable in_search_path nextval setseed
        setval txid_current uuid uuidv4 uuidv7""",
    ),
}

POSTGRES = {
    **_COMMON,
    **_spell(INSTANT, "clock_timestamp statement_timestamp transaction_timestamp"),
    **_spell(_TIME, "timeofday"),
    **_spell(_USER, "current_role getpgusername system_user"),
    "age": Spelling("clock", daily=True, computed=True, max_arguments=1),
    **_spell(
        RANDOM,
        """array_sample array_shuffle col_description current_query current_schemas current_setting currval
        database_to_xml dblink gen_random_bytes gen_random_uuid gen_salt inet_client_addr inet_client_port
        inet_server_addr lastval nextval obj_description query_to_xml random_normal schema_to_xml set_config
        setseed setval table_to_xml table_to_xml_and_xmlschema to_regclass txid_current txid_current_snapshot
        uuid_generate_v1 uuid_generate_v1mc uuid_generate_v4 uuidv4 uuidv7""",
    ),
}

DATABRICKS = {
    **_COMMON,
    **_spell(INSTANT, "getdate"),
    **_spell(DATE, "curdate"),
    "unix_timestamp": Spelling("clock", max_arguments=0),
    **_spell(
        RANDOM,
        """aes_encrypt current_metastore current_path current_recipient current_timezone current_version
        http_request input_file_block_length input_file_block_start input_file_name is_account_group_member
        is_member java_method monotonically_increasing_id rand randn randstr reflect secret shuffle
        spark_partition_id try_reflect try_secret uniform uuid vector_search""",
    ),
}

ANY_DIALECT = {
    name: spelling._replace(stage="other", daily=False)
    for name, spelling in {
        **DUCKDB,
        **POSTGRES,
        **DATABRICKS,
        **_spell(
            _TIME,
            """current_datetime curtime getutcdate now64 sysdate sysdatetime sysdatetimeoffset systimestamp
            sysutcdatetime utc_date utc_time utc_timestamp yesterday""",
        ),
        **_spell(RANDOM, "generate_uuid generateuuidv4 newid normal seq1 seq2 seq4 seq8 uuid_string"),
    }.items()
}
"""Where the day of another warehouse turns over is not known, so nothing is daily."""

WITHOUT_BRACKETS = words("""
    current_catalog current_date current_datetime current_role current_schema current_time current_timestamp
    current_user localtime localtimestamp session_user sysdate system_user systimestamp user
""")

_DAY_WORD = re.compile(r"\b(now|today|tomorrow|yesterday)\b", re.IGNORECASE)
_REST_OF_A_TIME = re.compile(
    r"(?:[\W\d]|[ap]m|utc|gmt|z|infinity|allballs|\b(?:[a-z]{1,2}[sd]|[cew]e)t\b)*", re.I
)
_LONGEST_TIME = 80


def clock_literal(text: str) -> tuple[str, Spelling] | None:
    """The name and meaning of a string, such as `'today'`, that Postgres and Spark can read as a time."""
    text = text.strip()
    found = _DAY_WORD.findall(text) if len(text) <= _LONGEST_TIME else None
    if not found or not _REST_OF_A_TIME.fullmatch(_DAY_WORD.sub("", text)):
        return None
    name = found[0].lower()
    if name != text.lower():
        return name, _TIME
    return name, INSTANT if name == "now" else DATE
