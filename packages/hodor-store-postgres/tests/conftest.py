import uuid

import pytest

from tests.support.postgres import new_database


@pytest.fixture(scope="module")
def database():
    return new_database()


@pytest.fixture
def schema():
    """The name of a schema that does not exist yet."""
    return f"s_{uuid.uuid4().hex[:8]}"
