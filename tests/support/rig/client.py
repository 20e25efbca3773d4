"""Starts the rig in a process of its own, and controls it."""

import http.client
import json
import os
import ssl
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from tests.support.rig.identity import HTTP_PATH, TOKEN

_REPOSITORY = Path(__file__).parents[3]


class RigError(Exception):
    pass


class Rig:
    """Sail starts with the first statement, so the Lakebase routes alone are cheap."""

    def __init__(self, root):
        self.root = Path(root).resolve()
        self.root.mkdir(parents=True, exist_ok=True)
        self.certificate = self.root / "cert.pem"
        log = self.root / "server.log"
        with log.open("w") as errors:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "tests.support.rig.server", self.root],
                cwd=_REPOSITORY,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
            )
        port = self._process.stdout.readline()
        if not port:
            raise RigError(f"The rig did not start:\n{log.read_text()}")
        self.host = f"127.0.0.1:{int(port)}"
        self._tls = ssl.create_default_context(cafile=self.certificate)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def close(self):
        self._process.communicate(timeout=30)  # It ends when its input does, so also when we are killed.

    @property
    def env(self):
        """What a process needs for dbt and databricks-sdk to trust and find the rig."""
        return {
            "REQUESTS_CA_BUNDLE": str(self.certificate),
            "DATABRICKS_HOST": f"https://{self.host}",
            "DATABRICKS_TOKEN": TOKEN,
            "DATABRICKS_AUTH_TYPE": "pat",
            "DATABRICKS_CONFIG_FILE": os.devnull,
        }

    def target(self, catalog, schema, *, retries=False, **more):
        """A target for profiles.yml. Only one with `retries` waits for a stopped warehouse.

        The connector sleeps `_retry_delay_max` between attempts: 60 s by default, and here its least, 5 s.
        """
        return {
            "type": "databricks",
            "host": self.host,
            "http_path": HTTP_PATH,
            "token": TOKEN,
            "catalog": catalog,
            "schema": schema,
            "threads": 4,
            "connection_parameters": {
                "_connection_uri": f"https://{self.host}{HTTP_PATH}",
                "_tls_trusted_ca_file": str(self.certificate),
                "_retry_stop_after_attempts_count": 30 if retries else 1,
                "_retry_delay_max": 5,
                "enable_telemetry": False,  # The connector ignores DO_NOT_TRACK.
            },
        } | more

    def sql(self, statement):
        """Run a statement, free of faults and latency and unlogged. Values that JSON lacks are text."""
        return [tuple(row) for row in self._control("sql", statement=statement)]

    def take_statements(self):
        """What clients sent since the last call, each with the query comment that dbt gave it."""
        return self._control("take_statements")

    def set_latency(self, seconds):
        """Delay every statement. The delays of different sessions overlap."""
        self._control("set_latency", seconds=seconds)

    def delay(self, pattern=None, seconds=0):
        """Make a statement run `seconds` longer for each match of the expression. With none, clear all.

        Meanwhile the client polls. Cancelling the statement, or closing its session, ends it with no effect.
        """
        self._control("delay", pattern=pattern, seconds=seconds)

    def running(self):
        """The delayed statements that have neither finished nor been cancelled."""
        return self._control("running")

    def stop_warehouse(self, start_takes):
        """End every session. The next request starts the warehouse, which takes that many seconds.

        Until then each request gets HTTP 503, which the connector retries inside `connect` or `execute`:
        see `target`. `sql` and the other controls work throughout.
        """
        self._control("stop_warehouse", start_takes=start_takes)

    def set_idle_limit(self, seconds):
        """Expire a session that has run nothing for that long, as a cluster does. None sets no limit.

        Whatever is then sent on it fails with `Invalid SessionHandle`, and is neither run nor logged.
        """
        self._control("set_idle_limit", seconds=seconds)

    def expire_sessions(self, at=None):
        """Expire the idle sessions with no wait: now, or once, when a statement matches the expression `at`.

        The session that sends that statement lives on, as it would through a long model.
        """
        self._control("expire_sessions", at=at)

    def reset(self):
        """Clear all faults, delays and expiry, and have the warehouse running."""
        self._control("reset")

    def fail(self, pattern=None, message="[PERMISSION_DENIED] User does not have the privilege."):
        """Make statements in which the regular expression is found fail. With none, clear all faults."""
        self._control("fail", pattern=pattern, message=message)

    def commit(self, table, operation, metrics=None, parameters=None, *, empties=False, times=1):
        """Write any entry to a table's log. One that `empties` removes all its files."""
        entry = {"operation": operation, "metrics": metrics or {}, "parameters": parameters or {}}
        self._control("commit", table=table, empties=empties, times=times, **entry)

    def relabel(self, table, table_type, data_source_format="DELTA"):
        """Have the catalog show a table as a kind that the rig cannot make, such as `FOREIGN`."""
        self._control("relabel", table=table, table_type=table_type, data_source_format=data_source_format)

    def copy(self, table, names):
        """Make many tables quickly."""
        self._control("copy", table=table, names=names)

    def location(self, table):
        return self._control("location", table=table)

    def set_postgres_token(self, token):
        """Choose the password that Lakebase's credential route hands out from now on."""
        self._control("set_postgres_token", token=token)

    def postgres_tokens_issued(self):
        return self._control("postgres_tokens_issued")

    def _control(self, name, /, **arguments):
        with closing(http.client.HTTPSConnection(self.host, context=self._tls)) as connection:
            headers = {"Authorization": f"Bearer {TOKEN}"}
            connection.request("POST", f"/rig/{name}", json.dumps(arguments), headers)
            response = connection.getresponse()
            body = json.loads(response.read())
        if response.status != 200:
            raise RigError(body["message"])
        return body
