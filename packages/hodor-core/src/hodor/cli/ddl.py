"""`dbt-hodor ddl`"""

from __future__ import annotations

import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from hodor.api.protocols import Store, SupportsDDL
from hodor.api.values import HodorError
from hodor.cli.project import common_options, installed
from hodor.cli.terminal import show, show_json, warn
from hodor.config import parsing
from hodor.config.masking import MASK, mask_names
from hodor.config.plugins import Plugins
from hodor.config.settings import read_settings
from hodor.dbt.compat import STORE_EXAMPLES, STORE_WITHOUT_A_PROJECT


def _name(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    try:
        return None if value is None else parsing.name_part(value)
    except ValueError as forms:
        raise click.BadParameter(f"{parsing.shown_setting(value)}; use {forms}.") from None


@click.command()
@click.option("--store", metavar="NAME", help=f"The kind of store, such as {STORE_EXAMPLES}.")
@click.option("--database", metavar="NAME", callback=_name, help="The catalog or database.")
@click.option("--schema", metavar="NAME", callback=_name, help="The schema.")
@click.option("--table", metavar="NAME", callback=_name, help="The table.")
@common_options
def ddl(project: list[str], as_json: bool, store: str | None, **names: str | None) -> None:
    """Print the state table's CREATE statement.

    With --database and --schema it needs no project, and means --store delta unless told otherwise.
    """
    typed: dict[str, Any] = names | {"store": store and parsing.label(store).strip().lower()}
    given = {key: value for key, value in typed.items() if value}
    if names["database"] and names["schema"]:
        plugins = Plugins(warn)
        settings = replace(read_settings({}, os.environ, plugins.settings), **given)
        for problem in settings.problems:
            warn(problem)
        name = settings.store or STORE_WITHOUT_A_PROJECT
        opened = plugins.store(name, settings, project_dir=Path(), profile={}, warehouse=None, read_only=True)
        statements = _statements(name, opened)
    else:
        with installed(project) as installation:
            installation.settings = replace(installation.settings, **given)
            name = installation.store_name()
            statements = _statements(name, installation.store(read_only=True))
    if mask_names(statements) != statements:
        warn(f"A name holds a secret variable's value. Put that in place of {MASK} before you run this.")
    if as_json:
        show_json({"store": name, "ddl": statements})
    else:
        show(statements.expandtabs().splitlines())


def _statements(name: str, store: Store) -> str:
    with closing(store):
        if not isinstance(store, SupportsDDL):
            raise HodorError(f"The {name} store has no CREATE statement to print.")
        return store.ddl()
