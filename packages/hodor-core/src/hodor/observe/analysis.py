"""SQL analysis by the hash of the text, so that sqlglot is touched only for text never seen before."""

from __future__ import annotations

from importlib.metadata import version

from hodor.api.sql_rules import SqlRules
from hodor.model.hashing import text_digest
from hodor.model.node import Node
from hodor.model.query import ANALYSIS_VERSION, Query, Statement
from hodor.model.trace import EVIDENCE_VERSION, Build


class Analysis:
    def __init__(self, rules: SqlRules) -> None:
        self._rules = rules
        self._queries: dict[str, Query] = {}
        self._scripts: dict[str, tuple[Statement, ...]] = {}
        self.hash_version = (
            f"{EVIDENCE_VERSION}.{ANALYSIS_VERSION} hodor-{version('hodor-core')}"
            f" sqlglot-{version('sqlglot')} {rules.dialect}"
        )

    def recall(self, last: Build | None) -> None:
        if last:
            self._queries.update(last.evidence.other_queries)
            self._scripts.update(last.evidence.scripts)

    def of_node(self, node: Node, last: Build | None) -> Query:
        self.recall(last)
        if last and last.evidence.query and last.record.text_hash == node.text_hash:
            return last.evidence.query
        from hodor.sql import analyse_query

        return analyse_query(node.sql, self._rules)

    def query(self, text: str) -> tuple[str, Query]:
        """The facts of a view, function or expression, with the key under which to store them."""
        key = text_digest(text)
        if key not in self._queries:
            from hodor.sql import analyse_query

            self._queries[key] = analyse_query(text, self._rules)
        return key, self._queries[key]

    def script(self, text: str) -> tuple[str, tuple[Statement, ...]]:
        key = text_digest(text)
        if key not in self._scripts:
            from hodor.sql import analyse_script

            self._scripts[key] = analyse_script(text, self._rules)
        return key, self._scripts[key]
