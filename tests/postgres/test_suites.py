"""The scenarios in suites/, on Postgres: owners, grants, indexes and constraints are compared too."""

from pathlib import Path

from tests.support.cases import suites_as_tests

globals().update(suites_as_tests(Path(__file__).parent / "suites"))
