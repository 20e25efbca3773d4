"""Real dbt-postgres with hodor, against plain dbt. Each build carries many independent cases."""

from tests.postgres.twins import Twins, built

VIEW = "{{ config(materialized='view') }}"
ROWS = "as select id, 'a' as label from generate_series(1, 3) as id"


def test_every_kind_of_node(tmp_path):
    twins = Twins(
        tmp_path,
        {
            "seeds/kinds.csv": "kind,title\n1,One\n2,Two\n",
            "models/stg.sql": VIEW + "select id, kind, at from raw.orders where label like 'a%'",
            "models/orders.sql": "select s.id, s.at, k.title, now() as loaded_at"
            " from {{ ref('stg') }} s left join {{ ref('kinds') }} k using (kind)",
            "models/on_orders.sql": VIEW + "select id, title from {{ ref('orders') }}",
            "models/titles.sql": "select distinct title from {{ ref('on_orders') }}",
            "models/title_count.sql": "select count(*) as n from {{ ref('titles') }}",
            "models/recent.sql": "{{ config(materialized='incremental', unique_key='id') }}"
            "select id, at from {{ ref('stg') }}"
            "{% if is_incremental() %} where at > (select max(at) from {{ this }}){% endif %}",
            "models/capitals.sql": "{{ config(alias='Mixed Case', unlogged=true) }}"
            'select "Id" from "Raw"."Quoted.Name"',
            "models/monthly.sql": "select date_trunc('month', at) as month, to_char(min(at), 'YYYY') as year,"
            " coalesce(string_agg(concat(id, ''), ',' order by id), '') as ids from raw.orders group by 1",
            "snapshots/history.sql": "{% snapshot history %}"
            "{{ config(unique_key='id', strategy='check', check_cols=['kind'],"
            " state={'lag_tolerance': '0s'}) }}"
            "select id, kind from raw.orders{% endsnapshot %}",
            "tests/few.sql": "{{ config(severity='warn') }} select id from {{ ref('orders') }} where id > 1",
            "tests/titled.sql": "select 1 from {{ ref('titles') }} where title is null",
        },
    )
    twins.sql(
        "create schema raw; create table raw.orders as select id, 1 as kind, 'a' as label,"
        " date '2020-01-01' + id as at from generate_series(1, 3) as id;"
        ' create schema "Raw"; create table "Raw"."Quoted.Name" as select 1 as "Id"'
    )
    first = twins.dbt()
    assert first.exit_code == 0 and set(first.reasons.values()) == {"no_history"}, first.output
    # An incremental model renders differently once its table exists.
    assert set(built(twins.dbt())) <= {"recent"}

    twins.sql("insert into raw.orders values (4, 1, 'a', '2020-02-01')")
    new_data = "new_upstream_data"
    assert built(twins.dbt()) == {
        **dict.fromkeys(["orders", "titles", "recent", "monthly", "history", "few"], new_data),
        "on_orders": "relation_missing",
    }

    twins.sql("vacuum freeze")
    run = twins.dbt()
    assert built(run) == {} and run.statuses["few"] == "warn"


def test_every_kind_of_change(tmp_path):
    writes = {
        "inserted": "insert into raw.inserted values (4, 'b')",
        "updated": "update raw.updated set label = 'b' where id = 1",
        "deleted": "delete from raw.deleted where id = 1",
        "truncated": "truncate raw.truncated",
        "replaced": "drop table raw.replaced; create table raw.replaced as select 1 as id, 'b' as label",
        "widened": "alter table raw.widened add extra int",
        "retyped": "alter table raw.retyped alter id type bigint",
    }
    contract = {
        "config": {"contract": {"enforced": True}},
        "columns": [{"name": "id", "data_type": "int", "constraints": [{"type": "primary_key"}]}],
    }
    to_parent = {"type": "foreign_key", "to": "ref('parent')", "to_columns": ["id"]}
    child = contract | {"columns": [{"name": "id", "data_type": "int", "constraints": [to_parent]}]}
    documented = {"description": "Kept", "config": {"persist_docs": {"relation": True}}}
    models = {name: f"select * from raw.{name}" for name in (*writes, "untouched", "parted", "outside_view")}
    models |= {
        "bare_name": "select * from in_public",
        "calls_changed": "select raw.changed(1) as n",
        "calls_reader": "select raw.reader() as n",
        "calls_steady": "select raw.steady(1) as n",
        "calls_procedural": "select raw.procedural() as n",
        "reads_catalog": "select count(*) > 0 as some from pg_class",
        "reads_secured": "select * from raw.secured",
        "edited": "select 1 as id",
        "redefined": VIEW + "select 1 as id",
        "granted": "{{ config(grants={'select': ['public']}) }} select 1 as id",
        "documented": "select 1 as id",
        "parent": "select id from raw.inserted",
        "child": "-- {{ ref('parent') }}\nselect 1 as id",
    }
    properties = [
        {"name": "parent"} | contract,
        {"name": "child"} | child,
        {"name": "documented"} | documented,
    ]
    files = {f"models/{name}.sql": sql for name, sql in models.items()}
    twins = Twins(tmp_path, files | {"models/properties.yml": {"models": properties}})
    twins.sql(
        "create schema raw;"
        + "".join(f"create table raw.{name} {ROWS};" for name in (*writes, "untouched", "secured"))
        + f"""
        create table public.in_public {ROWS};
        alter table raw.secured enable row level security;
        create table raw.parted (id int) partition by list (id);
        create table raw.part partition of raw.parted default;
        create view raw.outside_view as select id from raw.updated where label in ('a', 'c');
        create function raw.changed(n int) returns int language sql as 'select n + 1';
        create function raw.steady(n int) returns int language plpgsql immutable as 'begin return n; end';
        create function raw.reader() returns bigint language sql as 'select count(*) from raw.deleted';
        create function raw.procedural() returns int language plpgsql as 'begin return 1; end';
        """
    )
    first = twins.dbt()
    assert first.exit_code == 0, first.output
    unknown = dict.fromkeys(["calls_procedural", "reads_catalog", "reads_secured"], "unknown_upstream")
    assert built(twins.project.dbt()) == unknown

    twins.sql(
        ";".join(writes.values())
        + """;
        insert into raw.part values (1);
        delete from public.in_public;
        create or replace function raw.changed(n int) returns int language sql as 'select n + 2';
        update analytics.edited set id = 2;
        create or replace view analytics.redefined as select 2 as id;
        revoke select on analytics.granted from public;
        comment on table analytics.documented is 'Lost';
        """
    )
    new_data = [*writes, "parted", "outside_view", "bare_name", "calls_reader", "parent"]
    assert built(twins.dbt()) == {
        **unknown,
        **dict.fromkeys(new_data, "new_upstream_data"),
        **dict.fromkeys(["edited", "redefined", "granted", "documented", "child"], "target_modified"),
        "calls_changed": "upstream_code_changed",
    }
