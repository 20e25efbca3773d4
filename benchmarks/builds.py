"""Whole `dbt build` commands on DuckDB, each in a new process."""

from __future__ import annotations

import shutil
import time
from dataclasses import replace
from functools import cache, partial
from statistics import median

from benchmarks import projects
from benchmarks.environments import environment
from benchmarks.measuring import Dbt, Options, Seconds, in_turn, summary, verdict

_MODELS = 300
_ROWS = 20_000
_ON = {"HODOR_MODE": "on", "HODOR_STORE": "duckdb"}


def first_build(options: Options) -> None:
    """A first build, against plain dbt; and the analysis of a model, against the peer's extra cost."""
    models = options.scaled(_MODELS)
    nodes = models * (1 + projects.TESTS_PER_MODEL)
    hodor, peer = _contestant(options, peer=False), _contestant(options, peer=True)

    def from_nothing(dbt: Dbt, expect: str) -> Seconds:
        projects.reset_duckdb(dbt.project, models, _ROWS)
        shutil.rmtree(dbt.temporary)
        return dbt.run("build", expect)

    medians = in_turn(
        {
            "plain dbt": partial(from_nothing, replace(hodor, env={"HODOR_MODE": "off"}), f"PASS={nodes} "),
            "hodor": partial(from_nothing, hodor, summary(built=nodes)),
            "peer": partial(from_nothing, peer, summary(built=nodes)),
        },
        options.long_repeats,
    )
    plain, ours, theirs = medians.values()
    print(f"  peer against plain dbt: CPU {theirs.cpu / plain.cpu:.2f}, wall {theirs.wall / plain.wall:.2f}")
    verdict("First build against plain dbt, CPU", ours.cpu / plain.cpu, 1.1)
    verdict("First build against plain dbt, wall", ours.wall / plain.wall, 1.1)

    analysis = median(_analysing(hodor) for _ in range(options.repeats)) / models
    extra = (theirs.cpu - plain.cpu) / models
    print(f"  a model and its tests: analysis {analysis * 1e3:.1f} ms, peer's extra {extra * 1e3:.1f} ms")
    verdict("Analysis against the peer's extra cost", analysis / extra if extra > 0 else float("inf"), 0.333)


def nothing_changed(options: Options) -> None:
    """A build with nothing to do, against the peer."""
    everything = summary(reused=options.scaled(_MODELS) * (1 + projects.TESTS_PER_MODEL))
    hodor, peer = _contestant(options, peer=False), _contestant(options, peer=True)
    untuned = replace(hodor, env=_ON | {"HODOR_TUNE_DBT": "false"})
    for dbt in (hodor, peer):
        dbt.run("build")
    medians = in_turn(
        {
            "dbt parse": partial(hodor.run, "parse"),
            "hodor": partial(hodor.run, "build", everything),
            "hodor, hodor_tune_dbt off": partial(untuned.run, "build", everything),
            "peer": partial(peer.run, "build", everything),
        },
        options.repeats,
    )
    verdict("Nothing changed against the peer, CPU", medians["hodor"].cpu / medians["peer"].cpu, 0.5)
    verdict("Nothing changed against the peer, wall", medians["hodor"].wall / medians["peer"].wall, 0.5)


@cache
def _contestant(options: Options, *, peer: bool) -> Dbt:
    """With a project of its own, already parsed."""
    project = options.folder / f"duckdb-{'peer' if peer else 'hodor'}"
    projects.write_duckdb_project(project, options.scaled(_MODELS), _ROWS)
    dbt = Dbt(environment(options.folder, "duckdb", peer=peer), project, _ON)
    dbt.run("parse")
    return dbt


def _analysing(dbt: Dbt) -> float:
    """CPU seconds to analyse every model and test that dbt compiled."""
    from hodor.sql import analyse_query
    from hodor_duckdb.sql_rules import SQL_RULES

    texts = [path.read_text() for path in (dbt.project / "target/compiled").rglob("*.sql")]
    started = time.process_time()
    unreadable = [query.unreadable for text in texts if (query := analyse_query(text, SQL_RULES)).unreadable]
    if unreadable or not texts:
        raise SystemExit(f"The compiled SQL in {dbt.project} was not analysed: {unreadable[:1]}")
    return time.process_time() - started
