"""State that a release wrote opens whole, and gives what it gave that release."""

from contextlib import closing

import pytest

from hodor import StoreContext
from hodor_duckdb import hodor_stores
from tests.promises.state import FORMATS


@pytest.fixture(params=FORMATS, ids=lambda state: state.name)
def state(request):
    return request.param.load()


@pytest.fixture
def project(state, tmp_path):
    project = state.project(tmp_path)
    project.execute(state.text("duckdb.sql") + state.insert("hodor_state"), ".hodor/state.duckdb")
    return project


def test_it_opens_whole_and_is_explained(state, project):
    with closing(hodor_stores()["duckdb"](StoreContext(project_dir=project.root))) as store:
        state.assert_opens_whole(store)
    state.assert_answers(project)


def test_it_gives_the_same_reuse_and_clones(state, project):
    state.assert_next_runs(project)
