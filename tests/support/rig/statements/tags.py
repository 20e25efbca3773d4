"""Unity Catalog's tags. They belong to the catalog's entry, so a replace keeps them and a clone gets none."""

import re

from tests.support.rig.syntax import NAME, PART, STRING, SqlError, handles, unquote


@handles(rf"alter (?:table|view) {NAME}(?: alter column ({PART}))? set tags\s*\((.*)\)")
def set_tags(engine, name, column, pairs):
    entry, column = engine.find(name), column and unquote(column).lower()
    if column and column not in map(str.lower, entry.schema().names):
        raise SqlError(f"[UNRESOLVED_COLUMN.WITH_SUGGESTION] `{column}` cannot be resolved.")
    for tag, value in re.findall(rf"{STRING}\s*=\s*{STRING}", pairs):
        entry.tags[column, tag] = value
