"""Whether a column that holds the time of the build is only a stamp, or something depends on its value."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hodor.model.node import Node
from hodor.model.query import Query
from hodor.observe.context import Context


class Stamps:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._previews: dict[str, tuple[Node, Query] | None] = {}

    def user(self, writer: Node, columns: frozenset[str], *, is_date: bool, keeps_rows: bool) -> str | None:
        """The first node, from the writer on down, that depends on the columns' values.

        `keeps_rows`: a build of the writer stamps only rows that are new.
        """
        waiting = [(writer, columns, is_date, True)]
        seen = set()
        while waiting:
            node, columns, is_date, alone = waiting.pop()
            if not columns or (node.unique_id, columns, is_date, alone) in seen:
                continue
            seen.add((node.unique_id, columns, is_date, alone))
            if _is_decisive(node, columns, is_date):
                return node.unique_id
            for unique_id in self._context.graph.readers(node.unique_id) if node.kind != "test" else ():
                preview = self._preview(unique_id)
                if preview is None:
                    return unique_id
                reader, facts = preview
                sources, itself = set(self._reads_of(facts, node)), set(self._reads_of(facts, reader))
                still_alone = alone and len(sources | itself) == len(facts.reads)
                # A fresh stamp lets old rows past a high-water mark again. That matters if they pile up,
                # or if they would pick up changes from another input on the way.
                keyed = reader.strategy in ("merge", "delete+insert")
                harmless = itself if keeps_rows or (keyed and still_alone) else set()
                for index in sources:
                    flow = facts.lineage.follow(index, columns)
                    if flow.computed_on or flow.marks - harmless:
                        return unique_id
                    waiting.append((reader, flow.outputs, is_date or flow.as_date, still_alone))
        return None

    def _preview(self, unique_id: str) -> tuple[Node, Query] | None:
        if unique_id not in self._previews:
            context, found = self._context, None
            node = context.graph.preview(unique_id)
            if node and not node.unsupported and not node.opaque_hook:
                facts = context.analysis.of_node(node, context.history.last(node.key))
                hidden = facts.unreadable or any(
                    read.name[0].startswith("query") for read in facts.reads if read.call
                )
                found = None if hidden else (node, facts)
            self._previews[unique_id] = found
        return self._previews[unique_id]

    def _reads_of(self, facts: Query, node: Node) -> Iterator[int]:
        for index, read in enumerate(facts.reads):
            if read.kind == "relation" and node.relation in self._context.meanings(read.name):
                yield index


def _is_decisive(node: Node, columns: frozenset[str], is_date: bool) -> bool:
    if node.compares_all_columns or (is_date and node.kind == "incremental"):
        return True
    text = node.decisive_text.lower()
    return any(re.search(rf"(?<!\w){re.escape(column)}(?!\w)", text) for column in columns if text)
