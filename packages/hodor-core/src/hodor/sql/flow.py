"""Where the values in a query's columns come from, and a ledger of what is done with them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from hodor.model.lineage import Lineage, ReadUse
from hodor.model.query import Volatile
from hodor.sql.tokens import Unreadable
from hodor.sql.volatility import Spelling, Stage

MAX_STEPS = 2_000_000
"""Of following columns. A query can name far more pairs of a column and an input than it has tokens."""


class Input(NamedTuple):
    """A column of a read, at most cast."""

    read: int
    column: str
    as_date: bool = False


class Peak(NamedTuple):
    """The maximum of a column over a whole read: a high-water mark, if it is only compared with."""

    read: int
    column: str


class Tick(NamedTuple):
    """A volatile value, and what has become of it so far."""

    place: int
    stage: Stage
    daily: bool
    zone: str = ""
    as_date: bool = False
    derived: bool = False
    """More than cast. It is followed further only to see whether it ends up as a day."""


Origins = frozenset[Input | Peak | Tick]
NOTHING: Origins = frozenset()


class Column(NamedTuple):
    name: str | None
    """None if the warehouse makes one up."""
    origins: Origins = NOTHING


class Rest(NamedTuple):
    """The columns, of unknown names and number, that `*` takes from a read."""

    read: int | None
    without: frozenset[str] = frozenset()


class Guard(NamedTuple):
    """In every row, each of `columns` lies above the high-water mark."""

    peak: Peak
    strict: bool
    columns: frozenset[str]


@dataclass
class Rows:
    """The result of a query, or a thing in a FROM clause."""

    items: list[Column | Rest]
    ordered: bool = True
    """The items are in their true order, none is missing, and each `Column` is just one."""
    guard: Guard | None = None
    _by_name: dict[str | None, Origins] | None = None
    _rests: list[Rest] = field(default_factory=list)

    def names(self) -> dict[str | None, Origins]:
        if self._by_name is None:
            named: dict[str | None, Origins] = {}
            self._by_name = named
            for item in self.items:
                if isinstance(item, Rest):
                    self._rests.append(item)
                else:
                    known = named.get(item.name)
                    named[item.name] = known | item.origins if known else item.origins
        return self._by_name

    def find(self, name: str) -> Origins:
        origins = self.names().get(name, NOTHING)
        if not self._rests:
            return origins
        return origins.union(
            [Input(read, name) for read, without in self._rests if read is not None and name not in without]
        )

    def leading(self) -> list[Column]:
        """The columns whose place, counted from the first, is known."""
        return self._known(self.items)

    def trailing(self) -> list[Column]:
        """The columns whose place, counted from the last, is known; the last first."""
        return self._known(reversed(self.items))

    def _known(self, items: Iterable[Column | Rest]) -> list[Column]:
        columns = []
        for item in items if self.ordered else ():
            if isinstance(item, Rest):
                break
            columns.append(item)
        return columns


def unknown_rows() -> Rows:
    """Rows whose values are all accounted for already."""
    return Rows([Rest(None)])


@dataclass
class _Place:
    name: str
    spelling: Spelling
    computed: bool
    ends: set[Tick] = field(default_factory=set)
    columns: set[str] = field(default_factory=set)
    as_date: bool = False


class Ledger:
    """Collects the uses of one query's inputs and volatile values."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self.skipped: set[str] = set()
        """Words that the walk did not meet, and that may be columns of any read."""
        self.stars: set[int] = set()
        self.lost = False
        """Something could not be followed, so everything counts as computed on."""
        self.unmarkable: set[int] = set()
        """Reads that are used for more than one sound high-water mark."""
        self._whole: set[int] = set()
        self._computed: defaultdict[int, set[str]] = defaultdict(set)
        self._marks: defaultdict[int, set[tuple[str, int]]] = defaultdict(set)
        self._outputs: defaultdict[int, set[tuple[Input, str]]] = defaultdict(set)
        self._passed: dict[int, frozenset[str]] = {}
        self._places: list[_Place] = []
        self._steps = 0

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise Unreadable("it has too many columns and inputs to follow")

    def volatile(self, name: str, spelling: Spelling) -> Origins:
        zone = "UTC" if spelling.stage == "text" else ""
        tick = Tick(
            len(self._places), spelling.stage, spelling.daily, zone, spelling.daily, spelling.computed
        )
        self._places.append(_Place(name, spelling, spelling.computed))
        return frozenset({tick})

    def derive(self, tick: Tick) -> Tick:
        self._places[tick.place].computed = True
        return tick._replace(derived=True)

    def compute(self, origins: Iterable[Input | Peak | Tick]) -> None:
        for origin in origins:
            if isinstance(origin, Tick):
                self._places[origin.place].ends.add(self.derive(origin))
            else:
                self._computed[origin.read].add(origin.column)
                self.unmarkable.add(origin.read)

    def compute_items(self, items: list[Column | Rest]) -> None:
        self.spend(len(items))
        for item in items:
            if isinstance(item, Column):
                self.spend(len(item.origins))
                self.compute(item.origins)
            elif item.read is not None:
                self._whole.add(item.read)
                self.stars.add(item.read)

    def drop_guard(self, rows: Rows) -> None:
        """The rows are used in such a way that fewer of them could give new results."""
        if rows.guard:
            self.unmarkable.add(rows.guard.peak.read)

    def consume(self, rows: Rows) -> None:
        self.compute_items(rows.items)
        self.drop_guard(rows)

    def mark(self, compared: Origins, peak: Peak) -> None:
        self._marks[peak.read].add((peak.column, peak.read))
        for origin in compared:
            if isinstance(origin, Input):
                self._marks[origin.read].add((origin.column, peak.read))
            else:
                self.compute([origin])

    def output(self, rows: Rows) -> None:
        for item in rows.items:
            if isinstance(item, Rest):
                if item.read is not None:
                    self.stars.add(item.read)
                    self._passed[item.read] = self._passed.get(item.read, item.without) & item.without
                continue
            for origin in item.origins:
                if item.name is None or isinstance(origin, Peak):
                    self.compute([origin])
                elif isinstance(origin, Input):
                    self._outputs[origin.read].add((origin, item.name))
                else:
                    place = self._places[origin.place]
                    place.ends.add(origin)
                    if not origin.derived:
                        place.columns.add(item.name)
                        place.as_date |= origin.as_date

    def volatiles(self) -> tuple[Volatile, ...]:
        return tuple(dict.fromkeys(self._volatile(place) for place in self._places))

    def _volatile(self, place: _Place) -> Volatile:
        zones = {tick.zone for tick in place.ends}
        seen_as_day = len(zones) == 1 and all(tick.daily for tick in place.ends) and not self.lost
        return Volatile(
            name=place.name,
            kind=place.spelling.kind,
            daily=place.spelling.daily or seen_as_day,
            zone=zones.pop() if seen_as_day else "",
            computed_on=place.computed or self.lost,
            columns=tuple(sorted(place.columns)),
            as_date=place.as_date,
            literal=place.spelling.literal,
        )

    def lineage(self, order: dict[int, int]) -> Lineage:
        """`order` gives each read the index that it has in the facts."""
        names = tuple(sorted(self.names | self.skipped))
        number = {name: index for index, name in enumerate(names)}
        return Lineage(names, tuple(self._use(read, number, order) for read in order))

    def _use(self, read: int, number: dict[str, int], order: dict[int, int]) -> ReadUse:
        def numbered(names: Iterable[str]) -> tuple[int, ...]:
            return tuple(sorted({number[name] for name in names}))

        whole = self.lost or read in self._whole
        outputs = self._outputs[read]
        pairs = {(number[origin.column], number[name]) for origin, name in outputs}
        return ReadUse(
            whole=whole,
            computed=() if whole else numbered(self._computed[read] | self.skipped),
            kept=tuple(sorted(column for column, output in pairs if column == output)),
            renamed=tuple(sorted(pair for pair in pairs if pair[0] != pair[1])),
            dated=numbered(origin.column for origin, _ in outputs if origin.as_date),
            star_except=numbered(self._passed[read]) if read in self._passed else None,
            marks=tuple(sorted((number[name], order[marked]) for name, marked in self._marks[read])),
        )
