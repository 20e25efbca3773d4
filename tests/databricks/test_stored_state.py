"""State that a release wrote, in the Delta table that it created."""

from contextlib import closing

import pytest

from hodor import StoreContext
from hodor_delta import hodor_stores
from tests.promises.state import FORMATS
from tests.support.project import Project


@pytest.mark.parametrize("state", FORMATS, ids=lambda state: state.name)
def test_it_opens_whole_and_is_explained(state, workspace, databricks, tmp_path):
    schema = workspace.new_schema(workspace.catalog)
    table = f"`{workspace.catalog}`.`{schema}`.`hodor_state`"
    workspace.sql(state.text("delta.sql").replace("`main`.`ops`.`hodor_state`", table).rstrip(";\n"))
    workspace.sql(state.load().insert(table, lambda text: text.replace("\\", "\\\\").replace("'", "\\'")))
    context = StoreContext(schema=schema, profile=databricks.profile, warehouse=databricks)
    with closing(hodor_stores()["delta"](context)) as store:
        state.assert_opens_whole(store)

    target = workspace.target(workspace.catalog, schema, hodor_schema=schema)
    state.assert_answers(Project(tmp_path, {"prod": target}, env=workspace.env), ("explain", "report"))
