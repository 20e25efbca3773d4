"""`explain -s`: from what people type to recorded nodes."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase

from hodor.api.values import HodorError
from hodor.cli.entries import Entry, name_of

_TERM = re.compile(r"(?:(\d{0,6})(\+))?(.*?)(?:(\+)(\d{0,6}))?", re.DOTALL)


class UnknownNode(HodorError):
    pass


def select(terms: Sequence[str], known: Mapping[str, Entry]) -> set[str]:
    parents = {unique_id: entry.notes.parents for unique_id, entry in known.items()}
    children: dict[str, list[str]] = defaultdict(list)
    for unique_id, above in parents.items():
        for parent in above:
            children[parent].append(unique_id)
    # Sources have no records, but `source_name.table+` is a fair question.
    names = {unique_id: _names(unique_id, known.get(unique_id)) for unique_id in (*known, *children)}
    chosen: set[str] = set()
    for term in terms:
        match = _TERM.fullmatch(term)
        assert match
        levels_up, up, name, down, levels_down = match.groups()
        found = named = _matching(name, names)
        if up:
            found = found | _reachable(named, parents, levels_up)
        if down:
            found = found | _reachable(named, children, levels_down)
        if not found & known.keys():
            raise UnknownNode(f"{name} has no records of its own. For what reads it, use -s {name}+")
        chosen |= found
    return chosen & known.keys()


def _names(unique_id: str, entry: Entry | None) -> set[str]:
    name = name_of(unique_id)
    names = {unique_id, name, re.sub(r"\.v[^.]+$", "", name)}
    if unique_id.startswith("source."):
        names |= {f"source:{name}", name.partition(".")[2]}
    if entry:
        names.add(entry.record.node_key)
        if relation := entry.notes.relation:
            names |= {".".join(relation[start:]) for start in range(3)}
    return {name.lower() for name in names}


def _matching(typed: str, names: Mapping[str, set[str]]) -> set[str]:
    wanted = re.sub('["`]', "", typed).lower()
    found = {unique_id for unique_id, own in names.items() if wanted in own}
    if not found and "*" in wanted:
        found = {unique_id for unique_id, own in names.items() if any(fnmatchcase(n, wanted) for n in own)}
    if not found:
        near = get_close_matches(wanted, {name_of(unique_id) for unique_id in names}, n=1)
        hint = f"Did you mean {near[0]}?" if near else "Give a unique id, a relation or a name."
        raise UnknownNode(f"No record matches {typed!r}. {hint}")
    return found


def _reachable(start: set[str], edges: Mapping[str, Iterable[str]], levels: str) -> set[str]:
    reached, frontier = set(start), start
    for _ in range(int(levels) if levels else len(edges)):
        frontier = {other for unique_id in frontier for other in edges.get(unique_id, ())} - reached
        if not frontier:
            break
        reached |= frontier
    return reached
