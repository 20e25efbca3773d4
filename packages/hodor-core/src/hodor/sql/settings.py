"""How far a statement that sets something reaches."""

from __future__ import annotations

from itertools import takewhile

from hodor.model.query import Part
from hodor.sql.cursor import Cursor
from hodor.sql.tokens import Sql

_LITERAL_CALL = ["select", "set_config", "(", "'", ",", "'", ","]


def reach_of(sql: Sql) -> Part:
    cursor, rules = Cursor(sql), sql.rules.statements
    if cursor.take("load", "install"):
        return "extension"
    if cursor.words[:7] == _LITERAL_CALL and cursor.words[8:] == [")"]:
        return "harmless" if _is_listed(sql.tokens[3].text.lower(), rules.harmless_settings) else ""
    if not cursor.take("set", "reset", "pragma") or cursor.take("variable", "var", "time zone"):
        return ""
    is_global, is_local = cursor.take("global"), cursor.take("session", "local")
    texts = (token.text.lower() for token in sql.tokens[cursor.index :])
    name = "".join(takewhile(lambda text: text not in ("=", "to", "["), texts))
    if _is_listed(name, rules.harmless_settings):
        return "harmless"
    is_shared = rules.session_settings is not None and not _is_listed(name, rules.session_settings)
    return "lasting" if is_global or (is_shared and not is_local) else ""


def _is_listed(name: str, listed: str) -> bool:
    return any(name == word or (word.endswith("*") and name.startswith(word[:-1])) for word in listed.split())
