"""`dbt-hodor prune`"""

from __future__ import annotations

from contextlib import closing

import click

from hodor.api.values import HodorError
from hodor.cli.archive import days_ago_ms
from hodor.cli.project import common_options, installed
from hodor.cli.terminal import counted, show, show_json, warn


@click.command()
@click.option("--keep-days", type=click.IntRange(0, 36500), metavar="N", help="Default: the lookback.")
@click.option("--yes", is_flag=True, help="Delete. Without this, only count.")
@common_options
def prune(project: list[str], keep_days: int | None, yes: bool, as_json: bool) -> None:
    """Delete this project's and target's old records."""
    with installed(project) as installation:
        scope, lookback = installation.scope, installation.settings.lookback_days
        if keep_days is None and yes and installation.settings.problems:
            raise HodorError(
                "Nothing was deleted, since the lookback may not be the one you meant."
                " Mend the settings, or give --keep-days."
            )
        days = lookback if keep_days is None else keep_days
        if days < lookback:
            warn(
                f"--keep-days {days} is shorter than the lookback of {counted(lookback, 'day')}."
                " A node whose last build is deleted builds again."
            )
        with closing(installation.store(read_only=not yes)) as store:
            count = store.prune(scope, days_ago_ms(days), dry_run=not yes)
    if as_json:
        show_json(scope._asdict() | {"keep_days": days, "records": count, "deleted": yes})
        return
    which = f"{counted(count, 'record')}: {'/'.join(scope)}, records older than {counted(days, 'day')}."
    if yes:
        show([f"Deleted {which}"])
    else:
        show([f"Would delete {which}", *["Run again with --yes to delete them."] * bool(count)])
