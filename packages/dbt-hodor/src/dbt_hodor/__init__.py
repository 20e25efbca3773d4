"""dbt imports this on every command, so it loads nothing until a command that builds or compiles."""

import os
import sys

from dbt.flags import get_flags
from dbt.plugins import dbtPlugin

_COMMANDS = ("run", "build", "test", "seed", "snapshot", "retry", "compile", "show")


class _Hodor(dbtPlugin):  # type: ignore[misc]
    def initialize(self) -> None:
        off = os.environ.get("HODOR_MODE", "").strip().lower() in ("off", "false")
        if off or getattr(get_flags(), "WHICH", None) not in _COMMANDS:
            return
        try:
            from hodor.dbt.plugin import install

            install()
        except Exception as error:
            print(f"dbt-hodor warning: hodor is off, as it could not be loaded: {error!r}", file=sys.stderr)


plugins = [_Hodor]
