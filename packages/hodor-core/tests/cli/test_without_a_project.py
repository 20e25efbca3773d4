import subprocess
import sys
from importlib.metadata import version

import pytest
from click.testing import CliRunner

from hodor.cli import main

RUN = "import sys; from hodor.cli import main; main(sys.argv[1:], 'dbt-hodor', standalone_mode=False)"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [(["--version"], f"dbt-hodor {version('hodor-core')}"), (["plan", "-h"], "--selection")],
)
def test_dbt_is_not_imported(arguments, expected):
    script = f"{RUN}; assert not {{'dbt', 'sqlglot', 'jinja2'}} & set(sys.modules)"
    assert expected in subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)


def test_plan_keeps_a_selection_that_is_joined_to_its_flag():
    given = main.commands["plan"].make_context("plan", ["-sstg_hits", "-tdev"]).params
    assert (given["build_flags"], given["target"]) == (("-s", "stg_hits"), "dev")


def test_plan_refuses_a_selection_without_a_value():
    done = CliRunner().invoke(main, ["plan", "-s", "--exit-code"])
    assert done.exit_code == 2 and "'-s' requires an argument" in done.output


def test_a_closed_pipe_is_quiet():
    script = (
        "import sys; from hodor.cli import main; from hodor.cli.terminal import show;"
        "main.command('talk')(lambda: (sys.stdin.read(), show(['line'] * 9))); main(['talk'])"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        process.stdout.close()
        process.stdin.close()
        assert process.stderr.read() == b""
