from contextlib import closing
from importlib.util import find_spec

import pytest

from hodor.testing import dbt_warehouse
from hodor_delta import hodor_probe
from tests.databricks.tables import Schema
from tests.databricks.workspace import open_workspace


@pytest.fixture(scope="session")
def workspace(tmp_path_factory):
    if find_spec("pysail") is None:
        pytest.skip("needs the `databricks` dependency group")
    with closing(open_workspace(tmp_path_factory.mktemp("rig"))) as workspace:
        yield workspace


@pytest.fixture
def rig(workspace):
    if workspace.rig is None:
        pytest.skip("needs the rig's controls")
    workspace.rig.take_statements()
    yield workspace.rig
    workspace.rig.reset()


@pytest.fixture(scope="module")
def databricks(workspace):
    """A `Warehouse` on the unpatched adapter."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (workspace.env | {"DO_NOT_TRACK": "1"}).items():
            patch.setenv(name, value)
        with dbt_warehouse(workspace.target(workspace.catalog, "default")) as warehouse:
            yield warehouse


@pytest.fixture
def probe(databricks):
    return hodor_probe(databricks)


@pytest.fixture
def schema(workspace, probe):
    return Schema(workspace, probe, workspace.catalog)
