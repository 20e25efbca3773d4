import threading
import time
from contextlib import contextmanager

import pytest

from hodor import Column, Function, Missing, Relation, Table, Unknown, View
from hodor.testing import dbt_warehouse
from hodor_postgres import hodor_probe


class Bench:
    """A schema in which an admin runs SQL, and a probe that looks at it."""

    def __init__(self, database, schema, probe):
        self.database, self.schema, self.probe = database, schema, probe
        database.sql(f"create schema {schema}")

    def sql(self, statements):
        with self.connect(autocommit=True) as connection:
            cursor = connection.execute(statements)
            return cursor.fetchall() if cursor.description else []

    def connect(self, **options):
        return self.database.connect(options=f"-c search_path={self.schema}", **options)

    def relation(self, name):
        return Relation(self.database.name, self.schema, name)

    def state(self, name="t"):
        return self.probe.inspect([self.relation(name)])[self.relation(name)]

    def function(self, name):
        return self.probe.functions([name])[name]

    @contextmanager
    def probing(self, login, timeout_seconds=60, **profile):
        with dbt_warehouse(login.target(**profile), timeout_seconds) as warehouse:
            self.probe = hodor_probe(warehouse)
            yield warehouse


class AsAdmin:
    @pytest.fixture(scope="class")
    @classmethod
    def probe(cls, database):
        with dbt_warehouse(database.target()) as warehouse:
            yield hodor_probe(warehouse)

    @pytest.fixture
    def bench(self, database, schema, probe):
        return Bench(database, schema, probe)


class TestVersions(AsAdmin):
    def test_whatever_a_query_can_tell_apart_has_another_version(self, bench):
        queries = """
            null::text x | ''::text x | ' '::text x | 'a'::text x | 'A'::text x | 'a'::text y
            | 'a'::text collate "POSIX" x | 'a'::varchar(5) x | 'a'::varchar(6) x | 1 x | 1::bigint x
            | 1.0 x | 1.00 x | 0::float8 x | '-0'::float8 x | 0.3::float8 x | 0.1::float8 + 0.2::float8 x
            | interval '1 day' x | interval '24 hours' x | '{}'::int[] x | null::int[] x | '{null}'::int[] x
            | '[2:2]={1}'::int[] x | '{1}'::int[] x | '{"a":1}'::json x | '{"a": 1}'::json x
            | 'a,b' x, 'c' y | 'a' x, 'b,c' y | 1 t, 1 hash | 1 t, 2 hash | 1 x where false | where true
            | 1 x from generate_series(1, 2) | 2 x from generate_series(1, 2)
        """.split("|")  # noqa: SIM905
        bench.sql(";".join(f"create table t{n} as select {query}" for n, query in enumerate(queries)))
        assert len({bench.state(f"t{n}").version for n in range(len(queries))}) == len(queries)

    @pytest.mark.parametrize(
        "change",
        [
            "alter type mood add value 'calm' before 'sad'",
            "alter type pair rename attribute a to b",
            "alter type mood rename value 'glad' to 'happy'",
        ],
    )
    def test_nested_types_are_part_of_the_version(self, bench, change):
        bench.sql(
            "create type mood as enum ('sad', 'glad'); create domain moods as mood[];"
            " create type pair as (a int, m moods); create table t as select array[(1, '{sad}')::pair] x"
        )
        before = bench.state().version
        bench.sql(change)
        assert bench.state().version != before

    def test_maintenance_changes_nothing(self, bench):
        bench.sql("create table t as select generate_series(1, 500) id; delete from t where id % 2 = 0")
        before = bench.state()
        for statement in (
            "vacuum t",
            "vacuum freeze t",
            "vacuum full t",
            "analyze t",
        ):
            bench.sql(statement)
            assert bench.state() == before, statement

    def test_an_index_shows_by_what_it_covers(self, bench):
        bench.sql("create table t as select 1 as id")
        states = [bench.state()]
        for statement in (
            "create index a on t (id)",
            "drop index a; create unique index a on t (id)",
            "drop index a; create index b on t (id)",
        ):
            bench.sql(statement)
            states.append(bench.state())
        assert len({state.version for state in states}) == 1
        assert len({state.indexes for state in states}) == 3 and states[1] == states[3]

    @pytest.mark.parametrize(
        "write",
        ["update t set id = id", "create table u as table t; drop table t; alter table u rename to t"],
    )
    def test_only_the_write_mark_shows_a_write_that_restores_the_rows(self, bench, write):
        bench.sql("create table t as select 1 id")
        before = bench.state()
        bench.sql(write)
        after = bench.state()
        assert after.version == before.version and after.write_mark != before.write_mark

    @pytest.mark.parametrize(
        "family",
        [
            "create table t (id int) partition by list (id); create table part partition of t default",
            "create table t (id int); create table part () inherits (t)",
        ],
    )
    def test_a_write_to_a_child_changes_its_parent(self, bench, family):
        bench.sql(family)
        before = bench.state().version
        bench.sql("insert into part values (1)")
        assert bench.state().version != before

    def test_a_materialized_view_changes_when_refreshed(self, bench):
        bench.sql("create table t as select 1 id; create materialized view m as table t")
        before = bench.state("m")
        bench.sql("insert into t values (2)")
        assert bench.state("m") == before
        bench.sql("refresh materialized view m")
        assert bench.state("m").version == bench.state("t").version != before.version

    def test_what_has_no_version(self, bench):
        bench.sql(
            "create foreign data wrapper nowhere; create server far foreign data wrapper nowhere;"
            " create foreign table remote (id int) server far; create sequence counter;"
            " create table spread (id int) partition by list (id);"
            " create table middle partition of spread default partition by list (id);"
            " create foreign table leaf partition of middle default server far;"
            " create table secured (id int); alter table secured enable row level security;"
            " create materialized view hollow as select 1 id with no data"
        )
        causes = {
            "remote": "foreign table",
            "spread": "partitions",
            "counter": "sequence",
            "secured": "row security",
            "hollow": "not populated",
        }
        for name, cause in causes.items():
            assert cause in bench.state(name).why
        assert bench.state("remote").columns == (Column("id", "integer"),)
        name = bench.database.name
        others = [Relation(name, "pg_catalog", "pg_class"), Relation(name, "information_schema", "tables")]
        states = bench.probe.inspect([*others, Relation("postgres", "public", "t")])
        assert [state.why for state in states.values()] == [
            "it is a system catalog",
            "it is a system catalog",
            "it is in another database",
        ]

    def test_letter_case_counts(self, bench):
        bench.sql('create table "T" ("Id" int)')
        assert bench.state("T").columns == (Column("Id", "integer"),)
        assert bench.state("t") == Missing()

    def test_annotations_survive_an_identical_rebuild(self, bench):
        build = (
            "create table tmp (id int primary key check (id > 0), parent int references parent);"
            " comment on column tmp.id is 'key'; drop table if exists t; alter table tmp rename to t"
        )
        bench.sql(f"create table parent (id int primary key); {build}")
        before = bench.state()
        bench.sql(build)
        assert bench.state().annotations == before.annotations
        seen = {before.annotations}
        for change in (
            "drop table parent cascade",
            "comment on table t is 'new'",
            "comment on column t.id is 'other'",
            "alter table t alter parent set not null",
        ):
            bench.sql(change)
            after = bench.state()
            assert after.annotations not in seen and after.version == before.version, change
            seen.add(after.annotations)

    def test_grants(self, bench):
        bench.sql("create table t (id int); create view v as table t")
        for name in ("t", "v"):
            before = bench.state(name)
            bench.sql(f"grant select on {name} to public")
            assert bench.state(name).grants != before.grants
            bench.sql(f"revoke select on {name} from public")
            assert bench.state(name) == before


class TestFunctions(AsAdmin):
    def test_built_ins(self, probe):
        pure = (
            "abs sum coalesce greatest nullif date_trunc to_char concat age pg_typeof unnest generate_series"
        )
        assert probe.functions(pure.split()) == dict.fromkeys(pure.split(), Function())
        changing = "now random nextval current_setting pg_relation_size has_table_privilege obj_description"
        assert probe.functions(changing.split()) == dict.fromkeys(changing.split(), Function(volatile=True))
        assert probe.functions(["table_to_xml"]) == {"table_to_xml": Function(volatile=True, opaque=True)}
        assert probe.functions([]) == {}

    def test_extensions(self, bench):
        bench.sql("create extension pgcrypto; create extension tablefunc")
        assert bench.function("gen_salt").volatile and bench.function("crosstab").opaque
        assert bench.function("crosstab").read_only and not bench.function("gen_salt").read_only
        digest = bench.function("digest")
        assert digest.definition and not digest.volatile and not digest.opaque

    @pytest.mark.parametrize(
        ("body", "query"),
        [
            ("as $$ -- it's; a note\n select max(id) from t; $$", "select max(id) from t"),
            ("return 1 + 2", "select (1 + 2)"),
            ("begin atomic select max(id) from t; end", ".t"),
        ],
    )
    def test_a_sql_body_is_one_query(self, bench, body, query):
        bench.sql(
            f"create table t (id int); create function f_{bench.schema}() returns int language sql {body}"
        )
        function = bench.function(f"f_{bench.schema}")
        assert not function.opaque and not function.volatile
        (found,) = function.bodies
        assert found.endswith(query) and len(bench.sql(found)) == 1

    @pytest.mark.parametrize(
        "rest",
        [
            "language sql as 'insert into t values (1) returning id'",
            "language sql as 'select 1; select 2'",
            "language sql set search_path from current as 'select id from t'",
            "language plpgsql stable as 'begin return 1; end'",
            "language plpgsql immutable as 'begin return (select max(id) from t); end'",
        ],
    )
    def test_what_cannot_be_seen_through_is_opaque(self, bench, rest):
        bench.sql(f"create table t (id int); create function f_{bench.schema}() returns int {rest}")
        assert bench.function(f"f_{bench.schema}").opaque

    def test_hidden_calls_show_in_the_bodies(self, bench):
        bench.sql(
            "create function plus(int, int) returns int language sql as 'select $1 + $2';"
            " create function twice(n int, at date default now()) returns int language plpgsql immutable"
            " as 'begin return (plus(n, abs(length(concat(n))))); end';"
            " create aggregate total(int) (sfunc = plus, stype = int, initcond = 0)"
        )
        twice, total = bench.function("twice"), bench.function("total")
        assert not twice.opaque and twice.bodies == ("select now()", 'select "plus"()')
        assert not total.opaque and total.bodies == ('select "plus"()',)

    def test_the_definition_follows_every_overload(self, bench):
        seen = []
        for signature, value in (("int", 1), ("int", 1), ("int", 2), ("text", 2)):
            bench.sql(
                f'create or replace function "Rate"({signature}) returns int language sql return {value}'
            )
            seen.append(bench.function("rate").definition)
        assert seen[0] == seen[1] and len(set(seen)) == 3


class TestClone(AsAdmin):
    def test_a_clone_keeps_columns_and_drops_dependent_views(self, bench):
        bench.sql(
            'create unlogged table t (id serial primary key, label varchar(3) collate "POSIX");'
            " insert into t (label) values ('a'); create table c (x int); create view v as table c"
        )
        source = bench.state()
        bench.probe.clone(bench.relation("t"), bench.relation("c"), version=source.version, independent=False)
        clone = bench.state("c")
        assert (clone.version, clone.annotations) == (source.version, "")
        assert bench.state() == source and bench.state("v") == Missing()
        assert bench.sql("select relpersistence from pg_class where oid = 'c'::regclass") == [("u",)]
        bench.sql("drop table t")

    def test_a_write_that_commits_during_the_call_stops_it(self, bench):
        bench.sql("create table t as select 1 id; create view c as select 1 mine")
        version = bench.state().version
        with bench.connect() as writer:
            writer.execute("lock t; insert into t values (2)")
            threading.Timer(0.3, writer.commit).start()
            with pytest.raises(Exception, match="has changed since it was recorded"):
                bench.probe.clone(bench.relation("t"), bench.relation("c"), version=version, independent=True)
        names = bench.sql("select relname from pg_class where relnamespace = current_schema::regnamespace")
        assert sorted(names) == [("c",), ("t",)] and isinstance(bench.state("c"), View)


class TestSessions:
    @pytest.fixture
    def bench(self, database, schema):
        return Bench(database, schema, None)

    def test_a_role_and_its_settings(self, bench):
        role = bench.database.new_role()
        bench.sql(
            "create table t as select 0.1::float8 + 0.2::float8 f, now() at, interval '1 day' i;"
            " alter table t add b bytea default 'a'; create table hidden (id int);"
            " create view v as select * from t where at > '2020-01-02 03:04+00';"
            f" grant usage on schema {bench.schema} to {role.user}; grant select on t, v to {role.user}"
        )
        with bench.probing(bench.database):
            usual, before = [bench.state(), bench.state("v")], bench.probe.environment()
        with bench.probing(role, search_path=f'{bench.schema},"Not, yet",$user'):
            assert bench.probe.environment().settings == before.settings
            assert bench.probe.environment().search_path == (
                "pg_catalog",
                bench.schema,
                "Not, yet",
                role.user,
            )
        settings = {
            "extra_float_digits": "-3",
            "timezone": "Asia/Tokyo",
            "datestyle": "German",
            "intervalstyle": "iso_8601",
            "bytea_output": "escape",
            "standard_conforming_strings": "off",
            "quote_all_identifiers": "on",
        }
        bench.sql(";".join(f"alter role {role.user} set {name} = '{to}'" for name, to in settings.items()))
        with bench.probing(role, search_path=bench.schema, autocommit=True) as warehouse:
            assert [bench.state(), bench.state("v")] == usual
            assert bench.state("hidden") == Unknown(
                f"the role {role.user} may not read it", (Column("id", "integer"),)
            )
            after = bench.probe.environment()
            assert after.time_zone == "Asia/Tokyo" and after.user == role.user
            assert after.settings["extra_float_digits"] == "-3"
            assert warehouse.query("show lock_timeout") == [("0",)]

    def test_a_truncate_and_reload_is_never_seen_empty(self, bench):
        role = bench.database.new_role()
        bench.sql(
            f"create table t as select 1 id; alter role {role.user} superuser;"
            f" alter role {role.user} set default_transaction_isolation = 'repeatable read'"
        )
        with bench.probing(role), bench.connect() as loader:
            before = bench.state()
            loader.execute("truncate t; insert into t values (1)")
            threading.Timer(0.3, loader.commit).start()
            after = bench.state()
        assert after.version == before.version and after.write_mark != before.write_mark

    @pytest.mark.parametrize(
        ("first", "second", "kind"), [("part", "t", Table), ("t", "v", View)], ids=["partition", "view"]
    )
    def test_locks_taken_in_the_other_order_do_not_deadlock(self, bench, first, second, kind):
        bench.sql(
            "create table t (id int) partition by list (id); create table part partition of t default;"
            " create view v as table t"
        )
        states = []
        with bench.probing(bench.database), bench.connect() as build:
            build.execute(f"set deadlock_timeout = '200ms'; lock only {first}")
            reading = threading.Thread(target=lambda: states.append(bench.state(second)))
            reading.start()
            time.sleep(0.3)
            build.execute(f"lock {second}")
            build.commit()
            reading.join()
        assert isinstance(states[0], kind)

    def test_a_table_that_stays_locked_is_unknown_alone(self, bench):
        bench.sql("create table t (id int); create table u (id int)")
        with bench.probing(bench.database, timeout_seconds=1), bench.connect() as holder:
            holder.execute("lock t")
            locked, free = bench.probe.inspect([bench.relation("t"), bench.relation("u")]).values()
        assert "locked" in locked.why and locked.columns and isinstance(free, Table)

    def test_a_lost_connection_is_opened_again(self, bench):
        bench.sql("create table t (id int)")
        with bench.probing(bench.database) as warehouse:
            before = bench.state()
            ((process,),) = warehouse.query("select pg_backend_pid()")
            bench.sql(f"select pg_terminate_backend({process}, 5000)")
            assert bench.state() == before

    def test_a_failed_read_keeps_the_profiles_role(self, bench):
        role = bench.database.new_role()
        with bench.probing(bench.database, role=role.user) as warehouse:
            with pytest.raises(Exception, match="division by zero"):
                warehouse.query("select 1 / 0")
            assert bench.probe.environment().user == f"admin as {role.user}"
