"""Whether a statement that deferral has shaped writes only what plain dbt would write.

A template can make a name from a ref in any way, so no rule on the name can tell. The statement is
compared with what the same template sends when nothing is deferred.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache

from hodor.engine.base import Base
from hodor.sql_facts import Name, Sent
from hodor.values import Function, Relation

Functions = Callable[[Collection[str]], Mapping[str, Function | None]]

_MOVES_A_SEQUENCE = frozenset({"nextval", "setval"})
_TEXTS_KEPT = 256


class WriteGuard:
    def __init__(
        self, dialect: str, functions: Functions, base: Base, own_schemas: Iterable[tuple[str, str]]
    ) -> None:
        self._dialect, self._functions, self._base = dialect, functions, base
        self._own_schemas = {(database.lower(), schema.lower()) for database, schema in own_schemas}
        self._temporary: set[Name] = set()
        self.statements = lru_cache(_TEXTS_KEPT)(self._statements)

    def objection(
        self,
        text: str,
        own: Relation | None,
        plain: Callable[[], Sequence[str]],
        *,
        is_own_query: bool = False,
    ) -> str:
        """Why `text` may not be sent, or nothing.

        `own` is the relation of the node whose template it comes from. `plain` gives what that template
        sends without deferral, as far as can be known.
        """
        for sent in self.statements(text):
            calls_writer = sent.confined and self._calls_writer(sent)
            self._temporary.update(sent.targets if sent.form == "temporary" else ())
            foreign = [name for name in sent.targets if not _names(name, own) and name not in self._temporary]
            if sent.confined and not foreign and not calls_writer:
                continue
            others = [other for found in plain() for other in self.statements(found)]
            if any(other.text == sent.text for other in others):
                continue
            if not sent.confined:
                return f"its `{_first_word(sent)}` statement could reach beyond this target"
            if calls_writer and not (is_own_query and self._only_reads_differ(sent, others)):
                return f"it calls {calls_writer}(), which may write"
            written = {name for other in others for name in other.targets}
            for name in foreign:
                if name not in written or self._may_be_the_bases(name):
                    return f"it would write {'.'.join(name)}"
        return ""

    def identity(self, text: str) -> object:
        """Equal for two texts that are one statement of a template, with and without deferral."""
        statements = self.statements(text)
        is_write = statements and all(sent.confined and sent.targets for sent in statements)
        return tuple((sent.form, sent.targets) for sent in statements) if is_write else text

    def _statements(self, text: str) -> tuple[Sent, ...]:
        from hodor.sql import read_statements

        return read_statements(text, self._dialect)

    def _calls_writer(self, sent: Sent) -> str:
        """The name of a function behind the statement that may write."""
        from hodor.sql import writes_through

        waiting, seen = set(sent.calls) if writes_through(self._dialect).functions else set(), set()
        while waiting:
            seen |= waiting
            found, callees = self._functions(sorted(waiting)), set[str]()
            for name in sorted(waiting):
                function = found.get(name)
                if function is None or function.opaque or name in _MOVES_A_SEQUENCE:
                    return name
                bodies = [part for body in function.bodies for part in self.statements(body)]
                if not all(part.form == "query" and part.confined for part in bodies):
                    return name
                callees.update(callee for part in bodies for callee in part.calls)
            waiting = callees - seen
        return ""

    def _only_reads_differ(self, sent: Sent, others: Sequence[Sent]) -> bool:
        from hodor.sql import analyse_query

        shape = analyse_query(sent.text, self._dialect).shape
        return any(analyse_query(other.text, self._dialect).shape == shape for other in others)

    def _may_be_the_bases(self, name: Name) -> bool:
        """Plain dbt would try the same write, but fail for want of the ref."""
        place = tuple(part.lower() for part in name[:-1])
        if place and any(schema[-len(place) :] == place for schema in self._own_schemas):
            return False
        # A bare name lands wherever the session looks first, and `a.b` may name a database.
        return not place or any(place in (schema, schema[1:], schema[:1]) for schema in self._base.schemas)


def _names(name: Name, relation: Relation | None) -> bool:
    folded = tuple(part.lower() for part in name)
    return len(name) > 1 and folded == tuple(part.lower() for part in relation or ())[-len(name) :]


def _first_word(sent: Sent) -> str:
    word = re.search(r"\w+", sent.text)
    return word[0].lower()[:20] if word else ""
