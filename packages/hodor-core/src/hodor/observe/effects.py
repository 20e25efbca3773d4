"""From the statements around a node's query to their `Effects`: hooks, headers, and what macros send."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from hodor.api.values import Relation, View
from hodor.model.effects import BY_A_HOOK, Effects, Product, Step
from hodor.model.query import Query, Statement
from hodor.observe.context import Context


def effects_of(
    context: Context,
    texts: Iterable[str],
    own: Relation | None = None,
    *,
    sent: bool = False,
    also: Sequence[Statement] = (),
) -> Effects:
    """`sent`: a template sent these as it rendered. What its queries read then shows in what it rendered."""
    scripts = dict(map(context.analysis.script, texts))
    steps = [step_of(context, it) for script in (*scripts.values(), also) for it in script]
    statements = [step.statement for step in steps]
    writes, annotates = _targets(steps, "writes"), _targets(steps, "annotates")
    sets = {it.part for it in statements if it.effect == "session"} - {"harmless"}
    logs = {relation for relation in writes - {own} if _is_log(context, relation, steps)}
    unknown = any(
        (it.effect == "unknown" and not (sent and it.is_query)) or calls_unknown_code(context, it)
        for it in statements
    )
    schemas = {relation.schema.lower() for relation in (own, *writes) if relation}
    schemas.update(part.lower() for it in statements for name in it.targets for part in name[-2:-1])
    once = once_in(steps)
    feeding, reads = _reads(context, steps, own, writes - {own}, logs)
    return Effects(
        unknown=unknown or _may_land_elsewhere(context, steps, own, in_own_session=bool(sets)),
        scripts=scripts,
        steps=tuple(steps),
        feeding=feeding,
        reads=reads,
        writes=writes,
        annotates=annotates,
        sweeps=frozenset((it.key, name[-1].lower()) for it in statements for name in it.schemas),
        defines=frozenset(n[-1].lower() for it in statements if it.effect == "defines" for n in it.targets),
        products={r: it for r in (writes | annotates) - {own} - logs if (it := _product(r, steps, once))},
        logs=tuple(
            step.targets for step in steps if step.statement.effect == "writes" and step.targets & logs
        ),
        makes_unseen=any(it.part == "unseen" and it.subject not in schemas for it in statements),
        session=bool(sets),
        lasts=not sets.isdisjoint(("lasting", "extension")),
        shared_settings=frozenset(
            key for key, script in scripts.items() if any(it.part == "lasting" for it in script)
        ),
        once=once,
    )


def apply_effects(context: Context, effects: Effects) -> None:
    """Forget what the statements, now run, may have changed."""
    if effects.unknown or effects.defines:
        context.catalog.written(None)
    elif effects.writes or effects.annotates:
        context.catalog.written(effects.writes | effects.annotates)


def step_of(context: Context, statement: Statement) -> Step:
    names = (read.name for read in statement.reads if read.kind == "relation")
    return Step(
        statement,
        frozenset(relation for name in statement.targets for relation in context.meanings(name)),
        frozenset(relation for name in names for relation in context.meanings(name)),
    )


def once_in(steps: Iterable[Step]) -> frozenset[Relation | None]:
    """A statement that makes something can run again if one before it clears the way."""
    cleared: set[Relation | str] = set()
    once: set[Relation | None] = set()
    for it, targets, _ in steps:
        if it.again == "resets":
            cleared.update(targets if it.part == "whole" else [it.subject] if it.subject else ())
        elif it.again == "once" and it.subject not in cleared:
            once.update(targets - cleared if targets else [None])
    return frozenset(once)


def _targets(steps: list[Step], effect: str) -> frozenset[Relation]:
    return frozenset(relation for it, targets, _ in steps if it.effect == effect for relation in targets)


def _is_log(context: Context, relation: Relation, steps: list[Step]) -> bool:
    """A row that says that a build happened. After a reuse it would say something false."""
    writing = [it for it, targets, _ in steps if it.effect == "writes" and relation in targets]
    return (
        any(it.again == "appends" for it in writing)
        and all(it.again in ("appends", "same") and not it.reads for it in writing)
        and not any(relation in step.reads for step in steps)
        and not (context.graph.owner(relation) or context.graph.source(relation))
        and context.history.names_read.isdisjoint([str(relation), f"{relation}{BY_A_HOOK}"])
    )


def _product(relation: Relation, steps: list[Step], once: frozenset[Relation | None]) -> Product | None:
    changing = [step for step in steps if relation in step.targets and step.statement.part != "upkeep"]
    if not changing:
        return None
    first = next(step for step in steps if relation in step.targets | step.reads)
    writing = [step.statement for step in changing if step.statement.effect == "writes"]
    starts_anew = first.statement in writing and first.statement.again == "resets"
    repeats = (starts_anew and relation not in first.reads) or all(it.again == "same" for it in writing)
    return Product(bool(writing), len(writing) < len(changing), repeats and relation not in once)


def _reads(
    context: Context, steps: list[Step], own: Relation | None, made: frozenset[Relation], logs: set[Relation]
) -> tuple[tuple[Query, ...], tuple[Query, ...]]:
    """What they read of their own making is left out: it is compared as they leave it."""
    feeding: list[Query] = []
    others: list[Query] = []
    for it, targets, _ in steps:
        reads = tuple(
            r for r in it.reads if r.kind != "relation" or made.isdisjoint(context.meanings(r.name))
        )
        volatile = it.volatile
        if it.effect == "none" and not it.reads:
            # Such a query checks nothing, but a sequence that it moves stays moved.
            volatile = tuple(value for value in volatile if value.kind == "random")
        if (reads or it.functions or volatile) and targets.isdisjoint(logs):
            feeds = it.effect in ("session", "defines") or (it.effect == "writes" and own in targets)
            (feeding if feeds else others).append(Query("", "", reads, it.functions, it.unfamiliar, volatile))
    return tuple(feeding), tuple(others)


def _may_land_elsewhere(
    context: Context, steps: list[Step], own: Relation | None, *, in_own_session: bool
) -> bool:
    """A name may mean another table in that session, and rows written to a view go to its table."""
    if in_own_session and _targets(steps, "writes") - {own}:
        return True
    rows = _targets([step for step in steps if step.statement.part != "whole"], "writes") - {own}
    return bool(rows) and any(isinstance(state, View) for state in context.states(rows).values())


def runs_code(context: Context, statement: Statement) -> bool:
    """It may make anything."""
    is_opaque = statement.effect == "unknown" and not (statement.is_query or statement.drops)
    return is_opaque or calls_unknown_code(context, statement)


def calls_unknown_code(context: Context, statement: Statement) -> bool:
    names = [*statement.functions, *(read.name[0] for read in statement.reads if read.kind == "function")]
    for name, function in context.catalog.functions(names).items():
        if (function is None or function.bare_only) and name in statement.unfamiliar:
            return True
        if function and function.definition and (function.opaque or function.volatile):
            return True
    return False
