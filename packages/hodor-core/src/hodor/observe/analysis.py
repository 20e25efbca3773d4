"""SQL analysis by the hash of the text, so that sqlglot is touched only for text never seen before."""

from __future__ import annotations

from importlib.metadata import version

from hodor.api.sql_rules import SqlRules
from hodor.model.hashing import text_digest
from hodor.model.names import rules_hash
from hodor.model.node import Node
from hodor.model.query import ANALYSIS_VERSION, Query, Statement
from hodor.model.trace import Trace


class Analysis:
    def __init__(self, rules: SqlRules) -> None:
        self._rules = rules
        self._queries: dict[str, Query] = {}
        self._scripts: dict[str, tuple[Statement, ...]] = {}
        self.analyser = (
            f"{ANALYSIS_VERSION} hodor-{version('hodor-core')} sqlglot-{version('sqlglot')}"
            f" {rules.dialect}-{rules_hash(rules)}"
        )
        """All that could make the same text give another result."""

    def recall(self, last: Trace | None) -> None:
        if last and last.is_current:
            self._queries.update(last.analyses.queries)
            self._scripts.update(last.analyses.scripts)

    def of_node(self, node: Node, last: Trace | None) -> Query:
        if last and last.is_current and last.code.query and last.code.text_hash == node.text.hash:
            return last.code.query
        from hodor.sql import analyse_query

        return analyse_query(node.text.sql, self._rules)

    def query(self, text: str) -> tuple[str, Query]:
        """That of a view, function or expression, with the key under which to store it."""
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
