"""Stand-ins for other releases of hodor and sqlglot."""

from pathlib import Path

from tests.support.entry_points import install_plugin

ANALYSED = "hodor.sql was imported"
_PLUGIN = Path(__file__).with_name("release_plugin.py")


def release(folder, number, analysis):
    """The environment of a release with that version number. Equal `analysis` names analyse alike.

    Each analysis gives its own shapes, and takes a comment `/*NAME: text*/` that bears its name for SQL.
    """
    site = folder / f"release_{number}"
    env = install_plugin(site, "release_plugin", _PLUGIN.read_text())
    for name in ("hodor-core", "sqlglot"):
        info = site / f"{name.replace('-', '_')}-{number}.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {number}\n")
    return env | {"ANALYSIS": analysis, "SAY_ON_IMPORT": ANALYSED}
