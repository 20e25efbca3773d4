import pytest

from hodor import Relation
from hodor.dbt.deferral import keep_writes_here

BASE, OWN = '"wh"."main"."Log"', '"wh"."dev"."Log"'


def sent(template):
    moves = [(Relation("wh", "main", "Log"), Relation("wh", "dev", "Log"))]
    return keep_writes_here(template.format(w=BASE, r=BASE), moves, lambda part: f'"{part}"')


@pytest.mark.parametrize(
    "template",
    [
        "DELETE FROM {w} where id in (select id from {r})",
        "insert into {w} select * from {r}",
        "insert overwrite table {w} select 1",
        "update\n{w} set n = 1 from {r} as b",
        "merge into {w} t using {r} s on true",
        "truncate table {w}",
        "drop table if exists {w} cascade",
        "create or replace table {w} as select 1 from x join {r} on true",
        "grant select (a, b) on table {w} to x",
        "create index i on {w} (n)",
        "comment on column {w}.n is 'x'",
        "create table x as select comment from y join z on {r}.a = 1, {r}",
    ],
)
def test_writes_stay_in_this_target_and_reads_go_to_the_base(template):
    assert sent(template) == template.format(w=OWN, r=BASE)


def test_a_name_put_together_by_hand():
    assert sent("delete from main.log") == f"delete from {OWN}"
    assert sent("delete from main.log_2") == "delete from main.log_2"
