"""What statements other than a node's own query do: hooks, headers, and queries sent while rendering."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from hodor.api.values import Relation, View
from hodor.model.query import Query, Statement
from hodor.observe.context import Context


@dataclass(slots=True)
class Effects:
    unknown: bool = False
    """They may have changed anything."""
    session: bool = False
    defines: set[str] = field(default_factory=set)
    """The functions that they create."""
    writes: set[Relation] = field(default_factory=set)
    annotates: set[Relation] = field(default_factory=set)
    feeding: list[Query] = field(default_factory=list)
    """What the statements read that write the node's own relation, or set up its session."""
    scripts: dict[str, tuple[Statement, ...]] = field(default_factory=dict)

    def include(self, other: Effects) -> None:
        self.unknown |= other.unknown
        self.defines |= other.defines
        self.writes |= other.writes
        self.annotates |= other.annotates


def effects_of(
    context: Context, texts: Iterable[str], own: Relation | None = None, *, sent: bool = False
) -> Effects:
    """`sent`: a template sent these as it rendered. What its queries read then shows in what it rendered."""
    effects = Effects(scripts=dict(map(context.analysis.script, texts)))
    for statement in (statement for script in effects.scripts.values() for statement in script):
        targets = {relation for name in statement.targets for relation in context.meanings(name)}
        is_unknown = statement.effect == "unknown" and not (sent and statement.is_query)
        if is_unknown or _calls_unknown_code(context, statement):
            effects.unknown = True
        elif statement.effect == "annotates":
            effects.annotates |= targets
        elif statement.effect == "writes":
            effects.writes |= targets
        elif statement.effect == "defines":
            effects.defines.update(name[-1].lower() for name in statement.targets)
        effects.session |= statement.effect == "session"
        if statement.effect in ("session", "defines") or (statement.effect == "writes" and own in targets):
            effects.feeding.append(
                Query(
                    "",
                    reads=statement.reads,
                    functions=statement.functions,
                    unfamiliar=statement.unfamiliar,
                    volatile=statement.volatile,
                )
            )
    others = effects.writes - {own}
    if others and (effects.session or any(isinstance(s, View) for s in context.states(others).values())):
        # The write may land in a table other than the one named.
        effects.unknown = True
    return effects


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
