"""The real databricks-sdk against the rig's REST routes, and TLS to a local Postgres."""

import os
import socket
import uuid
import webbrowser
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta

import pytest

from hodor import HodorError, Record, Scope, StoreContext
from hodor_postgres import hodor_stores
from tests.postgres.twins import assert_no_secret
from tests.support.postgres import HOST, shared_server
from tests.support.project import DUCKDB_TARGETS, Project
from tests.support.rig import LAKEBASE_ENDPOINT, TOKEN, USER, Rig
from tests.support.rig.identity import CLIENT_ID, CLIENT_SECRET, ENTRA_SECRET, ID_TOKEN, REFRESH_TOKEN

pytest.importorskip("databricks.sdk", reason="Lakebase needs databricks-sdk")

SCOPE = Scope("shop", "prod")


class Lakebase:
    def __init__(self, rig):
        self.rig = rig
        self.database = shared_server(tls=True).new_database("databricks_postgres")
        self.database.sql(
            f'create role "{USER}" login; grant create on database databricks_postgres to "{USER}"'
        )
        self.expire_token()

    def expire_token(self):
        self.token = f"dummy-token-{uuid.uuid4().hex}"
        self.database.sql(f"alter role \"{USER}\" password '{self.token}'")
        self.rig.set_postgres_token(self.token)

    def drop_connections(self):
        self.database.sql(
            "select pg_terminate_backend(pid, 5000) from pg_stat_activity where usename = %s", [USER]
        )

    def store(self, endpoint=LAKEBASE_ENDPOINT, **context):
        settings = {"endpoint": endpoint, "port": str(self.database.port)}
        schema = f"s_{uuid.uuid4().hex[:8]}"
        return closing(hodor_stores()["lakebase"](StoreContext(schema=schema, settings=settings, **context)))


@pytest.fixture(scope="module")
def lakebase(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("rig")) as rig:
        yield Lakebase(rig)


@pytest.fixture(autouse=True)
def only_the_rig(lakebase, monkeypatch):
    for name in [name for name in os.environ if name.startswith("DATABRICKS_")]:
        monkeypatch.delenv(name)
    for name, value in lakebase.rig.env.items():
        monkeypatch.setenv(name, value)


def record(at):
    words = ("a", "model.shop.a", "model", "on", "build", "no_history", "build", "success")
    return Record(str(uuid.uuid4()), "run", at, *SCOPE, *words, built_at_ms=at)


def test_one_token_serves_until_the_connection_drops(lakebase):
    records, issued = [record(1), record(2), record(3)], lakebase.rig.postgres_tokens_issued()
    with lakebase.store() as store:
        store.append(records[:1])
        lakebase.expire_token()
        store.append(records[1:2])
        assert lakebase.rig.postgres_tokens_issued() == issued + 1
        lakebase.drop_connections()
        store.append(records[2:])
        assert lakebase.rig.postgres_tokens_issued() == issued + 2
        assert list(store.history(SCOPE)) == records


def test_a_refused_token_is_replaced_once_and_never_shown(lakebase):
    lakebase.rig.set_postgres_token("dummy-stale-token")
    issued = lakebase.rig.postgres_tokens_issued()
    with lakebase.store() as store, pytest.raises(HodorError, match="authentication failed") as caught:
        store.latest(SCOPE, 0)
    lakebase.expire_token()
    assert lakebase.rig.postgres_tokens_issued() == issued + 2
    assert "dummy-stale-token" not in str(caught.value)


@pytest.mark.parametrize("unset", [("HOST", "TOKEN"), ("TOKEN",)])
def test_a_databricks_target_lends_its_login(lakebase, monkeypatch, unset):
    for name in unset:
        monkeypatch.delenv(f"DATABRICKS_{name}")
    with lakebase.store(profile=lakebase.rig.target("main", "sales")) as store:
        store.append([written := record(1)])
        assert list(store.latest(SCOPE, 0)) == [written]


@pytest.fixture
def browsers(lakebase, monkeypatch, tmp_path):
    """Leaves the login to the target, with Entra on loopback. Lists the pages opened in a browser."""
    from databricks.sdk import config, environments, oauth

    for name in [name for name in os.environ if name.startswith("ARM_")]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("DATABRICKS_HOST")
    monkeypatch.delenv("DATABRICKS_TOKEN")
    monkeypatch.setenv("ARM_TENANT_ID", "tenant")
    entra = f"https://{lakebase.rig.host}/entra/"
    cloud = replace(environments.ENVIRONMENTS["PUBLIC"], active_directory_endpoint=entra)
    monkeypatch.setattr(config.Config, "arm_environment", cloud)
    monkeypatch.setattr(oauth.TokenCache, "BASE_PATH", str(tmp_path / "logins"))
    opened = []

    def open_page(url):
        opened.append(url)
        raise RuntimeError("A browser was opened.")

    monkeypatch.setattr(webbrowser, "open_new", open_page)
    return opened


def store_with(lakebase, **login):
    return lakebase.store(profile=lakebase.rig.target("main", "sales", token=None, **login))


@pytest.mark.parametrize(
    "login",
    [
        {"client_id": CLIENT_ID, "client_secret": CLIENT_SECRET},
        {"azure_client_id": CLIENT_ID, "azure_client_secret": ENTRA_SECRET},
        {"client_id": CLIENT_ID, "client_secret": ENTRA_SECRET},
        {"client_id": CLIENT_ID, "auth_type": "env-oidc"},
        {"client_id": CLIENT_ID, "auth_type": "file-oidc", "oidc_token_filepath": "id_token"},
    ],
    ids=["oauth", "entra", "entra under the old keys", "env-oidc", "file-oidc"],
)
def test_each_login_of_a_job_is_lent(lakebase, browsers, monkeypatch, tmp_path, login):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "id_token").write_text(ID_TOKEN)
    if login.get("auth_type") == "env-oidc":
        monkeypatch.setenv("DATABRICKS_OIDC_TOKEN", ID_TOKEN)
    with store_with(lakebase, **login) as store:
        store.append([written := record(1)])
        assert list(store.latest(SCOPE, 0)) == [written]


def test_a_refused_entra_secret_is_never_shown(lakebase, browsers):
    login = {"azure_client_id": CLIENT_ID, "azure_client_secret": "dummy-wrong-secret"}
    with store_with(lakebase, **login) as store, pytest.raises(HodorError, match="invalid_client") as caught:
        store.latest(SCOPE, 0)
    assert "dummy-wrong-secret" not in str(caught.value)


@pytest.mark.parametrize("hours_left", [1, -1])
def test_a_browser_login_comes_from_the_sdks_cache(lakebase, browsers, monkeypatch, hours_left):
    from databricks.sdk import config, oauth

    expiry = datetime.now() + timedelta(hours=hours_left)
    token = oauth.Token(TOKEN if hours_left > 0 else "dummy-expired", "Bearer", REFRESH_TOKEN, expiry)
    session = oauth.SessionCredentials(token, "", "dbt-databricks")
    with monkeypatch.context() as person:
        person.setattr(oauth.Consent, "launch_external_browser", lambda consent: session)
        person.setattr(session, "token", lambda: token)
        config.Config(host=lakebase.rig.host, client_id="dbt-databricks", auth_type="external-browser")
    with store_with(lakebase, auth_type="oauth") as store:
        assert list(store.latest(SCOPE, 0)) == []
    assert browsers == []


@pytest.mark.parametrize("asked_by", ["target", "environment"])
def test_no_browser_is_opened(lakebase, browsers, monkeypatch, asked_by):
    if asked_by == "environment":
        monkeypatch.setenv("DATABRICKS_AUTH_TYPE", "external-browser")
    with store_with(lakebase, auth_type="oauth") as store, pytest.raises(HodorError) as caught:
        store.latest(SCOPE, 0)
    assert browsers == [] and "dbt debug" in str(caught.value)


def test_the_targets_token_goes_to_no_other_workspace(lakebase, monkeypatch):
    monkeypatch.delenv("DATABRICKS_TOKEN")
    profile = lakebase.rig.target("main", "sales", host=f"{HOST}:{lakebase.database.port}")
    with lakebase.store(profile=profile) as store, pytest.raises(HodorError, match="default auth"):
        store.latest(SCOPE, 0)


def test_an_unknown_endpoint(lakebase):
    with lakebase.store("projects/p/branches/b/endpoints/x") as store, pytest.raises(HodorError) as caught:
        store.latest(SCOPE, 0)
    assert "Check hodor_endpoint" in str(caught.value) and TOKEN not in str(caught.value)


def test_through_dbt(lakebase, tmp_path):
    store = {"hodor_store": "lakebase", "hodor_endpoint": LAKEBASE_ENDPOINT, "hodor_schema": "ops"}
    target = DUCKDB_TARGETS["prod"] | store | {"hodor_port": lakebase.database.port}
    project = Project(tmp_path, {"prod": target}, env=lakebase.rig.env)
    project.write({"models/a.sql": "select 1 as id", "models/b.sql": "select * from {{ ref('a') }}"})
    first = project.dbt("run")
    assert (first.exit_code, first.warnings) == (0, []), first.output
    old_token = lakebase.token
    lakebase.expire_token()
    second = project.dbt("run")
    assert second.actions == {"a": "reuse", "b": "reuse"}, second.output
    assert lakebase.database.sql("select count(*) from ops.hodor_state") == [(4,)]
    assert_no_secret(project, second, old_token, lakebase.token, TOKEN)


def test_a_workspace_that_does_not_answer(lakebase, tmp_path):
    store = {"hodor_store": "lakebase", "hodor_endpoint": LAKEBASE_ENDPOINT, "hodor_schema": "ops"}
    project = Project(tmp_path, {"prod": DUCKDB_TARGETS["prod"] | store}, env=lakebase.rig.env)
    project.write({"models/a.sql": "select 1 as id"})
    with socket.create_server((HOST, 0)) as silent:
        run = project.dbt("run", DATABRICKS_HOST=f"https://{HOST}:{silent.getsockname()[1]}")
    assert (run.exit_code, run.statuses) == (0, {"a": "success"}), run.output
    (warning,) = run.warnings
    assert "did not answer within 10 s" in warning
