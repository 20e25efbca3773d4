"""The state of one walk over a syntax tree, and the resolution of column names."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from sqlglot import exp

from hodor.model.query import Name, Read
from hodor.sql import volatility
from hodor.sql.flow import NOTHING, Ledger, Origins
from hodor.sql.scope import Scope, Source, Span, Symbol
from hodor.sql.tokens import Sql, Unreadable
from hodor.sql.words import words

_NUMBERED_DUPLICATE = re.compile(r"(.+)[_:]\d+")


def start_of(node: exp.Expr) -> int | None:
    """Where in the text a name or literal starts, if sqlglot kept that."""
    start: int | None = node.meta.get("start")
    return start


def has_only(node: exp.Expr, keys: frozenset[str]) -> bool:
    return all(key in keys for key, value in node.args.items() if value)


def dotted_path(node: exp.Expr) -> list[exp.Expr] | None:
    """The parts of `a.b.c` or `a.b.*`. Inside lambdas and before methods, sqlglot makes no `Column`."""
    tail: list[exp.Expr] = []
    while type(node) is exp.Dot:
        tail.append(node.expression)
        node = node.this
    if type(node) is exp.Column:
        args = node.args
        parts = [part for key in ("catalog", "db", "table", "this") if (part := args.get(key)) is not None]
    else:
        parts = [node]
    parts.extend(reversed(tail))
    named = parts[:-1] if type(parts[-1]) is exp.Star else parts
    return parts if all(type(part) is exp.Identifier for part in named) else None


class Walk:
    def __init__(self, sql: Sql) -> None:
        self.sql = sql
        self.grammar, self.rules = sql.grammar, sql.rules
        self.ledger = Ledger()
        self.token_at = {token.start: index for index, token in enumerate(sql.tokens)}
        self.reads: dict[Read, int] = {}
        self.read_at: dict[int, int] = {}
        """Where in the text each read first appears."""
        self.peaks: Counter[int] = Counter()
        """How many of the references to each read only take a maximum."""
        self.spellings: dict[int, Name] = {}
        self.relations: list[tuple[Span, int, Source]] = []
        """Each place where a relation is named, with its index among the reads."""
        self.symbols: list[Symbol] = []
        self.loose_names: set[str] = set()
        """Names that stand alone or qualify nothing known. An alias that is one of them may be meant."""
        self.names_at: set[int | None] = set()
        """Where the tokens that are names, rather than keywords, start."""
        self.unplaced_names: set[str] = set()
        self.calls: dict[int, tuple[str, bool]] = {}
        """By position, each function's name and whether something qualifies it."""
        self.table_calls: set[int] = set()
        self.markers_at: set[int | None] = set()
        self.types: dict[str, None] = {}
        """The names of types that a user may have defined."""
        self.timed_files: set[int] = set()
        """The reads that have a file's time among their columns."""
        self.cte_symbols: list[Symbol] = []
        self.derives_names = False
        """Some column is named after the text of its expression."""
        self.keeps_aliases = not self.grammar.knows_scopes or "/*+" in sql.text
        self.keeps_case = False
        self.keeps_everything = False
        self._names_are_exact = self.grammar.knows_scopes

    def add_read(self, read: Read, start: int) -> int:
        index = self.reads.setdefault(read, len(self.reads))
        self.read_at[index] = min(start, self.read_at.get(index, start))
        return index

    def read_order(self) -> dict[int, int]:
        """Each read's place in the text's order, by its index in the walk's, which takes FROM first."""
        in_text = sorted(self.read_at, key=self.read_at.__getitem__)
        return {read: place for place, read in enumerate(in_text)}

    def ordered_reads(self) -> tuple[Read, ...]:
        return tuple(sorted(self.reads, key=lambda read: self.read_at[self.reads[read]]))

    def note(self, identifier: exp.Expr) -> str:
        """Record that a token is a name, and give that as the warehouse compares it."""
        start, name = start_of(identifier), identifier.name
        if start is None:
            self.unplaced_names.add(name.lower())
        self.names_at.add(start)
        return self.grammar.fold(name, bool(identifier.args.get("quoted")))

    def note_type(self, name: exp.Expr | str | None) -> None:
        """Record the use of a type whose definition the catalog has to give."""
        if self.rules.functions.user_types is None or not name:
            return
        bare = name.rpartition(".")[2] if isinstance(name, str) else name.name
        if bare:
            self.types[bare.lower()] = None

    def column_name(self, folded: str) -> str:
        name = folded.lower()
        if name != folded:
            self._names_are_exact = False
        self.ledger.names.add(name)
        return name

    def source_name(self, folded: str) -> str:
        return folded if self.grammar.knows_scopes else folded.lower()

    def span(self, parts: Sequence[exp.Expr]) -> Span:
        first, last = start_of(parts[0]), start_of(parts[-1])
        if first is None or last is None or first not in self.token_at or last not in self.token_at:
            raise Unreadable("sqlglot lost the place of a name")
        return first, last

    def symbol(self, name: str) -> Symbol:
        self.symbols.append(symbol := Symbol(self.source_name(name)))
        return symbol

    def qualifier(self, parts: Sequence[exp.Expr], path: Name, scope: Scope) -> list[tuple[Source, int]]:
        """The sources that the start of a path may name. `path` holds all of `parts` but the last."""
        path = path if self.grammar.knows_scopes else tuple(part.lower() for part in path)
        found = scope.qualified(path)
        for source, length in found:
            if source.symbol is not None:
                source.symbol.spans.append(self.span(parts[:length]))
                source.symbol.pinned |= len(found) > 1
        if not found:
            self.loose_names.update(path)
        return found

    def column(self, parts: list[exp.Expr], scope: Scope) -> Origins:
        path = tuple([self.note(part) for part in parts])
        if len(path) == 1:
            return self._bare_column(parts[0], path[0], scope)
        origins = NOTHING
        found = self.qualifier(parts, path[:-1], scope)
        for source, length in found:
            name = self.column_name(path[length])
            self._system_column(name)
            value = self.find(name, [source])
            if length == len(path) - 1:
                origins |= value
            else:
                self.ledger.compute(value)
        if not found or any(source.symbol and source.symbol.pinned for source, _ in found):
            # A struct's field, or a form of name that is not understood: any part may be the column.
            for part in path[:1] if found else path:
                self.ledger.compute(self.unqualified(part, scope, whole_rows=not found))
        return origins

    def _bare_column(self, identifier: exp.Expr, folded: str, scope: Scope) -> Origins:
        self.loose_names.add(self.source_name(folded))
        origins = self.unqualified(folded, scope)
        name = folded.lower()
        # A name that is given to a subquery without an alias, here standing for its whole row.
        self.ledger.lost |= name.startswith("unnamed_subquery")
        # A lenient warehouse falls back on these functions even for a quoted name.
        if name in volatility.WITHOUT_BRACKETS and name in self.grammar.volatile.by_name:
            is_column = self.rules.queries.scopes == "standard" and identifier.args.get("quoted")
            if not is_column:
                origins |= self.ledger.volatile(name, self.grammar.volatile.by_name[name])
        return origins

    def unqualified(self, folded: str, scope: Scope, whole_rows: bool = True) -> Origins:
        name = self.column_name(folded)
        self._system_column(name)
        origins = scope.aliases.get(name, NOTHING)
        if self._names_are_exact and scope.unambiguous:
            # Were it in another source too, the name would be ambiguous.
            sure = [source for source in scope.sources if name in source.rows.names()]
            if sure:
                return origins | self.find(name, sure)
        for visible in scope.outwards():
            origins |= self.find(name, visible.sources) | visible.aliases.get(name, NOTHING)
            for source in visible.sources if whole_rows else ():
                if source.symbol and source.symbol.name.lower() == name:
                    self.ledger.compute_items(source.rows.items)
        return origins

    def _system_column(self, name: str) -> None:
        if name in words(self.rules.volatility.system_columns):
            self.ledger.volatile(name, volatility.RANDOM)

    def find(self, name: str, sources: list[Source]) -> Origins:
        origins = NOTHING.union(*[source.rows.find(name) for source in sources])
        self.ledger.spend(len(sources) + len(origins))
        if name in words(self.rules.volatility.row_ids) and any(s.read is not None for s in sources):
            self.ledger.volatile(name, volatility.RANDOM)
        if name[-1:].isdigit() and self.rules.queries.numbers_duplicates:
            duplicate = _NUMBERED_DUPLICATE.fullmatch(name)
            if duplicate:
                origins |= self.find(self.column_name(duplicate[1]), sources)
        return origins
