"""Patches that take waste out of dbt without changing a result. `hodor_tune_dbt` turns them all off.

Each module's `PATCHES` has them by name. Under that name, `compat.OPTIONAL` lists what one needs of dbt.
"""

from __future__ import annotations

from contextlib import ExitStack
from importlib import import_module

import click
from dbt_common.events.base_types import EventLevel
from dbt_common.events.functions import fire_event
from dbt_common.events.types import Note

from hodor.dbt import compat

# Imported one by one, so that a name that dbt has dropped costs only the patches that need it.
_MODULES = ("interpreter", "templates", "contexts", "messages", "logs", "artifacts")
_TUNED = "hodor.tuned"


def tune_command() -> None:
    """Apply the patches that fit this dbt, until the running command ends. Never raises."""
    command = click.get_current_context(silent=True)
    if command is None or command.meta.get(_TUNED):
        return
    command.meta[_TUNED] = True
    stack = command.with_resource(ExitStack())
    applied, skipped = [], []
    for module in _MODULES:
        try:
            for name, apply in import_module(f"{__name__}.{module}").PATCHES.items():
                if lacking := compat.lacking(compat.OPTIONAL.get(name, {})):
                    skipped.append(f"{name} ({lacking[0]} differs)")
                else:
                    stack.enter_context(apply())
                    applied.append(name)
        except Exception as error:
            skipped.append(f"{module} ({type(error).__name__}: {error})")
    report = f"dbt-hodor tuned: {', '.join(applied)}. Left as it is: {', '.join(skipped) or 'nothing'}."
    fire_event(Note(msg=report), level=EventLevel.DEBUG)
