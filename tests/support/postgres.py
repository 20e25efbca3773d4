"""A real Postgres server on loopback, started by the tests themselves."""

import atexit
import functools
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

HOST = "127.0.0.1"
ADMIN = "admin"
PASSWORD = "dummy-admin-password"
SLOW_ROWS = "select 1e131000 as n from generate_series(1, 300000)"
"""Small and quickly made, but minutes to scan: each value prints as 131,001 digits."""

_numbers = itertools.count()


@dataclass(frozen=True)
class Database:
    """One database, as one role sees it."""

    port: int
    name: str
    user: str = ADMIN
    password: str = PASSWORD

    def connect(self, **options):
        import psycopg

        login = {"dbname": self.name, "user": self.user, "password": self.password}
        return psycopg.connect(host=HOST, port=self.port, **login, **options)

    def sql(self, statements, parameters=None):
        with self.connect(autocommit=True) as connection:
            cursor = connection.execute(statements, parameters)
            return cursor.fetchall() if cursor.description else []

    def running_on(self, table):
        """How many other sessions have been running a statement for a while, with a lock on the table."""
        return self.sql(
            "select count(*) from pg_locks join pg_stat_activity using (pid) where state = 'active'"
            " and datname = current_database() and granted and relation = %s::regclass"
            " and clock_timestamp() - query_start > '200ms'",
            [table],
        )[0][0]

    def new_role(self, prefix="role"):
        """The same database as a new role that may log in, and nothing else."""
        user = f"{prefix}_{next(_numbers)}"
        password = f"dummy-password-of-{user}"
        self.sql(f"create role {user} login password '{password}'")
        return replace(self, user=user, password=password)

    def target(self, schema="analytics", **more):
        """A dbt-postgres target for profiles.yml."""
        login = {"dbname": self.name, "user": self.user, "password": self.password}
        place = {"type": "postgres", "host": HOST, "port": self.port, "schema": schema}
        return place | login | {"threads": 4} | more

    def settings(self):
        """The store's settings for this database, without the `hodor_` prefix."""
        login = {"user": self.user, "password": self.password}
        return {"host": HOST, "port": str(self.port), "sslmode": "disable"} | login


class Server:
    def __init__(self, tls=False):
        self._programs = _programs()
        self.port = free_port()
        # Not under pytest's folder, which only its owner may enter.
        self._folder = Path(tempfile.mkdtemp(prefix="hodor-postgres-"))
        self._data = self._folder / "data"
        self._process = None
        # Postgres refuses to run as root.
        self._as_user = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
        if self._as_user:
            shutil.chown(self._folder, "nobody")
        (self._folder / "password").write_text(PASSWORD)
        (self._folder / "password").chmod(0o644)
        self._run(
            self._programs / "initdb",
            *("-D", self._data, "-U", ADMIN, "--pwfile=password", "--auth=password"),
            *("--encoding=UTF8", "--locale=C", "--no-sync"),
        )
        self._settings = {
            "listen_addresses": HOST,
            "port": self.port,
            "unix_socket_directories": "",
            "fsync": "off",
            "full_page_writes": "off",
            "max_connections": 200,
            "timezone": "UTC",
        }
        if tls:
            self._require_tls()
        self.start()

    def start(self):
        import psycopg

        options = [f"--{name}={value}" for name, value in self._settings.items()]
        log = self._folder / "log"
        with log.open("ab") as file:
            command = [self._programs / "postgres", "-D", self._data, *options]
            self._process = subprocess.Popen(command, cwd=self._folder, stderr=file, **self._as_user)
        deadline = time.monotonic() + 60
        while True:
            try:
                Database(self.port, "postgres").sql("select 1")
                return
            except psycopg.OperationalError:
                assert self._process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)

    @property
    def pid(self):
        return self._process.pid

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait(60)

    def restart(self):
        self.stop()
        self.start()

    def remove(self):
        self.stop()
        shutil.rmtree(self._folder)

    def back_up(self):
        """Copies the stopped server's files, and gives a function that puts them back."""
        copy = Path(tempfile.mkdtemp(dir=self._folder), "data")

        def move(source, destination):
            self.stop()
            shutil.rmtree(destination, ignore_errors=True)
            subprocess.run(["cp", "-a", source, destination], check=True)
            self.start()

        move(self._data, copy)
        return lambda: move(copy, self._data)

    def replica(self):
        """Another server, which follows this one."""
        other = Server()
        other.stop()
        shutil.rmtree(other._data)
        login = f"host={HOST} port={self.port} user={ADMIN} password={PASSWORD}"
        other._run(self._programs / "pg_basebackup", "-d", login, "-D", other._data, "-R", "-N", "-c", "fast")
        other.start()
        return other

    def new_database(self, name=None):
        name = name or f"db_{next(_numbers)}"
        Database(self.port, "postgres").sql(f'create database "{name}"')
        return Database(self.port, name)

    def _require_tls(self):
        self._run(
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"),
            *(
                "-subj",
                f"/CN={HOST}",
                "-keyout",
                self._data / "server.key",
                "-out",
                self._data / "server.crt",
            ),
        )
        (self._data / "server.key").chmod(0o600)
        (self._data / "pg_hba.conf").write_text(f"hostssl all all {HOST}/32 password\n")
        self._settings["ssl"] = "on"

    def _run(self, *command):
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True, **self._as_user)
        assert done.returncode == 0, done.stdout + done.stderr


def shared_server(tls=False):
    """This process's server. With `tls`, another one that refuses connections without it."""
    return _shared_server(tls)


def new_database():
    return shared_server().new_database()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def free_port():
    with socket.socket() as listener:
        listener.bind((HOST, 0))
        return listener.getsockname()[1]


@functools.cache
def _shared_server(tls):
    server = Server(tls)
    atexit.register(server.remove)
    return server


def _programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    if initdb := debian[-1] if debian else shutil.which("initdb"):
        return Path(initdb).resolve().parent
    message = "no Postgres server programs: install Debian's `postgresql`, or put `initdb` on PATH"
    if os.environ.get("CI", "").lower() in ("true", "1"):
        pytest.fail(message)
    pytest.skip(message)
