"""What a name in SQL can stand for."""

from __future__ import annotations

from dataclasses import dataclass

from hodor.api.protocols import Probe
from hodor.api.sql_rules import SqlRules
from hodor.api.values import Environment, Relation
from hodor.model.hashing import digest
from hodor.model.query import Name


def rules_of(probe: Probe | None) -> SqlRules:
    return SqlRules(dialect=probe.dialect if probe else "")


def rules_hash(rules: SqlRules) -> str:
    """Equal in any process for equal rules."""
    return digest(rules)[:8]


@dataclass(frozen=True)
class Names:
    rules: SqlRules
    environment: Environment

    def meanings(self, name: Name, home: Relation | None = None) -> tuple[Relation, ...]:
        """Every relation that a name may stand for, in a statement or in the view `home`."""
        if len(name) == 3:
            return (Relation(*name),)
        environment = self.environment
        if len(name) == 2 and "/" in name[1] and not environment.case_sensitive and name[0] == "delta":
            return (Relation("", *name),)
        if len(name) == 2:
            found = [Relation(environment.database, *name)]
            if home:
                found.append(Relation(home.database, *name))
            if name[0] in environment.catalogs:
                found.append(Relation(name[0], environment.catalogs[name[0]], name[1]))
        elif len(name) == 1:
            found = [Relation(environment.database, schema, name[0]) for schema in environment.search_path]
            if home:
                found.append(home._replace(name=name[0]))
        else:
            return ()
        return tuple(relation for relation in dict.fromkeys(found) if relation != home)
