"""The `dbt-hodor` command. dbt is imported only by the commands that open a project, once they run."""

from __future__ import annotations

import io
import sys
from typing import Any

import click

from hodor.cli.ddl import ddl
from hodor.cli.doctor import doctor
from hodor.cli.explain import explain
from hodor.cli.plan import plan
from hodor.cli.prune import prune
from hodor.cli.report import report
from hodor.cli.terminal import error_text, one_message


class _Commands(click.Group):
    """The one place where an error becomes a message."""

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            # dbt checks the project's options, and its own usage line would mislead.
            ours = error.ctx if error.ctx and error.ctx.find_root() is ctx else None
            raise click.UsageError(one_message(error_text(error)), ours) from None
        except (click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except Exception as error:
            raise click.ClickException(one_message(error_text(error))) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="hodor-core", prog_name="dbt-hodor", message="%(prog)s %(version)s")
def main() -> None:
    """See what hodor decided in your dbt runs, and look after its state table."""


for _command in (ddl, doctor, explain, plan, prune, report):
    main.add_command(_command)
