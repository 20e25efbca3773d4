"""The scenarios in suites/, on Postgres: owners, grants, indexes and constraints are compared too."""

from pathlib import Path

import pytest

from tests.support import twin

SUITES = sorted((Path(__file__).parent / "suites").glob("*.yml"))


@pytest.mark.parametrize("path", SUITES, ids=lambda path: path.stem)
def test_suite(path, tmp_path):
    twin.assert_passes(path, tmp_path)
