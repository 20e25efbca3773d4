"""Whatever breaks, dbt ends as it would without hodor, the data is right, and so is the next run."""

import shutil
import signal
from pathlib import Path

import duckdb
import pytest

from tests.support.entry_points import install_plugin
from tests.support.project import DUCKDB_TARGETS, Project

FILES = {
    "models/sources.yml": {"sources": [{"name": "raw", "tables": [{"name": "a"}, {"name": "b"}]}]},
    "models/from_a.sql": "select abs(v) as v from {{ source('raw', 'a') }}",
    "models/from_b.sql": "select v from {{ source('raw', 'b') }}",
    "models/both_.sql": "{{ config(materialized='view') }}"
    " select v from {{ ref('from_a') }} union all select v from {{ ref('from_b') }}",
    "models/total.sql": "select sum(v) as v from {{ ref('both_') }}",
    "tests/is_small.sql": "select * from {{ ref('total') }} where v > 100",
}
ALL = {"from_a", "from_b", "both_", "total", "is_small"}
BEHIND_A = {"from_a", "total", "is_small"}
# Long enough for a healthy call on a busy machine.
IMPATIENT = {"HODOR_TIMEOUT_SECONDS": "5"}


class Shop(Project):
    def __init__(self, root, env=None):
        super().__init__(root, env=env)
        self.store = self.root / ".hodor/state.duckdb"

    def set_a(self, value):
        self.sql(f"update raw.a set v = {value}")

    def total(self, schema="main"):
        return self.sql(f"select v from {schema}.total")[0][0]

    def build_despite(self, warning, flags="", **env):
        """Build new data under --warn-error, with exactly one warning. Returns what was built."""
        self.set_a(2)
        run = self.dbt(f"build --warn-error {flags}", **env)
        assert run.exit_code == 0, run.output
        assert len(run.warnings) == bool(warning), run.output
        assert warning in "".join(run.warnings)
        assert "Traceback" not in run.output
        assert run.results.keys() == ALL
        assert self.total() == 12
        return built(run)

    def recovers(self):
        """With the source back as older records have it, trusting those would leave the wrong total."""
        self.set_a(1)
        run = self.dbt("build --warn-error")
        assert (run.exit_code, run.warnings, self.total()) == (0, [], 11), run.output
        return built(run)


def built(run):
    return {name for name, action in run.actions.items() if action != "reuse"}


@pytest.fixture(scope="module")
def built_once(tmp_path_factory):
    source = (Path(__file__).parent / "support/faulty_plugin.py").read_text()
    shop = Shop(
        tmp_path_factory.mktemp("shop"), install_plugin(tmp_path_factory.mktemp("site"), "faulty", source)
    )
    shop.write(FILES)
    shop.sql("create schema raw; create table raw.a as select 1 as v; create table raw.b as select 10 as v")
    run = shop.dbt()
    assert (run.exit_code, run.warnings, shop.total()) == (0, [], 11), run.output
    return shop


def copy_of(shop, folder):
    return Shop(shutil.copytree(shop.root, folder), shop.env)


@pytest.fixture
def shop(built_once, tmp_path):
    return copy_of(built_once, tmp_path / "shop")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda n: n.name)
def test_a_signal_mid_run(shop, number):
    # dbt waits for this if its cancel falls between two statements.
    shop.write({"models/slow.sql": "select sleep_ms(20000) as v from {{ ref('total') }}"})

    def interrupted(**env):
        running = shop.start("build", **env)
        running.wait_for("START sql table model main.slow")
        running.signal(number)
        return running.finish(120)

    plain = -number if number == signal.SIGKILL else interrupted(HODOR_MODE="off").exit_code
    shop.set_a(2)
    done = interrupted()
    assert done.exit_code == plain != 0, done.output
    assert "dbt-hodor warning" not in done.output
    assert shop.total() == 12
    recorded = shop.state("select count(*) from hodor_state where unique_id = 'model.shop.total'")
    assert recorded == [(1 if number == signal.SIGKILL else 2,)]
    shop.write({"models/slow.sql": None})
    assert {"from_a", "total"} <= shop.recovers() <= BEHIND_A


def test_ctrl_c_cancels_dbts_queries_while_hodor_closes_its_connections(shop):
    shop.write({"models/slow.sql": "select sleep_ms(3000) as v from {{ ref('total') }}"})
    running = shop.start("build", TEST_IMPORT_FIRST="tests.support.slow_closing")
    running.wait_for("START sql table model main.slow")
    running.signal(signal.SIGINT)
    done = running.finish(120)
    assert done.exit_code == 2 and "Exited because of keyboard interrupt" in done.output, done.output


def test_ctrl_c_while_deciding_starts_no_build(shop):
    shop.set_a(2)
    running = shop.start("build", FAULTS="probe.inspect:hang", HODOR_TIMEOUT_SECONDS="3600")
    running.wait_for("START sql table model main.from_a")
    running.signal(signal.SIGINT)
    done = running.finish(120)
    assert (done.exit_code, "dbt-hodor warning" in done.output) == (2, False), done.output
    assert shop.sql("from from_a") == [(1,)]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"not a database" * 999, lambda data: data[: len(data) // 3]],
    ids=["corrupt", "truncated"],
)
def test_a_damaged_store(shop, damage):
    damaged = damage(shop.store.read_bytes())
    shop.store.write_bytes(damaged)
    assert shop.build_despite("If it is damaged, move it away") == ALL
    assert shop.store.read_bytes() == damaged
    shop.store.unlink()
    assert shop.recovers() == ALL


@pytest.mark.parametrize(
    ("read_only", "expected"), [(False, ALL), (True, BEHIND_A)], ids=["writer", "reader"]
)
def test_a_store_that_another_program_holds(shop, read_only, expected):
    with duckdb.connect(shop.store, read_only=read_only):
        assert shop.build_despite("Close the program that has it open", **IMPATIENT) == expected
    assert shop.recovers() == {"from_a", "total"}


def test_an_unwritable_store(shop):
    assert shop.build_despite("Make it writable", HODOR_PATH="dbt_project.yml/state.duckdb") == ALL
    assert shop.recovers() == {"from_a", "total"}


def test_garbage_in_records(shop):
    not_json = ["null", "''", "'{\"notes\": '", "'null'", "'[1]'", "repeat('[', 100000)"]
    model_damage = [
        *(f"{column} = {value}" for column in ("sql_facts", "upstreams") for value in not_json),
        *(f"{column} = null" for column in ("hash_version", "code_hash", "config_hash", "data_version")),
        *(f"{column} = null" for column in ("built_at_ms", "recorded_at_ms", "status", "node_key")),
        "hash_version = 'from another release'",
        "upstreams = '{}'",
        "upstreams = '{\"wh.raw.a\": 7}'",
        """sql_facts = '{"notes": {}, "evidence": {"generation": 1}}'""",
    ]
    test_damage = [f"test_result = {value}" for value in (*not_json, """'{"status": "pass"}'""")]
    damage = {f"m{n}": text for n, text in enumerate(model_damage)}
    shop.write({f"models/{name}.sql": FILES["models/from_a.sql"] for name in damage})
    shop.write({f"tests/t{n}.sql": "select * from {{ ref('total') }}" for n in range(len(test_damage))})
    failing = {f"t{n}": text for n, text in enumerate(test_damage)}
    damage |= failing
    first = shop.dbt()
    shop.state(
        ";".join(f"update hodor_state set {d} where unique_id like '%.{n}'" for n, d in damage.items())
    )

    second = shop.dbt()
    assert {damage.get(name, name) for name in built(second) ^ damage.keys()} == set()
    assert (second.exit_code, second.statuses, second.warnings) == (1, first.statuses, []), second.output
    assert {name for name, status in second.statuses.items() if status == "fail"} == failing.keys()
    assert built(shop.dbt()) == set()


# Each fault, words of its warning, and what then builds.
PLUGIN_FAULTS = [
    ("import:raise", "The plugin faulty failed to load: RuntimeError: import broke", BEHIND_A),
    ("import:hang", "The plugin faulty failed to load: no answer within 5 s", BEHIND_A),
    ("hodor_stores:junk", "The plugin faulty failed in hodor_stores", BEHIND_A),
    ("hodor_settings:exit", "The plugin faulty failed in hodor_settings", BEHIND_A),
    ("hodor_probe:hang", "The plugin faulty failed in hodor_probe: no answer within 5 s", BEHIND_A),
    ("adapter:unknown", "No probe is installed for the duckdb adapter", ALL),
    ("store.open:exit", "The state store cannot be used, so everything builds", ALL),
    ("store.latest:hang", "everything builds: no answer within 5 s", ALL),
    ("store.append:raise store.close:raise", "Could not write to the state store", BEHIND_A),
    ("store.append:hang", "Could not write to the state store", BEHIND_A),
    ("probe.environment:junk", "Could not read the warehouse, so everything builds", ALL),
    ("probe.environment:hang", "so everything builds: no answer within 5 s", ALL),
    ("probe.inspect:raise", "the nodes concerned build: RuntimeError: probe.inspect broke", ALL),
    ("probe.inspect:hang", "the nodes concerned build: no answer within 5 s", ALL),
    ("probe.functions:exit", "probe.functions gave up", ALL),
    ("table:raise", "the nodes concerned build: RuntimeError: table broke", BEHIND_A),
    ("table:hang", "the nodes concerned build: no answer within 5 s", BEHIND_A),
    ("connection:closed", "", BEHIND_A),
]


@pytest.mark.parametrize(("faults", "warning", "expected"), PLUGIN_FAULTS, ids=[f[0] for f in PLUGIN_FAULTS])
def test_a_plugin_that_goes_wrong(shop, faults, warning, expected):
    patience = IMPATIENT if "hang" in faults else {}
    assert shop.build_despite(warning, FAULTS=faults, **patience) == expected
    # A plugin that is left out leaves the same records as a healthy run.
    if "The plugin" not in warning:
        assert {"from_a", "total"} <= shop.recovers()


def test_another_target_builds_when_it_cannot_clone(shop):
    for faults, warning in {
        "store.elsewhere:raise": "Going on without the records of other targets",
        "probe.clone:raise": "Could not clone prod",
    }.items():
        shop.sql("drop schema if exists dev cascade")
        run = shop.dbt("run --warn-error --target dev", FAULTS=faults)
        assert (run.exit_code, set(run.actions.values()), shop.total("dev")) == (0, {"build"}, 11), run.output
        assert [warning in line for line in run.warnings] == [True], run.output


def test_two_runs_at_once_on_one_store(shop, tmp_path):
    """One process at a time can write a DuckDB warehouse, so each has its own, under the same names."""
    other = copy_of(shop, tmp_path / "other")
    other.env["HODOR_PATH"] = str(shop.store)
    shop.set_a(2)
    other.set_a(3)
    for done in [running.finish() for running in [shop.start("build"), other.start("build")]]:
        assert done.exit_code == 0, done.output
        assert "dbt-hodor warning" not in done.output
    assert (shop.total(), other.total()) == (12, 13)
    assert shop.state("select count(distinct invocation_id), count(*) from hodor_state") == [
        (3, 3 * len(ALL))
    ]
    assert {"from_a", "total"} <= shop.recovers() & other.recovers()


@pytest.mark.parametrize("threads", [1, 16])
def test_any_number_of_threads(shop, threads):
    shop.set_targets(
        {"prod": DUCKDB_TARGETS["prod"] | {"threads": threads, "hodor_metadata_threads": threads}}
    )
    sides = {f"side_{n}": "from_a" if n % 2 else "from_b" for n in range(16)}
    shop.write({f"models/{name}.sql": f"from {{{{ ref('{parent}') }}}}" for name, parent in sides.items()})
    union = " union all ".join(f"from {{{{ ref('{name}') }}}}" for name in sides)
    shop.write({"models/wide.sql": f"select sum(v) as v from ({union})"})
    assert built(shop.dbt()) == {*sides, "wide"}
    shop.set_a(2)
    run = shop.dbt()
    assert built(run) == BEHIND_A | {"wide"} | {name for name in sides if sides[name] == "from_a"}
    assert (run.exit_code, run.warnings, shop.sql("from wide")) == (0, [], [(8 * 12,)])
