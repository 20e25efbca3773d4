"""CREATE FUNCTION. Scalar SQL functions run, by being inlined; the others are only listed."""

import re
from dataclasses import dataclass, field
from datetime import datetime, timezone

import sqlglot
from sqlglot import exp

from tests.support.rig.identity import USER
from tests.support.rig.syntax import NAME, handles

_PARAMETER = re.compile(r"(?:^|,)\s*([a-z_]\w*)", re.I)


@dataclass
class Routine:
    parameters: list
    returns: str
    language: str
    deterministic: bool
    body: str
    owner: str = USER
    created: datetime = field(default_factory=lambda: datetime.now(timezone.utc))

    def row(self):
        """Its row in `information_schema.routines`, after the three parts of its name."""
        return (
            "FUNCTION",
            self.returns.partition("(")[0].strip().upper(),
            "SQL" if self.language == "sql" else "EXTERNAL",
            self.body if self.owner == USER else None,
            "YES" if self.deterministic else "NO",
            self.created,
        )


@handles(
    rf"create (?:or replace )?function {NAME}\s*\((.*?)\) returns (table\s*\(.*?\)|\S+)(.*?)"
    r" (?:return (.*)|as \$\$(.*)\$\$)"
)
def create_function(engine, name, parameters, returns, traits, sql_body, other_body):
    key = engine.key(name)
    engine.require_schema(key)
    deterministic = not re.search(r"(?i)not\s+deterministic", traits)
    language = "sql" if sql_body else "python"
    declared = _PARAMETER.findall(parameters)
    engine.routines[key] = Routine(declared, returns, language, deterministic, sql_body or other_body)


def inline(engine, sql):
    if not any(re.search(rf"(?i)\b{re.escape(name)}`?\(", sql) for *_, name in engine.routines):
        return sql

    def expand(node):
        if not (isinstance(node, exp.Dot) and isinstance(call := node.expression, exp.Anonymous)):
            return node
        routine = engine.routines[engine.key(f"{node.this.sql('databricks')}.{call.name}")]
        values = dict(zip(routine.parameters, call.expressions, strict=True))
        body = sqlglot.parse_one(f"({routine.body})", read="databricks")
        for column in list(body.find_all(exp.Column)):
            if column.name in values:
                column.replace(exp.paren(values[column.name]))
        return exp.cast(body, routine.returns, dialect="databricks")

    return sqlglot.parse_one(sql, read="databricks").transform(expand).sql("spark")
