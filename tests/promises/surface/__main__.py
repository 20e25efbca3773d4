"""Prints the listing of the installed hodor."""

import tempfile
from pathlib import Path

import yaml

from tests.promises.surface import PARTS

WIDTH = 110


def _lines(owner, items):
    """YAML's own wrapping would break lines inside an item."""
    line = f"  {owner}: ["
    for item in items:
        text = yaml.safe_dump([item], default_flow_style=True, width=10_000).strip()[1:-1]
        if len(line + text) >= WIDTH and not line.endswith("["):
            yield line.rstrip()
            line = "    "
        line += f"{text}, "
    yield line.removesuffix(", ") + "]"


if __name__ == "__main__":
    print("# Written by running the release. Never edit it: see tests/promises/README.md.")
    for part, read in PARTS.items():
        print(f"{part}:")
        with tempfile.TemporaryDirectory() as folder:
            for owner, items in read(Path(folder)).items():
                print(*_lines(owner, items), sep="\n")
