"""Views that deferral made over the base's relations. A write to such a window lands in the base.

Plain dbt could not have created the view, so there too a write to it fails.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from hodor.engine.write_guard import Functions
from hodor.sql_facts import Name, Sent
from hodor.values import Relation

_Place = tuple[str, str]
_WORD = re.compile(r"\w+")
_MAY_WRITE_ROWS = frozenset({"insert", "update", "delete", "merge", "copy", "call", "execute"})


class Windows:
    def __init__(self, dialect: str, functions: Functions, known: Iterable[Relation]) -> None:
        self._dialect, self._functions = dialect, functions
        self._views = set(map(_place, known))
        self._deferred: set[_Place] = set()

    def __contains__(self, relation: Relation | None) -> bool:
        return relation is not None and _place(relation) in self._views

    def __bool__(self) -> bool:
        return bool(self._views)

    def note_deferred(self, relation: Relation) -> None:
        self._deferred.add(_place(relation))

    def written_by(self, text: str) -> str:
        """The window that `text` may write, if any. Otherwise it is taken to run, and windows follow it."""
        words = _words(text)
        watched = (*self._views, *(self._deferred if " view " in words else ()))
        if not any(_words(name) in words for _, name in watched):
            return ""
        from hodor.sql import read_statements, writes_through

        if not writes_through(self._dialect).views:
            return ""
        for sent in read_statements(text, self._dialect):
            if written := self._written(sent):
                return ".".join(written[0])
            self._follow(sent)
        return ""

    def _written(self, sent: Sent) -> list[_Place]:
        words = _words(sent.text)
        if sent.form == "rows":
            if hit := [view for name in sent.targets for view in self._meant_by(name)]:
                return hit
        if not sent.understood:
            return [] if _MAY_WRITE_ROWS.isdisjoint(words.split()) else _named(self._views, words)
        read = {view for name in (*sent.reads, *sent.targets) for view in self._meant_by(name)}
        given = [view for view in _named(self._views, words) if view not in read]
        functions = self._functions(sent.calls).values() if given and sent.calls else ()
        return given if any(f and f.definition and f.opaque for f in functions) else []

    def _follow(self, sent: Sent) -> None:
        if sent.form not in ("view", "table", "drop", "rename"):
            return
        named, *renamed = sent.targets if sent.form == "rename" else sent.targets[:1]
        was_open = bool(self._meant_by(named))
        for name in sent.targets:
            self._views.difference_update(self._meant_by(name) if len(name) > 1 else [_place(name)])
        if sent.form == "rename" and was_open:
            self._views.update(map(_place, renamed))
        elif sent.form == "view" and self._looks_out(sent):
            self._views.add(_place(named))

    def _looks_out(self, view: Sent) -> bool:
        outside = self._views | self._deferred
        if view.understood:
            return any(_place(name) in outside or self._meant_by(name) for name in view.reads)
        return bool(_named(outside, _words(view.text)))

    def _meant_by(self, name: Name) -> list[_Place]:
        schema, last = _place(name)
        return [v for v in tuple(self._views) if v[1] == last and (v[0] == schema or not v[0] or not schema)]


def _place(name: Name) -> _Place:
    return name[-2].lower() if len(name) > 1 else "", name[-1].lower()


def _words(text: str) -> str:
    """Without quotes and punctuation, so that a name is found inside a string or a block too."""
    return f" {' '.join(_WORD.findall(text.lower()))} "


def _named(places: Iterable[_Place], words: str) -> list[_Place]:
    return [place for place in tuple(places) if _words(" ".join(place)) in words]
