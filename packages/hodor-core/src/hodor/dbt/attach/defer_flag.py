"""dbt's `--defer` and `--no-defer`: what the user asked for, and what dbt's resolvers are shown."""

from __future__ import annotations

import copy
import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource
from dbt.cli.flags import Flags

from hodor.dbt.patching import intercepted

# dbt's results cannot tell `--no-defer` from its default. A retry passes over keys that it does not know.
_REMEMBERED = "hodor_no_defer"


def is_left_to_hodor(task: Any) -> bool:
    """`--no-introspect` asks for a compile that needs no warehouse."""
    return not task.args.defer and getattr(task.args, "introspect", True) and not _was_refused(task)


def remembering_no_defer(task: Any) -> AbstractContextManager[None]:
    # Read now: the run replaces the results that a retry has it from.
    refused = not task.args.defer and _was_refused(task)

    def remember(get_result: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        result = get_result(*args, **kwargs)
        if refused:
            result.args[_REMEMBERED] = True
        return result

    return intercepted(task, "get_result", remember)


class _Deferring(Flags):  # type: ignore[misc]
    """Properties, so that `invocation_args_dict` still shows what was typed."""

    defer = property(lambda self: True)
    favor_state = property(lambda self: False)


@contextmanager
def resolving_as_deferred(config: Any) -> Iterator[None]:
    """The task keeps the real flags for run_results.json: with `--defer`, a retry would need a state."""
    flags = config.args
    config.args = copy.copy(flags)
    object.__setattr__(config.args, "__class__", _Deferring)
    try:
        yield
    finally:
        config.args = flags


def _was_refused(task: Any) -> bool:
    context = click.get_current_context(silent=True)
    if context is not None and context.command.name == "retry":
        folder = context.obj["flags"].STATE or task.config.target_path
        results = Path(task.config.project_root, folder, "run_results.json")
        if json.loads(results.read_bytes())["args"].get(_REMEMBERED):
            return True
    while context is not None:
        if context.get_parameter_source("defer") not in (None, ParameterSource.DEFAULT):
            return True
        context = context.parent
    return False
