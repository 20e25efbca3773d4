import secrets
import select
import socket
import subprocess
import sys
import threading
import traceback
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace

import pytest

from hodor import HodorError, Record, Scope, StoreContext
from hodor_postgres import hodor_settings, hodor_stores
from tests.support.postgres import HOST, Server, free_port

SCOPE = Scope("shop", "prod")


def record(node="a", at=1, **fields):
    words = ("model.shop.a", "model", "on", "build", "no_history", "build", "success")
    return Record(str(uuid.uuid4()), "run", at, *SCOPE, node, *words, built_at_ms=at)._replace(**fields)


def store_for(**context):
    return hodor_stores()["postgres"](StoreContext(**{"schema": "ops"} | context))


@pytest.fixture
def open_store(schema):
    opened = []

    def open_store(login, **context):
        opened.append(store_for(database=login.name, schema=schema, settings=login.settings(), **context))
        return opened[-1]

    yield open_store
    for store in opened:
        store.close()


class Relay:
    """A network between the store and the server, which can fail once at the next COMMIT, or go silent."""

    def __init__(self, database):
        self.fault = None
        self._listener = socket.create_server((HOST, 0))
        self._server = (HOST, database.port)
        self.database = replace(database, port=self._listener.getsockname()[1])
        threading.Thread(target=self._serve, daemon=True).start()

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _serve(self):
        with suppress(OSError):
            while True:
                with self._listener.accept()[0] as client, socket.create_connection(self._server) as server:
                    self._pass_on(client, server)

    def _pass_on(self, client, server):
        while True:
            source = select.select([client, server], [], [])[0][0]
            if not (data := source.recv(65536)):
                return
            if self.fault in ("lose commit", "lose answer") and b"COMMIT\0" in data:
                if self.fault == "lose answer":
                    server.sendall(data)
                self.fault = None
                return
            if self.fault != "silence":
                (server if source is client else client).sendall(data)


@pytest.fixture
def relay(database):
    with closing(Relay(database)) as relay:
        yield relay


class TestSettings:
    def test_loading_the_plugin_imports_no_driver(self):
        code = "import sys, hodor_postgres as p; p.hodor_stores(); print(*sys.modules)"
        loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
        assert "hodor_postgres" in loaded and not {"psycopg", "databricks", "dbt"} & set(loaded)

    def test_only_the_password_is_secret(self):
        assert [setting.name for setting in hodor_settings() if setting.secret] == ["password"]

    @pytest.mark.parametrize(
        ("key", "value", "forms"),
        [
            ("port", "54x", "1 to 65535"),
            ("port", "0", "1 to 65535"),
            ("sslmode", "true", "verify-full"),
            ("endpoint", "my-instance", "projects/<p>"),
            ("endpoint", "postgres://me:dummy-secret@127.0.0.1", "projects/<p>"),
            ("host", "postgres://me:dummy-secret@127.0.0.1", "name or address"),
        ],
    )
    def test_a_bad_value_names_the_valid_forms(self, key, value, forms):
        with pytest.raises(HodorError, match=f"hodor_{key}.*{forms}") as caught:
            store_for(settings={key: value})
        assert "dummy-secret" not in str(caught.value)

    def test_what_is_required(self):
        with pytest.raises(HodorError, match="hodor_schema"):
            store_for(schema=None)
        assert "create table" in store_for().ddl()
        with pytest.raises(HodorError, match="hodor_host"):
            store_for().latest(SCOPE, 0)

    def test_keywords_forgive_case_and_spaces(self, database):
        settings = database.settings() | {"sslmode": " Prefer ", "port": f" {database.port} "}
        with closing(store_for(database=database.name, settings=settings)) as store:
            store.check_writable()

    def test_tls_is_required_by_default(self, database):
        store = store_for(database=database.name, settings=database.settings() | {"sslmode": ""})
        with pytest.raises(HodorError, match="SSL"):
            store.check_writable()

    def test_a_postgres_target_lends_its_login_and_role(self, database, schema):
        owner = database.new_role()
        database.sql(f"grant create on database {database.name} to {owner.user}")
        profile = database.target(role=owner.user.upper())
        profile |= {"pass": profile.pop("password"), "database": profile.pop("dbname")}
        with closing(store_for(schema=schema, profile=profile)) as store:
            store.append([record()])
        assert database.sql("select tableowner from pg_tables where schemaname = %s", [schema]) == [
            (owner.user,)
        ]

    def test_the_targets_password_goes_to_no_other_host(self, database):
        settings = database.settings() | {"password": ""}
        store = store_for(database=database.name, settings=settings, profile=database.target())
        with pytest.raises(HodorError, match="no password supplied"):
            store.check_writable()

    def test_lakebase_without_the_sdk_says_how_to_install_it(self, monkeypatch):
        monkeypatch.setitem(sys.modules, "databricks.sdk.service.postgres", None)
        context = StoreContext(schema="ops", settings={"endpoint": "projects/p/branches/b/endpoints/e"})
        with pytest.raises(HodorError, match=r"\./packages/dbt-hodor\[lakebase\]"):
            hodor_stores()["lakebase"](context).latest(SCOPE, 0)


class TestTable:
    def test_select_and_insert_are_enough(self, database, schema, open_store):
        role = database.new_role()
        store, table = open_store(role), f"{schema}.hodor_state"
        with pytest.raises(HodorError, match=r"permission denied.*dbt-hodor ddl"):
            store.append([record()])
        database.sql(
            f"{store.ddl()} grant usage on schema {schema} to public; grant select on {table} to public"
        )
        with pytest.raises(HodorError, match="permission denied"):
            store.check_writable()
        database.sql(f"grant insert on {table} to {role.user}")
        store.check_writable()
        store.append([written := record()])
        assert list(store.latest(SCOPE, 0)) == [written]
        with pytest.raises(HodorError, match="DELETE"):
            store.prune(SCOPE, 5, dry_run=False)

    def test_only_what_is_missing_is_created(self, database, schema, open_store):
        role = database.new_role()
        database.sql(f"create schema {schema} authorization {role.user}")
        store = open_store(role, table="Long-" + "n" * 58)
        store.append([record()])
        indexes = f"select indexname from pg_indexes where schemaname = '{schema}'"
        ((index,),) = database.sql(indexes)
        database.sql(f'drop index {schema}."{index}"')
        store.append([record()])
        assert database.sql(indexes) == [(index,)]

    def test_read_only_refuses_to_write(self, database, open_store):
        open_store(database).append([record()])
        reader = open_store(database, read_only=True)
        for write in (lambda: reader.append([record()]), lambda: reader.prune(SCOPE, 5, dry_run=False)):
            with pytest.raises(HodorError, match=r"read(ing |-)only"):
                write()
        assert len(list(reader.history(SCOPE))) == 1

    def test_a_strangers_table_is_left_alone(self, database, schema, open_store):
        database.sql(
            f"create schema {schema}; create table {schema}.hodor_state as"
            " select 'shop' project_name, 'prod' target_name, 1::bigint recorded_at_ms"
        )
        store = open_store(database)
        for use in (
            lambda: store.latest(SCOPE, 0),
            lambda: store.append([record()]),
            lambda: store.prune(SCOPE, 5, dry_run=False),
        ):
            with pytest.raises(HodorError, match=r"lacks the columns record_id text.*hodor_table"):
                use()
        assert database.sql(f"table {schema}.hodor_state") == [("shop", "prod", 1)]

    def test_eight_jobs_create_and_append_at_once(self, database, open_store):
        stores, start = [open_store(database) for _ in range(8)], threading.Barrier(8)

        def job(store):
            store.latest(SCOPE, 0)
            start.wait(60)
            for at in range(3):
                store.append([record(at=at)])

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(job, stores))
        assert len(list(stores[0].history(SCOPE))) == 24

    def test_long_keys_and_broken_text(self, database, open_store):
        store = open_store(database)
        store.append([long := record(secrets.token_hex(10_000)), record("nul\0", test_result="half \ud83d")])
        found = sorted(store.latest(SCOPE, 0), key=lambda found: len(found.node_key))
        assert (found[0].node_key, found[0].test_result, found[1]) == ("nul\ufffd", "half \ufffd", long)

    def test_latest_does_not_read_old_builds(self, database, schema, open_store):
        store = open_store(database)
        store.append([record(f"n{node}", at) for at in range(90) for node in range(20)])
        assert [found.built_at_ms for found in store.latest(SCOPE, 0)] == [89] * 20
        assert len(list(store.elsewhere(Scope("shop", "dev"), 0))) == 20
        # A server process reports what it has read as it ends.
        database.sql(
            "select pg_terminate_backend(pid, 5000) from pg_stat_activity"
            " where application_name = 'dbt-hodor' and datname = current_database()"
        )
        ((rows_read,),) = database.sql(
            "select seq_tup_read + idx_tup_fetch from pg_stat_user_tables where schemaname = %s", [schema]
        )
        assert 40 <= rows_read < 100


class TestFaults:
    def test_no_password_in_an_error(self, database, open_store):
        for login in (replace(database, password="dummy-wrong"), replace(database, port=free_port())):
            with pytest.raises(HodorError, match=r"Cannot connect.*Check") as caught:
                open_store(login).latest(SCOPE, 0)
            assert login.password not in "".join(traceback.format_exception(caught.value))

    def test_a_server_that_never_greets(self, relay, open_store):
        relay.fault = "silence"
        with pytest.raises(HodorError, match="no answer within"):
            open_store(relay.database, timeout_seconds=1).latest(SCOPE, 0)

    def test_a_server_that_goes_silent(self, relay, open_store):
        store = open_store(relay.database, timeout_seconds=2)
        store.append([first := record()])
        relay.fault = "silence"
        with pytest.raises(HodorError, match="did not answer within"):
            store.append([record()])
        relay.fault = None
        assert list(store.history(SCOPE)) == [first]

    @pytest.mark.parametrize("fault", ["lose commit", "lose answer"])
    def test_a_drop_at_the_commit_stores_each_record_once(self, relay, open_store, fault):
        store, records = open_store(relay.database), [record(at=1), record(at=2)]
        relay.fault = fault
        store.append(records)
        assert relay.fault is None and list(store.history(SCOPE)) == records

    def test_a_restart(self, open_store):
        server = Server()
        try:
            store, records = open_store(server.new_database()), [record(at=at) for at in range(3)]
            store.append(records[:1])
            server.restart()
            store.append(records[1:2])
            server.stop()
            with pytest.raises(HodorError, match="Cannot connect"):
                store.append(records[2:])
            server.start()
            assert list(store.history(SCOPE)) == records[:2]
        finally:
            server.remove()
