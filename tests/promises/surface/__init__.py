"""Lists the installed hodor's public surface, and compares it with a release's. See ../README.md."""

from functools import partial
from pathlib import Path

import yaml

from tests.promises.surface import commands, names, outputs, settings

RELEASES = sorted(Path(__file__).parent.glob("releases/*.yml"))
PARTS = {
    "names": names.public_names,
    "hooks": names.hooks,
    "commands": commands.commands,
    "settings": settings.core,
    "configs": settings.configs,
    "outputs": outputs.outputs,
    **{f"plugin {name}": partial(settings.plugin, name) for name in ("duckdb", "delta", "postgres")},
}


def assert_kept(part, folder):
    assert RELEASES
    now = PARTS[part](folder)
    found = [text for path in RELEASES for text in breaks(yaml.safe_load(path.read_text())[part], now)]
    assert not found, "\n".join(found)


def breaks(released, now):
    """What would break a program that was written against `released`."""
    for owner, items in released.items():
        if owner not in now:
            yield f"{owner} is gone"
            continue
        for item in items:
            if not item.startswith("needs ") and not any(_serves(new, item) for new in now[owner]):
                yield f"{owner} lost: {item}"
        yield from (
            f"{owner} now {new}" for new in now[owner] if new.startswith("needs ") and new not in items
        )


def _serves(new, old):
    if not (new.startswith("order ") and old.startswith("order ")):
        return new == old
    return [word for word in new.split() if word in old.split()] == old.split()
