"""The report as one HTML page. Its policy lets it load nothing, and run no script but its own."""

from __future__ import annotations

import base64
import hashlib
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from hodor.api.values import Scope
from hodor.cli.entries import Entry, name_of
from hodor.cli.page.chart import chart
from hodor.cli.summary import Summary
from hodor.cli.terminal import counted, printable, share, when
from hodor.model.durations import format_balance, format_duration

_LABELS = {
    "reuse": "reused",
    "could_reuse": "could reuse",
    "clone": "cloned",
    "held": "held back",
    "build": "built",
    "failed": "failed",
    "outside": "source, or not in the run",
}


def render(scope: Scope, summary: Summary, last_run: Sequence[Entry], now_ms: int) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, finalize=_plain)
    environment.filters |= {
        "duration": format_duration,
        "balance": format_balance,
        "when": when,
        "name": name_of,
    }
    environment.globals |= {"share": share, "counted": counted}
    style, script = _asset("page.css"), _asset("layout.js") + _asset("graph.js")
    nodes = _graph(last_run, {one.unique_id for one in summary.stale})
    return environment.from_string(_asset("page.html")).render(
        scope=scope,
        summary=summary,
        totals=summary.totals,
        chart=chart(summary.runs),
        nodes=nodes,
        states=Counter(node["state"] for node in nodes),
        labels=_LABELS,
        now_ms=now_ms,
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; base-uri 'none'",
    )


def _graph(entries: Sequence[Entry], stale: set[str]) -> list[dict[str, object]]:
    by_id = {entry.unique_id: entry for entry in entries}
    ids = sorted({*by_id, *(parent for entry in entries for parent in entry.notes.parents)})
    places = {unique_id: place for place, unique_id in enumerate(ids)}
    nodes = []
    for unique_id in ids:
        node: dict[str, object] = {"id": printable(unique_id), "name": printable(name_of(unique_id))}
        if entry := by_id.get(unique_id):
            record, notes = entry.record, entry.notes
            failed = record.status in ("error", "fail")
            node |= {
                "state": "failed" if failed else "held" if unique_id in stale else entry.outcome,
                "test": entry.kind.is_check,
                "why": printable(": ".join(filter(None, (record.reason, notes.cause)))),
                "time": format_duration(entry.seconds),
                "parents": [places[parent] for parent in notes.parents],
            }
        else:
            node |= {"state": "outside", "parents": []}
        nodes.append(node)
    return nodes


def _plain(value: object) -> object:
    return printable(value) if type(value) is str else value


def _asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
