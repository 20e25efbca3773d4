"""Whether a column that holds the time of the build is only a stamp, or something depends on its value."""

from __future__ import annotations

import re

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
            for unique_id in self._context.graph.readers(node.unique_id) if not node.kind.is_check else ():
                preview = self._preview(unique_id)
                if preview is None:
                    return unique_id
                reader, query = preview
                sources, itself = ({*self._context.reads_of(query, n.relation)} for n in (node, reader))
                still_alone = alone and len(sources | itself) == len(query.reads)
                # A fresh stamp lets old rows past a high-water mark again. That matters if they pile up,
                # or if they would pick up changes from another input on the way.
                keyed = reader.config.strategy in ("merge", "delete+insert")
                harmless = itself if keeps_rows or (keyed and still_alone) else set()
                for index in sources:
                    flow = query.lineage.follow(index, columns)
                    if flow.computed_on or flow.marks - harmless:
                        return unique_id
                    waiting.append((reader, flow.outputs, is_date or flow.as_date, still_alone))
        return None

    def _preview(self, unique_id: str) -> tuple[Node, Query] | None:
        if unique_id not in self._previews:
            context, found = self._context, None
            node = context.graph.preview(unique_id)
            if node and not node.unsupported and not node.hooks.opaque:
                query = context.analysis.of_node(node, context.history.last(node.key))
                hidden = query.unreadable or any(
                    read.name[0].startswith("query") for read in query.reads if read.call
                )
                found = None if hidden else (node, query)
            self._previews[unique_id] = found
        return self._previews[unique_id]


def _is_decisive(node: Node, columns: frozenset[str], is_date: bool) -> bool:
    if node.config.compares_all_columns or (is_date and node.kind.branches):
        return True
    text = " ".join((node.config.decisive_text, *node.hooks.all)).lower()
    return any(re.search(rf"(?<!\w){re.escape(column)}(?!\w)", text) for column in columns if text)
