"""Locks, limits on connections and `kill -9` leave no wait, no failure and no running statement behind."""

import signal
import threading
import time
from contextlib import closing

import pytest

from tests.support.postgres import SLOW_ROWS, new_database, wait_until
from tests.support.project import Project

# A lock here is never released, and waiting for one would last until this timeout.
PATIENT = {"HODOR_TIMEOUT_SECONDS": "3600", "TEST_IMPORT_FIRST": "tests.support.as_if_small"}
GENEROUS_SECONDS = 90


def sources(*tables):
    return {"models/sources.yml": {"sources": [{"name": "public", "tables": list(tables)}]}}


def limited(tmp_path, limit, of="role", config=None, **profile):
    """A project whose role is no superuser, for whom no limit holds."""
    database = new_database()
    role = database.new_role()
    database.sql(
        f"alter database {database.name} owner to {role.user};"
        f" alter {of} {role.user if of == 'role' else database.name} connection limit {limit}"
    )
    target = role.target(hodor_schema="ops", retries=0, **profile)
    return database, Project(tmp_path, {"prod": target, "ci": target | {"schema": "ci"}}, config, PATIENT)


@pytest.mark.parametrize(("threads", "limit", "of"), [(1, 1, "role"), (4, 4, "role"), (4, 6, "database")])
def test_a_limit_that_is_just_enough_for_dbt(tmp_path, threads, limit, of):
    hooks = {"on-run-end": ["create table if not exists public.ended as select 1 as n"]}
    database, project = limited(tmp_path, limit, of, hooks, threads=threads)
    # Several schemas, which dbt lists side by side, and builds that overlap.
    models = {
        f"m{n}": f"{{{{ config(schema='s{n % 4}', post_hook='select {n}') }}}} select {n} as n"
        + " from (select count(*) from generate_series(1, 1000000)) as slowly" * (n < threads)
        for n in range(10)
    }
    project.write({f"models/{name}.sql": sql for name, sql in models.items()})
    for mode, action in (("shadow", "build"), ("on", "reuse")):
        run = project.dbt("run", HODOR_MODE=mode)
        assert (run.exit_code, run.warnings) == (0, []), run.output
        assert {run.actions[name] for name in models} == {action}, run.output
    assert database.sql("select count(*) from ops.hodor_state") == [(2 * len(models),)]
    assert database.sql("table ended") == [(1,)]


def test_clones_under_a_limit_keep_their_nodes_connections(tmp_path):
    _, project = limited(tmp_path, 3, threads=3)
    indexed = "{{ config(indexes=[{'columns': ['n']}]) }}"
    project.write({f"models/m{n}.sql": f"{indexed} select {n} as n" for n in range(15)})
    project.dbt("run")
    run = project.dbt("run --target ci")
    assert (run.exit_code, run.warnings, set(run.actions.values())) == (0, [], {"clone"}), run.output


def test_a_node_that_holds_the_only_connection_builds(tmp_path):
    _, project = limited(tmp_path, 1, threads=1)
    asking = "{% if execute %}{% do run_query('select 1') %}{% endif %} select n from {{ ref('a') }}"
    project.write({"models/a.sql": "select 1 as n"} | {f"models/m{n}.sql": asking for n in range(3)})
    for _ in range(2):
        done = project.start("run").finish(GENEROUS_SECONDS)
        assert done.exit_code == 0 and "dbt-hodor warning" not in done.output, done.output
    assert "REUSED" in done.output


def test_scans_give_their_connection_to_dbt_and_the_store(tmp_path):
    database, project = limited(tmp_path, 1, threads=1)
    names = ["slow", "slower", "slowest"]
    database.sql(";".join(f"create table {n} as {SLOW_ROWS}; grant select on {n} to public" for n in names))
    # The scans are begun ahead of a node that is then skipped, so nothing ever waits for them.
    scanned = ", ".join(f"{{{{ source('public', '{name}') }}}}" for name in names)
    project.write(
        sources(*({"name": name} for name in names))
        | {
            "models/a.sql": "select 1 as n from pg_sleep(0.5)",
            "models/b.sql": "select n / 0 as n from {{ ref('a') }}",
            "models/c.sql": "select 1 as n from {{ ref('b') }}, " + scanned,
        }
    )
    done = project.start("run").finish(GENEROUS_SECONDS)
    assert "PASS=1" in done.output and "division by zero" in done.output, done.output
    assert database.sql("select count(*) from ops.hodor_state") == [(2,)]
    wait_until(lambda: not any(map(database.running_on, names)), 15)


def test_locks_of_a_stranger_and_of_the_node_itself(tmp_path):
    database = new_database()
    database.sql(
        "create table other (id int primary key); create table own as select 1 as n;"
        " create table secured as select 1 as n; alter table secured enable row level security;"
        " create table free as select 1 as n"
    )
    project = Project(tmp_path, {"prod": database.target(hodor_schema="ops")}, env=PATIENT)
    reload = "{{% if execute %}}{{% do run_query('truncate {0}; insert into {0} values (2)') %}}{{% endif %}}"
    project.write(
        sources({"name": "own"}, {"name": "free"}, {"name": "secured", "config": {"loaded_at_field": "n"}})
        | {
            f"models/from_{name}.sql": reload.format(f"public.{name}") * (name != "free")
            + f" select n from {{{{ source('public', '{name}') }}}}"
            for name in ("own", "secured", "free")
        }
    )
    with closing(database.connect()) as stranger:
        stranger.execute("truncate other")
        for _ in range(2):
            done = project.start("run").finish(GENEROUS_SECONDS)
            assert done.exit_code == 0 and "dbt-hodor warning" not in done.output, done.output
    assert database.sql("select unique_id from ops.hodor_state where action = 'reuse'") == [
        ("model.shop.from_free",)
    ]
    assert database.sql("table analytics.from_own union all table analytics.from_secured") == [(2,), (2,)]


def test_kill_9_ends_a_scan_and_a_loaded_at_query(tmp_path):
    database = new_database()
    database.sql(
        f"create table slow as {SLOW_ROWS};"
        " create table secured as select 1 as n; alter table secured enable row level security"
    )
    project = Project(tmp_path, {"prod": database.target(hodor_schema="ops")}, env=PATIENT)
    sleepy = {"loaded_at_query": "select now() from public.secured, pg_sleep(600)"}
    project.write(
        sources({"name": "slow"}, {"name": "secured", "config": sleepy})
        | {
            f"models/from_{n}.sql": f"select n from {{{{ source('public', '{n}') }}}}"
            for n in ("slow", "secured")
        }
    )
    running = project.start("run")
    wait_until(lambda: database.running_on("slow") and database.running_on("secured"))
    running.signal(signal.SIGKILL)
    running.finish()
    others = "select 1 from pg_stat_activity where datname = current_database() and application_name ~ 'dbt'"
    wait_until(lambda: not database.sql(others), 15)


def slow_table(name, rows):
    return (
        f"create table {name} as select id, date '2020-01-01' as at, 1e131000 as pad"
        f" from generate_series(1, {rows}) as id; grant select on {name} to public;"
    )


def reading(name, what="max(id) as n"):
    return f"select {what} from {{{{ source('public', '{name}') }}}}"


def test_loaded_at_does_not_stand_in_for_a_scan_that_gave_way(tmp_path):
    database = new_database()
    database.sql(slow_table("raw", 3000))
    project = Project(tmp_path, {"prod": database.target(hodor_schema="ops")})
    project.write(
        sources({"name": "raw", "config": {"loaded_at_field": "at"}}) | {"models/m.sql": reading("raw")}
    )
    ended = threading.Event()

    def load():
        while not ended.wait(0.1):
            if database.running_on("raw"):
                database.sql("alter table raw add column if not exists id int")

    threading.Thread(target=load, daemon=True).start()
    project.dbt("run")
    database.sql("update raw set id = 1")
    project.dbt("run")
    ended.set()
    assert database.sql("table analytics.m") == [(1,)]


def test_ctrl_c_under_a_limit_that_scans_have_filled(tmp_path):
    database, project = limited(tmp_path, 3, threads=2)
    database.sql("".join(slow_table(name, 300000) for name in "abc"))
    project.write(
        sources(*({"name": name} for name in "abc"))
        | {"models/s.sql": "select 1 as n from pg_sleep(600)", "models/ma.sql": reading("a")}
        | {f"models/m{name}.sql": reading(name) + " -- {{ ref('s') }}" for name in "bc"}
    )
    running = project.start("run")
    sleeping = "select 1 from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'"
    wait_until(lambda: database.sql(sleeping))
    time.sleep(1.5)
    running.signal(signal.SIGINT)
    assert "keyboard interrupt" in running.finish(40).output
    assert not database.sql(sleeping)


def test_idle_connections_are_closed_as_a_pooler_refuses_nobody(tmp_path):
    database = new_database()
    project = Project(tmp_path, {"prod": database.target(hodor_schema="ops", threads=1)})
    project.write({f"models/m{n}.sql": "select n from {{ ref('a') }}" for n in range(8)})
    project.write({"models/a.sql": "select 1 as n from pg_sleep(600)"})
    running = project.start("run")
    sessions = "select wait_event from pg_stat_activity where datname = %s and application_name ~ 'dbt'"
    try:
        wait_until(lambda: database.sql(sessions, [database.name]) == [("PgSleep",)], GENEROUS_SECONDS)
    finally:
        running.signal(signal.SIGINT)
        running.finish()


@pytest.mark.parametrize("limit", [1, 2])
def test_deferral_under_a_limit_that_is_just_enough(tmp_path, limit):
    _, project = limited(tmp_path, limit, config={"on-run-start": ["select 1"]}, threads=limit)
    asking = "{% if execute %}{% do run_query('select pg_sleep(0.5)') %}{% endif %} table {{ ref('a') }}"
    project.write({"models/a.sql": "select 1 as n", "models/b.sql": asking, "models/c.sql": asking})
    project.dbt("run")
    for command in ("show -t ci -s b", "run -t ci -s b c"):
        run = project.dbt(command)
        assert (run.exit_code, run.warnings) == (0, []), run.output


def test_a_scan_that_gave_way_to_dbts_own_build_starts_again(tmp_path):
    database = new_database()
    database.sql(slow_table("dim", 3000) + "alter table dim add primary key (id)")
    project = Project(tmp_path, {"prod": database.target(hodor_schema="ops")})
    key = "alter table {{ this }} add foreign key (id) references public.dim"
    child = f"{{{{ config(post_hook='{key}') }}}} select 1 as id where random() < 2"
    project.write(sources({"name": "dim"}) | {"models/reader.sql": reading("dim"), "models/child.sql": child})
    project.dbt("run")
    assert project.dbt("run").actions["reader"] == "reuse"
