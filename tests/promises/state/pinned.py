"""A DuckDB project that runs on given versions of dbt and DuckDB, whichever are installed.

Their version numbers, dbt's default configs, and DuckDB's settings and hashes all enter a record, so a newer
one rightly builds. hodor and sqlglot are left as they are installed.
"""

import json
import os
import subprocess
import sys
from importlib.metadata import version

from tests.support.project import Project

_EXECUTE = "import duckdb, sys; duckdb.connect(sys.argv[1]).execute(sys.stdin.read()).close()"
_BUILDS = """
import json, sys
from dbt.cli.main import dbtRunner
found = {}
for command in sys.argv[1:]:
    done = dbtRunner().invoke(command.split())
    assert done.success, command
    said = {row.node.name: row.adapter_response["hodor"] for row in done.result}
    found[command] = {name: "{action}: {reason}".format(**hodor) for name, hodor in said.items()}
json.dump(found, open("decisions.json", "w"), sort_keys=True)
"""


class PinnedProject(Project):
    def __init__(self, root, pins, env):
        super().__init__(root, env=env)
        self._site = self.root / "pinned"
        if drifted := [pin for pin in pins if version(pin.partition("==")[0]) != pin.partition("==")[2]]:
            install = ["uv", "pip", "install", "--quiet", "--no-deps", "--python", sys.executable]
            subprocess.run([*install, "--target", self._site, *drifted], cwd=self.root, check=True)

    def execute(self, statements, file="wh.duckdb"):
        (self.root / file).parent.mkdir(exist_ok=True)
        self._python(_EXECUTE, file, stdin=statements)

    def builds(self, commands):
        """Each node's action and reason, by command."""
        output = self._python(_BUILDS, *commands)
        assert "dbt-hodor warning" not in output, output
        return json.loads((self.root / "decisions.json").read_text())

    def _python(self, script, *arguments, stdin=""):
        # Nothing is inherited but the path, so neither the time zone nor the locale is this machine's.
        env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(self._site), "TZ": "UTC", "DO_NOT_TRACK": "1"}
        command = [sys.executable, "-c", script, *arguments]
        done = subprocess.run(
            command, input=stdin, cwd=self.root, env=env | self.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
