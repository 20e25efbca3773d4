"""One virtual environment for hodor and one for the peer, with the same dbt, adapter and drivers."""

from __future__ import annotations

import shutil
import subprocess
import sys
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]
PEER = "dbt-hodor==0.3.0"
_OWN_PACKAGES = ("dbt-hodor", "hodor-core", "hodor-store-delta", "hodor-store-duckdb")


@cache
def environment(folder: Path, adapter: str, *, peer: bool) -> Path:
    """The `bin` folder of an environment with nothing more than the adapter and one of the plugins.

    Whatever else is installed beside dbt, such as pandas, gets imported and would be measured too.
    """
    root = folder / f"{'peer' if peer else 'hodor'}-{adapter}"
    folder.mkdir(parents=True, exist_ok=True)
    pins = folder / "constraints.txt"
    pins.write_text("\n".join(_installed_versions()))
    if not root.exists():
        _uv("venv", "--python", sys.executable, root)
    packages = (*_OWN_PACKAGES, *["hodor-store-postgres"] * (adapter == "postgres"))
    own = [f"--editable={REPOSITORY / 'packages' / name}" for name in packages]
    install = (
        "pip",
        "install",
        "--python",
        root,
        "--compile-bytecode",
        "--no-sources",
        "--constraints",
        pins,
    )
    _uv(*install, "dbt-core", f"dbt-{adapter}", *([PEER] if peer else own))
    if not peer:
        subprocess.run([root / "bin/python", "-m", "compileall", "-q", REPOSITORY / "packages"], check=True)
    return root / "bin"


def _installed_versions() -> set[str]:
    found = ((package.name.lower().replace("_", "-"), package.version) for package in distributions())
    return {f"{name}=={version}" for name, version in found if "hodor" not in name}


def _uv(*arguments: str | Path) -> None:
    uv = shutil.which("uv")
    if uv is None:
        raise SystemExit("The benchmarks install their environments with uv, which is not on PATH.")
    # Without --no-config, the workspace would offer its own dbt-hodor for the peer.
    subprocess.run([uv, "--no-config", "--quiet", *arguments], check=True)
