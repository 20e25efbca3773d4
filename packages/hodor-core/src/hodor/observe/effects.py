"""What statements other than a node's own query do: hooks, headers, and queries sent while rendering."""

from __future__ import annotations

from collections.abc import Iterable

from hodor.api.values import Relation, View
from hodor.model.observation import Effects
from hodor.model.query import Query, Statement
from hodor.observe.context import Context


def effects_of(
    context: Context, texts: Iterable[str], own: Relation | None = None, *, sent: bool = False
) -> Effects:
    """`sent`: a template sent these as it rendered. What its queries read then shows in what it rendered."""
    scripts = dict(map(context.analysis.script, texts))
    unknown = session = False
    writes, annotates, defines, feeding = set(), set(), set[str](), []
    for it in (statement for script in scripts.values() for statement in script):
        targets = {relation for name in it.targets for relation in context.meanings(name)}
        if (it.effect == "unknown" and not (sent and it.is_query)) or _calls_unknown_code(context, it):
            unknown = True
        elif it.effect == "annotates":
            annotates |= targets
        elif it.effect == "writes":
            writes |= targets
        elif it.effect == "defines":
            defines.update(name[-1].lower() for name in it.targets)
        session |= it.effect == "session"
        if it.effect in ("session", "defines") or (it.effect == "writes" and own in targets):
            feeding.append(Query("", "", it.reads, it.functions, it.unfamiliar, it.volatile))
    others = writes - {own}
    if others and (session or any(isinstance(state, View) for state in context.states(others).values())):
        # The write may land in a table other than the one named.
        unknown = True
    changed = frozenset(defines), frozenset(writes), frozenset(annotates)
    return Effects(unknown, session, *changed, tuple(feeding), scripts)


def apply_effects(context: Context, effects: Effects) -> None:
    """Forget what the statements, now run, may have changed."""
    if effects.unknown or effects.defines:
        context.catalog.written(None)
    elif effects.writes or effects.annotates:
        context.catalog.written(effects.writes | effects.annotates)


def _calls_unknown_code(context: Context, statement: Statement) -> bool:
    names = [*statement.functions, *(read.name[0] for read in statement.reads if read.kind == "function")]
    for name, function in context.catalog.functions(names).items():
        if (function is None or function.bare_only) and name in statement.unfamiliar:
            return True
        if function and function.definition and (function.opaque or function.volatile):
            return True
    return False
