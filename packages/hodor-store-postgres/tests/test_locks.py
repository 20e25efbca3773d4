"""The probe and the store neither wait for other sessions nor keep them waiting.

Each lock here is held to the end of its test, and each slow statement would take minutes.
"""

import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from hodor import Busy, BusyError, Record, Relation, Scope, StoreContext, Table
from hodor.testing import dbt_warehouse
from hodor_postgres import hodor_probe, hodor_stores
from hodor_postgres.probe import reader
from tests.support.postgres import SLOW_ROWS, new_database, wait_until

SCOPE = Scope("shop", "prod")
GENEROUS_SECONDS = 15


@pytest.fixture(scope="module")
def database():
    database = new_database()
    database.sql(f"create table slow as {SLOW_ROWS}; create table filled as select 1.0 as n")
    return database


@pytest.fixture(scope="module")
def warehouse(database):
    with dbt_warehouse(database.target()) as warehouse:
        yield warehouse


@pytest.fixture
def probe(warehouse):
    return hodor_probe(warehouse)


@pytest.fixture
def holder(database):
    with closing(database.connect()) as holder:
        began = time.monotonic()
        yield holder
        assert time.monotonic() - began < GENEROUS_SECONDS


def named(name, schema="public"):
    return Relation("", schema, name)


def state(probe, relation):
    return probe.inspect([relation])[relation]


class TestProbe:
    def test_many_locked_tables_cost_one_wait(self, database, probe, schema, holder):
        names = [f"t{n}" for n in range(30)]
        database.sql(f"create schema {schema};" + "".join(f"create table {schema}.{n} ();" for n in names))
        holder.execute("".join(f"lock {schema}.{name};" for name in names))
        states = {state(probe, named(name, schema)) for name in names}
        assert states == {Busy("it could not be read: another transaction has it locked")}
        holder.rollback()
        assert isinstance(state(probe, named("t0", schema)), Table)

    @pytest.mark.parametrize("locked", ["source", "target"])
    @pytest.mark.parametrize("how", ["clone", "refill"])
    def test_a_copy_does_not_wait(self, database, probe, schema, holder, how, locked):
        database.sql(
            f"create schema {schema}; create table {schema}.source as select 1 as n;"
            f" create table {schema}.target as select 2 as n"
        )
        source, target = named("source", schema), named("target", schema)
        options = {"version": state(probe, source).version} | (
            {"independent": True} if how == "clone" else {}
        )
        holder.execute(f"lock {schema}.source" if locked == "source" else f"table {schema}.target")
        with pytest.raises(BusyError, match="locked"):
            getattr(probe, how)(source, target, **options)
        assert database.sql(f"table {schema}.target") == [(2,)]

    def test_a_users_query_does_not_wait_and_keeps_the_sessions_settings(self, probe, warehouse, holder):
        sql = "select current_setting('search_path'), max(n) from filled -- the end"
        assert probe.user_query(sql) == warehouse.query(sql)
        holder.execute("lock filled")
        with pytest.raises(BusyError, match="locked"):
            probe.user_query(sql)

    @pytest.mark.parametrize("work", ["scan", "digest", "clone", "refill", "user's query"])
    def test_a_long_statement_gives_way(self, database, probe, work):
        def scan():
            found = state(probe, named("slow"))
            assert isinstance(found, Busy)
            raise BusyError(found.why)

        calls = {
            "scan": scan,
            "digest": lambda: probe.digest(named("slow"), ()),
            "clone": lambda: probe.clone(named("slow"), named("copy"), version="", independent=True),
            "refill": lambda: probe.refill(named("slow"), named("filled"), version=""),
            "user's query": lambda: probe.user_query("select pg_sleep(300) from slow"),
        }
        with ThreadPoolExecutor(1) as pool:
            ours = pool.submit(calls[work])
            wait_until(lambda: database.running_on("slow"))
            # Past its first looks, which must find nobody and let it go on.
            time.sleep(1)
            assert not ours.done()
            database.sql(f"begin; set local lock_timeout = '{GENEROUS_SECONDS}s'; lock slow; commit")
            with pytest.raises(BusyError, match="a session that was waiting"):
                ours.result()
        assert database.sql("select count(*), to_regclass('copy') from filled") == [(1, None)]

    @pytest.mark.parametrize(
        "setting", [{"unknown_to_this_release": "500"}, {"client_connection_check_interval": "-1"}]
    )
    def test_a_scan_ends_with_its_client_on_a_server_that_does_not_check(
        self, database, probe, warehouse, monkeypatch, setting
    ):
        from hodor.dbt.connect.cancelling import hang_up

        monkeypatch.setattr(reader, "_CLIENT_CHECK", setting)
        assert isinstance(state(probe, named("filled")), Table)
        with ThreadPoolExecutor(1) as pool:
            ours = pool.submit(probe.clone, named("slow"), named("copy"), version="", independent=True)
            wait_until(lambda: database.running_on("slow"))
            hang_up(warehouse.sharing.running()[0].connection)
            assert ours.exception()
        wait_until(lambda: not database.running_on("slow"), GENEROUS_SECONDS)

    def test_a_refill_keeps_all_but_the_rows(self, database, probe, schema):
        owner = database.new_role().user
        database.sql(
            f"create schema {schema}; set search_path = {schema}; create table source as select 1 as n;"
            " create table target (n int primary key); insert into target values (2);"
            f" grant select on target to public; alter table target owner to {owner};"
            " create table wider (n bigint); create table parent (n int)"
        )
        source, version = named("source", schema), state(probe, named("source", schema)).version
        facts = (
            "select oid, relowner, relacl::text, (select indexrelid from pg_index where indrelid = c.oid)"
            f" from pg_class c where oid = '{schema}.target'::regclass"
        )
        before = database.sql(facts)
        probe.refill(source, named("target", schema), version=version)
        assert (database.sql(f"table {schema}.target"), database.sql(facts)) == ([(1,)], before)

        database.sql(f"alter table {schema}.source inherit {schema}.parent")
        for target, words in {
            "wider": "has changed",
            "parent": "shares its rows",
            "source": "itself",
        }.items():
            with pytest.raises(Exception, match=words):
                probe.refill(source, named(target, schema), version=version)
        assert state(probe, source).version == version

    def test_a_session_that_timed_out_is_replaced_before_a_write_is_sent(self, database, warehouse, schema):
        warehouse.query(f"create schema {schema}; create table {schema}.t (n int)")
        ((process,),) = warehouse.query("set idle_session_timeout = 50; select pg_backend_pid()")
        wait_until(lambda: not database.sql("select 1 from pg_stat_activity where pid = %s", [process]))
        warehouse.query(f"insert into {schema}.t values (1)")
        assert database.sql(f"table {schema}.t") == [(1,)]

    def test_a_statement_with_a_time_limit_is_cancelled(self, database, warehouse):
        with pytest.raises(TimeoutError):
            warehouse.query_within("select pg_sleep(300) from slow", 0.3)
        assert database.running_on("slow") == 0 and warehouse.query_within("select 1", 60) == [(1,)]


def record():
    words = ("a", "model.shop.a", "model", "on", "build", "no_history", "build", "success")
    return Record(str(uuid.uuid4()), "run", 1, *SCOPE, *words, built_at_ms=1)


class TestStore:
    @pytest.fixture
    def store(self, database, schema):
        context = StoreContext(database=database.name, schema=schema, settings=database.settings())
        with closing(hodor_stores()["postgres"](context)) as store:
            yield store

    def test_a_strangers_locked_index_is_not_asked_about(self, database, store, schema, holder):
        database.sql(f"create table {schema}_other (id int primary key)")
        holder.execute(f"truncate {schema}_other")
        store.append([written := record()])
        assert list(store.latest(SCOPE, 0)) == [written]

    def test_a_locked_state_table(self, store, schema, holder):
        store.append([first := record()])
        holder.execute(f"lock {schema}.hodor_state")
        for use in (lambda: store.latest(SCOPE, 0), lambda: store.append([record()])):
            with pytest.raises(BusyError, match="locked"):
                use()
        holder.rollback()
        assert list(store.history(SCOPE)) == [first]

    def test_a_job_that_stalls_while_it_creates_a_table(self, store, holder):
        holder.execute("select pg_advisory_xact_lock(%s)", [int.from_bytes(b"hodor", "big")])
        with pytest.raises(BusyError, match="another session"):
            store.append([record()])

    def test_records_are_written_when_the_index_cannot_be_made(self, database, store, schema, holder):
        store.append([record()])
        database.sql(f"drop index {schema}.hodor_state_latest")
        holder.execute(f"lock {schema}.hodor_state in row exclusive mode")
        store.append([record()])
        assert len(list(store.history(SCOPE))) == 2
