"""The commands and flags of `dbt-hodor`, as its help gives them."""

import re

from tests.support.project import Project

_OPTION = re.compile(r"^  (-[\w-]+(?:, -[\w-]+)*)(?: (\S+))?(.*(?:\n {4,}.*)*)", re.MULTILINE)


def commands(folder):
    project = Project(folder)

    def help_of(command):
        done = project.hodor(f"{command} --help")
        assert done.exit_code == 0, done.output
        return done.output

    main = help_of("")
    names = re.findall(r"^  (\w\S*)", main.partition("\nCommands:")[2], re.MULTILINE)
    return {"dbt-hodor": _flags(main)} | {f"dbt-hodor {name}": _flags(help_of(name)) for name in names}


def _flags(text):
    usage, *_ = text.splitlines()
    arguments = usage.partition("[OPTIONS]")[2]
    items = ["takes arguments"] * bool(arguments)
    items += [f"needs {word}" for word in re.sub(r"\[.*?\]\.*", "", arguments).split()]
    for flags, value, about in _OPTION.findall(text.partition("\nOptions:")[2]):
        for flag in flags.split(", "):
            items += [f"{flag} VALUE"] * bool(value) + [flag] * (not value or value.startswith("["))
        items += [f"needs {flags}"] * bool(re.search(r"required\]", about))
    return items
