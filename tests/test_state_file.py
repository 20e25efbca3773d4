from tests.support.project import Project


def test_an_empty_state_file_heals_in_a_run_and_not_before(tmp_path):
    shop = Project(tmp_path)
    shop.write({"models/a.sql": "select 1 as n", ".hodor/state.duckdb": ""})
    assert "No problems found" in shop.hodor("doctor").output
    assert [file.stat().st_size for file in (tmp_path / ".hodor").iterdir()] == [0]
    first, second = shop.dbt(), shop.dbt()
    assert (first.warnings, first.actions, second.actions) == ([], {"a": "build"}, {"a": "reuse"})
