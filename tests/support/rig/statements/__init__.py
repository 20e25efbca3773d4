"""The statements that Sail lacks. Importing a module registers its handlers; the first match wins."""

# `clones` comes before `create`, whose CREATE TABLE would also match a clone.
from tests.support.rig.statements import clones  # isort: skip
from tests.support.rig.statements import alter, create, describe, history, routines, tags, writes

__all__ = ["alter", "clones", "create", "describe", "history", "routines", "tags", "writes"]
