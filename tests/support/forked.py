"""Real dbt commands in real processes, forked from one that has already imported dbt.

Starting dbt is most of the cost of a small run. hodor is not preloaded: dbt finds it as usual.
"""

import importlib
import multiprocessing
import os
import signal
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

PROGRAMS = {"dbt": ("dbt.cli.main", "cli"), "dbt-hodor": ("hodor.cli", "main")}

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([__name__, "dbt.task.build", "dbt.task.retry", "agate", "tests.support.warm"])


@dataclass
class Finished:
    exit_code: int
    output: str


class Running:
    def __init__(self, program, arguments, cwd, env):
        handle, name = tempfile.mkstemp(suffix=".log")
        os.close(handle)
        self._log = Path(name)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("HODOR_", "DBT_", "PYTEST_"))}
        env = inherited | {"DO_NOT_TRACK": "1", "DBT_USE_COLORS": "false"} | env
        self._process = _context.Process(target=_main, args=(program, arguments, str(cwd), env, name))
        self._process.start()

    def wait_for(self, text, timeout=120):
        assert self.reaches(text, timeout), self._log.read_text()

    def reaches(self, text, timeout=120):
        """False if it ends, or the time does, before it has printed that."""
        deadline = time.monotonic() + timeout
        while self._process.is_alive() and time.monotonic() < deadline and text not in self._log.read_text():
            time.sleep(0.05)
        return text in self._log.read_text()

    def signal(self, number):
        os.kill(self._process.pid, number)

    def finish(self, timeout=600):
        self._process.join(timeout)
        hung = self._process.is_alive()
        if hung:
            self._process.kill()
        output = self._log.read_text()
        self._log.unlink()
        assert not hung, f"still running after {timeout} s:\n{output}"
        return Finished(self._process.exitcode, output)


def _main(program, arguments, cwd, env, log):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None  # Remembered from the fork server's TMPDIR.
    sys.path[:0] = filter(None, env.get("PYTHONPATH", "").split(os.pathsep))
    with Path(log).open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    multiprocessing.set_start_method(None, force=True)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv = [program, *arguments]
    if first := env.get("TEST_IMPORT_FIRST"):
        importlib.import_module(first)
    module, entry = PROGRAMS[program]
    getattr(importlib.import_module(module), entry)(prog_name=program)
