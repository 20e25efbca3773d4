"""The Postgres plugin's share of the promises in tests/promises."""

from contextlib import closing

import pytest

from hodor import StoreContext
from hodor_postgres import hodor_stores
from tests.promises.state import FORMATS
from tests.promises.surface import assert_kept
from tests.support.postgres import new_database


def test_no_released_setting_or_store_is_lost(tmp_path):
    assert_kept("plugin postgres", tmp_path)


@pytest.mark.parametrize("state", FORMATS, ids=lambda state: state.name)
def test_released_state_opens_whole_and_gives_what_it_gave(state, tmp_path):
    database = new_database()
    database.sql(state.text("postgres.sql") + state.load().insert("ops.hodor_state"))
    context = StoreContext(database=database.name, schema="ops", settings=database.settings())
    with closing(hodor_stores()["postgres"](context)) as store:
        state.assert_opens_whole(store)

    settings = database.settings() | {"store": "postgres", "database": database.name, "schema": "ops"}
    project = state.project(tmp_path, **{f"HODOR_{key.upper()}": value for key, value in settings.items()})
    state.assert_answers(project)
    state.assert_next_runs(project)
