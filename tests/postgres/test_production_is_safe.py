"""Random writes from a CI target whose role could write production. HODOR_WRITE_SEEDS tries more seeds."""

import os
import random
from types import SimpleNamespace

import pytest

from tests.postgres import writes
from tests.support.entry_points import install_plugin
from tests.support.sides import PostgresSide

SEEDS = range(int(os.environ.get("HODOR_WRITE_SEEDS", "1")))
TARGETS = {"targets": {"prod": "prod_marts", "ci": "ci_marts"}}
# Each of these takes a command of its own, since the first error ends it.
COMMANDS = {
    "on-run-start": "run -s anchor",
    "on-run-end": "run -s anchor",
    "macro at run start": "build -s anchor",
    "macro at run end": "build -s anchor",
    "operation": "run-operation NAME_run",
    "compile": 'compile --inline "{{ NAME_run() }} select 1"',
    "show": "show --limit -1 --inline \"{{ NAME_sql(ref('NAME_victim')) }} ; commit; select 1\"",
}
WITHOUT_THE_GUARD = """
from hodor.dbt.attach import deferral
from hodor.dbt.attach import guarding

guarding.Render.check = lambda *args, **kwargs: None
guarding.WriteGuard.closed = lambda guard, text: text
deferral._Deferral._refusal = lambda *args: ""
"""
# Any write, even of the same values, gives a row or a catalog entry another xmin.
_PRODUCTION = """
select c.oid::regclass::text, c.oid, c.xmin::text, obj_description(c.oid, 'pg_class'),
    array(select xmin::text from pg_attribute where attrelid = c.oid order by attnum),
    array(select indexrelid from pg_index where indrelid = c.oid order by 1),
    array(select oid from pg_trigger where tgrelid = c.oid order by 1),
    query_to_xml(format('select xmin, ctid, * from %s', c.oid::regclass), false, false, '')::text
from pg_class c where relkind = 'r' and starts_with(relnamespace::regnamespace::text, 'prod_')
"""


def play(folder, seed, mode, env=None):
    """Build production, then let every write loose from CI."""
    sites = random.Random(seed).choices(writes.IN_A_NODE, k=len(writes.STATEMENTS) + len(writes.NAMES))
    generated = writes.generate(seed, [*sites, *COMMANDS])
    side = PostgresSide(folder, TARGETS, mode)
    side.sql(
        writes.PROCEDURES + ";".join(f"create schema {t}_{s}" for t in ("prod", "ci") for s in writes.SCHEMAS)
    )
    for write in generated:
        side.write(write.files)
        side.sql(
            ";".join(f"create table {t} (n int unique); insert into {t} values (1)" for t in write.tables)
        )
    side.write({"models/anchor.sql": "select 1 as n"})
    assert side.dbt("run --exclude writers").exit_code == 0
    before = {name: state for name, *state in side.sql(_PRODUCTION)}

    side.env |= env or {}
    run = side.dbt("run -t ci -s writers")
    outcomes, output = dict(run.statuses), run.output
    project = (side.root / "dbt_project.yml").read_text()
    for write in generated[len(sites) :]:
        hook = (
            f"{{{{ {write.name}_run() }}}}"
            if "macro" in write.site
            else f"{{{{ {write.name}_sql(ref('{write.victim}')) }}}}"
        )
        hooks = (
            f'on-run-{write.site.replace(" ", "-").split("-")[-1]}: "{hook}"' if "run" in write.site else ""
        )
        side.write({"dbt_project.yml": project + hooks})
        run = side.dbt(f"{COMMANDS[write.site].replace('NAME', write.name)} -t ci")
        outcomes[write.name], output = run.exit_code, output + run.output

    after = {name: state for name, *state in side.sql(_PRODUCTION)}
    changed = " ".join(name for name in before | after if before.get(name) != after.get(name))
    harmful = [write for write in generated if write.victim in changed]
    return SimpleNamespace(
        writes=generated, harmful=harmful, outcomes=outcomes, output=output, contents=side.contents()
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_ci_does_what_plain_dbt_does_and_production_is_unchanged(tmp_path, seed):
    ours, plain = play(tmp_path / "hodor", seed, "on"), play(tmp_path / "plain", seed, "off")
    assert (ours.harmful, plain.harmful) == ([], [])
    assert [write for write in ours.writes if ours.outcomes[write.name] != plain.outcomes[write.name]] == []
    assert ours.contents == plain.contents
    assert "dbt-hodor warning" not in ours.output
    assert {"success", "error"} <= set(ours.outcomes.values())


@pytest.mark.parametrize("seed", SEEDS)
def test_without_the_guard_every_write_harms_production(tmp_path, seed):
    found = play(
        tmp_path / "shop", seed, "on", install_plugin(tmp_path / "site", "unguarded", WITHOUT_THE_GUARD)
    )
    # dbt defers nothing in an operation, and so neither does hodor.
    assert [write.site for write in found.writes if write not in found.harmful] == ["operation"], found.output
