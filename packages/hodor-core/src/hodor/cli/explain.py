"""`dbt-hodor explain`"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import click

from hodor.api.values import Invocation
from hodor.cli.archive import Archive, Wanted
from hodor.cli.causes import root_causes
from hodor.cli.explanation import Explanation
from hodor.cli.project import common_options, reading
from hodor.cli.selection import UnknownNode, select
from hodor.cli.summary import OUTCOMES
from hodor.cli.terminal import counted, progress, show, show_json, table, when
from hodor.model.causes import Reason


@click.command()
@click.argument("names", nargs=-1, metavar="[NODE]...")
@click.option(
    "-s",
    "--select",
    "selected",
    multiple=True,
    metavar="NODE",
    help="A unique id, relation or name; +name adds its ancestors, name+ its descendants. Repeats.",
)
@click.option("--invocation", metavar="ID", help="A run's id, or its start. Default: the latest run.")
@click.option(
    "--runs",
    type=click.IntRange(min=1),
    is_flag=False,
    flag_value=10,
    metavar="[N]",
    help="List the last N runs (10) instead.",
)
@common_options
def explain(
    project: list[str],
    names: tuple[str, ...],
    selected: tuple[str, ...],
    invocation: str | None,
    runs: int | None,
    as_json: bool,
) -> None:
    """Say why each node of a run was reused or built."""
    terms = " ".join((*selected, *names)).split()
    if (selected or names) and not terms:
        raise click.UsageError("The selection is empty.")
    if runs and (terms or invocation):
        raise click.UsageError("--runs lists whole runs, so it takes neither a selection nor --invocation.")
    with reading(project) as archive:
        if runs:
            _list_runs(archive, runs, as_json)
            return
        run = archive.run(invocation)
        explanations = _explanations(archive, run, terms)
    if as_json:
        about = {"invocation_id": run.invocation_id, "recorded_at_ms": run.last_ms}
        show_json(archive.scope._asdict() | about | {"nodes": [one.as_json() for one in explanations]})
        return
    title = f"{'/'.join(archive.scope)}, invocation {run.invocation_id} ({when(run.last_ms)})"
    show([f"dbt-hodor explain: {title}, {counted(len(explanations), 'node')}"])
    show(line for one in explanations for line in one.lines(run.invocation_id))


def _explanations(archive: Archive, run: Invocation, terms: Sequence[str]) -> list[Explanation]:
    in_run = {entry.unique_id: entry for entry in archive.entries(run)}
    known = archive.newest_builds | in_run
    entries = list(in_run.values())
    if terms:
        try:
            chosen = select(terms, known)
        except UnknownNode:
            # A node that has only ever failed is not among the builds.
            known = {entry.unique_id: entry for entry in archive.recent()} | known
            chosen = select(terms, known)
        missing = [Wanted(name, run.last_ms, builds_only=False) for name in chosen - set(in_run)]
        earlier = sorted(archive.find(missing).values(), key=lambda entry: entry.at_ms)
        entries = earlier + [entry for entry in entries if entry.unique_id in chosen]
        if not entries:
            raise UnknownNode(f"{' '.join(terms)} has no record in or before invocation {run.invocation_id}.")
    before = {entry: Wanted.before(entry) for entry in entries if entry.record.reason != Reason.NO_HISTORY}
    builds = archive.find(set(before.values()))
    roots = root_causes(archive, known, entries)
    return [
        Explanation(entry, builds.get(before[entry]) if entry in before else None, roots.get(entry, []))
        for entry in entries
    ]


def _list_runs(archive: Archive, limit: int, as_json: bool) -> None:
    archive.require_runs()
    runs, rows = archive.runs[:limit], []
    with progress("Reading runs") as update:
        for done, run in enumerate(runs):
            update(done, len(runs))
            counts, mode = Counter[str](), ""
            for entry in archive.entries(run):
                counts[entry.outcome] += 1
                mode = entry.record.mode
            about = {"invocation_id": run.invocation_id, "recorded_at_ms": run.last_ms, "mode": mode}
            rows.append(about | {key: counts[key] for key in OUTCOMES})
    if as_json:
        show_json(archive.scope._asdict() | {"runs": rows})
        return
    heads = ["invocation", "ended", "mode", "reused", "could reuse", "cloned", "needed a build"]
    cells = [
        [run.invocation_id, when(run.last_ms), *map(str, list(row.values())[2:])]
        for run, row in zip(runs, rows, strict=True)
    ]
    title = f"{'/'.join(archive.scope)}, the last {len(runs)} of {counted(len(archive.runs), 'run')}"
    show([f"dbt-hodor explain: {title}", *table([heads, *cells])])
