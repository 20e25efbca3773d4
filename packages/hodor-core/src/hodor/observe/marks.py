"""Whether old rows would change if a fresh stamp let them past an incremental model's high-water mark."""

from __future__ import annotations

from collections.abc import Sequence

from hodor.api.values import Missing
from hodor.model.node import Node
from hodor.model.query import Query
from hodor.model.trace import Trace
from hodor.observe.context import Context
from hodor.observe.outputs import output_of

Path = Sequence[tuple[Node, Query]]
"""From the stamp's first reader down to the model with the mark."""


def changes_nothing(context: Context, writer: Node, path: Path) -> bool:
    reader, above = path[-1][0], [writer, *(node for node, _ in path)]
    if reader.config.strategy not in ("merge", "delete+insert") or reader.relation is None:
        return False
    if not all(_has_one_input(context, *step, parent) for step, parent in zip(path, above, strict=False)):
        return False
    state = context.state(reader.relation)
    written, read = context.history.last(writer.key), context.history.last(reader.key)
    if written is None or isinstance(state, Missing):
        return True
    if read is None:
        return False
    if written.fresh_as_of_ms > read.started_ms:
        # A stamp that the reader has yet to see is on its way.
        return True
    traces = [context.history.last(node.key) for node, _ in path]
    return (
        written.started_ms >= read.past.outdated_ms
        and output_of(state).version == read.output.version
        and all(
            trace and trace.fresh_as_of_ms <= read.started_ms and _is_as_built(context, *step, trace)
            for step, trace in zip(path, traces, strict=True)
        )
    )


def _has_one_input(context: Context, node: Node, query: Query, parent: Node) -> bool:
    known = {*context.reads_of(query, parent.relation), *context.reads_of(query, node.relation)}
    functions = context.catalog.functions(query.functions)
    statements = (it for text in node.hooks.all for it in context.analysis.script(text)[1])
    return (
        len(known) == len(query.reads)
        and not any(value.computed_on for value in query.volatile)
        and not any(f.definition or f.volatile if f else n in query.unfamiliar for n, f in functions.items())
        and not node.config.expressions
        and all(it.effect == "annotates" or it.part == "harmless" or it.effect == "none" for it in statements)
    )


def _is_as_built(context: Context, node: Node, query: Query, trace: Trace) -> bool:
    if context.config_hash(node) != trace.code.config_hash:
        return False
    if node.kind.branches and trace.past.from_scratch:
        return node.template_hash() == trace.past.template_hash
    built_from = trace.code.query
    return node.text.hash == trace.code.text_hash or bool(
        built_from and (built_from.shape, built_from.reads) == (query.shape, query.reads)
    )
