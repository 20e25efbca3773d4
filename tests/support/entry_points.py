"""Installing a one-file hodor plugin for the dbt processes of a test."""


def install_plugin(folder, name, source):
    """Returns the environment in which dbt finds it, through a real entry point."""
    info = folder / f"{name}-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[hodor]\n{name} = {name}\n")
    (folder / f"{name}.py").write_text(source)
    return {"PYTHONPATH": str(folder)}
