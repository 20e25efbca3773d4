"""How fast hodor is, against plain dbt and against the dbt-hodor on PyPI. Run `python -m benchmarks`."""
