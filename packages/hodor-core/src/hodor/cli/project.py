"""The options that every command takes, and opening the project that they find."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial, wraps
from typing import TYPE_CHECKING, Any

import click

from hodor.cli.archive import Archive
from hodor.cli.terminal import masking, warn
from hodor.config.masking import mask_without_profile

if TYPE_CHECKING:
    from hodor.dbt.installation import Installation

_OPTIONS = {
    "project_dir": ("--project-dir", "DIR", "The folder with dbt_project.yml."),
    "profiles_dir": ("--profiles-dir", "DIR", "The folder with profiles.yml."),
    "profile": ("--profile", "NAME", "The profile, instead of the project's."),
    "target": ("-t --target", "NAME", "The target, instead of the profile's default."),
    "vars": ("--vars", "YAML", "Variables, as for dbt."),
}


def common_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add --json, and dbt's options. Those that were typed for dbt come as `project`, a list of arguments."""

    @wraps(command)
    def with_project(**values: Any) -> None:
        masking.set(partial(mask_without_profile, profiles_dir=values["profiles_dir"]))
        project = []
        for name, (flags, _, _) in _OPTIONS.items():
            if (value := values.pop(name)) is not None:
                project += [flags.split()[-1], value]
        command(project=project, **values)

    for flags, metavar, text in reversed(_OPTIONS.values()):
        click.option(*flags.split(), metavar=metavar, help=text)(with_project)
    return click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")(with_project)


@contextmanager
def installed(project: Sequence[str], on_problem: Callable[[str], None] = warn) -> Iterator[Installation]:
    from hodor.dbt.installation import Installation
    from hodor.dbt.project import open_project

    with open_project(project) as (config, adapter):
        installation = Installation(config, adapter, on_problem)
        masking.set(installation.scrub)
        for problem in installation.settings.problems:
            installation.warn(problem)
        try:
            yield installation
        finally:
            installation.warehouse.release()


@contextmanager
def reading(project: Sequence[str]) -> Iterator[Archive]:
    with installed(project) as installation, closing(installation.store(read_only=True)) as store:
        yield Archive(store, installation.scope)
