"""The code of the project's hooks, unrendered."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from hodor.dbt.describe.macros import Macros
from hodor.model.around import RUN_HOOKS
from hodor.model.hashing import digest


class HookCode:
    def __init__(self, config: Any, manifest: Any, macros: Macros) -> None:
        self._config, self._manifest, self._macros = config, manifest, macros

    def of_the_run(self, unique_ids: Iterable[str]) -> str:
        """With the labels of these nodes, if a run hook could pick nodes by them."""
        if not self._run_templates:
            return ""
        nodes = [self._manifest.nodes.get(name) for name in sorted(unique_ids)] if self._walks_nodes else ()
        labels = [
            (
                node.tags,
                node.config.meta,
                [(c.name, c.tags, c.meta) for c in node.columns.values() if c.tags or c.meta],
            )
            for node in filter(None, nodes)
        ]
        return digest(self._run_code, labels)[:16]

    def finishing(self, unique_id: str, children: Iterable[str]) -> str:
        """Packages make keys from a node's tests, and comments from its descriptions."""
        described: list[object] = []
        if self._walks_nodes and (node := self._manifest.nodes.get(unique_id)):
            tests = (self._manifest.nodes[child] for child in sorted(children))
            described += [(t.unique_id, t.config.to_dict()) for t in tests if t.resource_type == "test"]
            described += [node.description, [column.to_dict() for column in node.columns.values()]]
        return digest(self.of_the_run([unique_id]), self._config.target_name, described)[:16]

    def naming(self, column: str) -> list[str]:
        return [name for words, owners in self._words if column.lower() in words for name in owners]

    @cached_property
    def _run_templates(self) -> list[str]:
        return sorted(n.raw_code for n in self._manifest.nodes.values() if n.resource_type == "operation")

    @cached_property
    def _run_code(self) -> str:
        return digest([(text, self._macros.all_behind(text)) for text in self._run_templates])

    @cached_property
    def _walks_nodes(self) -> bool:
        return any(self._macros.may_name(text, {"graph", "results"}) for text in self._run_templates)

    @cached_property
    def _words(self) -> list[tuple[frozenset[str], list[str]]]:
        owners: dict[str, list[str]] = defaultdict(list, {text: [RUN_HOOKS] for text in self._run_templates})
        for unique_id, node in self._manifest.nodes.items():
            for hook in (*getattr(node.config, "pre_hook", ()), *getattr(node.config, "post_hook", ())):
                if node.resource_type != "operation" and not node.is_ephemeral_model:
                    owners[hook.sql].append(unique_id)
        return [(self._macros.own_words_behind(text), names) for text, names in owners.items()]
