"""The scenarios in suites/: after each round, the warehouse and the results are plain dbt's."""

from pathlib import Path

from tests.support.cases import suites_as_tests

globals().update(suites_as_tests(Path(__file__).parent / "suites"))
