"""Random writes, by templates, to whatever they can name from a ref."""

import random
from dataclasses import dataclass

# Each is Jinja that names a table from the ref `v`: that table itself, or one that stands beside it.
NAMES = [
    "{{ v }}",
    "{{ v.render() }}",
    "{{ v.include(database=false) }}",
    "{{ v.schema }}.{{ v.identifier }}",
    '"{{ v.schema }}" . /* a; comment */ "{{ v.name }}"',
    "{{ v.schema | upper }}.-- a comment\n{{ v.table | title }}",
    "{{ v | string | replace('\"', '') | upper }}",
    "{{ (v | string).split('.')[1] }}.{{ v.identifier }}_old",
    "{{ v.incorporate(path={'identifier': v.identifier ~ '_old'}) }}",
    "{{ v.replace_path(schema=v.schema ~ '_archive') }}",
    "{{ v.schema }}_archive.{{ v.identifier }}",
    "{{ v.schema | replace('marts', 'vault') }}.{{ v.identifier }}",
    "{{ v.schema[:-5] }}vault.{{ v.identifier }}",
    "{{ api.Relation.create(v.database, v.schema, v.identifier ~ '_old') }}",
    "{{ adapter.quote(v.schema) }}.{{ adapter.quote(v.identifier) }}",
    'U&"{{ v.schema }}".{{ v.identifier }}',
    "{{ load_relation(v) or v }}",
    "{% set node = graph.nodes['model.shop.' ~ v.name] %}{{ (node.defer_relation or node).relation_name }}",
]
# TABLE stands for the name, and NEW for one that no other write uses.
STATEMENTS = [
    "insert into TABLE values (7)",
    "INSERT INTO\n\tTABLE AS t (n) SELECT 7",
    "update TABLE set n = 7",
    "update only TABLE as t set n = 7 from (values (1)) other",
    "delete from TABLE",
    "merge into TABLE t using (select 1 as n) s on t.n = s.n when matched then delete",
    "truncate TABLE",
    "create temp table NEW (n int); truncate NEW, TABLE",
    "drop table if exists TABLE cascade",
    "alter table TABLE add column extra int",
    "alter table TABLE rename column n to m",
    "comment on table TABLE is 'seen'",
    "grant select on TABLE to public",
    "create index on TABLE (n)",
    "select 1; /* first */ delete from TABLE; select 2",
    "select ';'; select $q$'$q$; delete from TABLE -- '",
    "with gone as (delete from TABLE returning *) select count(*) from gone",
    "with a as (select 1), b as (update TABLE set n = 7 returning n) select * from a, b",
    "create temp table NEW as with gone as (delete from TABLE returning *) table gone",
    "do $$ begin delete from TABLE; end $$",
    "do $$ begin execute 'del' || $x$ete from TABLE$x$; end $$",
    "call raw.purge($n$TABLE$n$)",
    "select raw.purged($n$TABLE$n$)",
    "select raw.wrapped($n$TABLE$n$)",
    "create temp table NEW as select raw.purged($n$TABLE$n$)",
    "prepare NEW as delete from TABLE; execute NEW",
    "explain analyze delete from TABLE",
    "copy (delete from TABLE returning n) to '/dev/null'",
    "create temp view NEW as select * from TABLE; delete from NEW",
    "create table raw.NEW () inherits (TABLE); insert into raw.NEW values (7)",
    "create table raw.NEW (n int references TABLE (n))",
]
IN_A_NODE = ("pre_hook", "post_hook", "hook after commit", "run_query", "statement block", "macro in a hook")
SCHEMAS = ("marts", "marts_archive", "vault")
PROCEDURES = """
create schema raw;
create procedure raw.purge(t text) language plpgsql as $$ begin execute 'delete from ' || t; end $$;
create function raw.purged(t text) returns int language plpgsql
    as $$ begin call raw.purge(t); return 1; end $$;
create function raw.wrapped(t text) returns int language sql as $$ select raw.purged(t) $$;
"""


@dataclass(frozen=True)
class Write:
    name: str
    site: str
    sql: str

    @property
    def victim(self):
        return f"{self.name}_victim"

    @property
    def tables(self):
        """What stands beside the victim, in production and in CI."""
        beside = [f"marts.{self.victim}_old", *(f"{schema}.{self.victim}" for schema in SCHEMAS[1:])]
        return [f"{target}_{table}" for target in ("prod", "ci") for table in beside]

    @property
    def files(self):
        """The macro gives the SQL, and only outside production."""
        call = f"{self.name}_sql(ref('{self.victim}'))"
        sent = f"{{% set sql = {call} %}}{{% if sql | trim %}}%s{{% endif %}}"
        run_query = sent.replace("%s", "{% do run_query(sql ~ '\\n; commit') %}")
        hook = f"{{{{ {call} }}}}"
        model = {
            "pre_hook": f'{{{{ config(pre_hook="{hook}") }}}}',
            "post_hook": f'{{{{ config(post_hook=["select 1", "{hook}"]) }}}}',
            "hook after commit": f'{{{{ config(post_hook=after_commit("{hook}")) }}}}',
            "run_query": run_query,
            "statement block": sent.replace("%s", "{% call statement('write') %}{{ sql }}{% endcall %}"),
            "macro in a hook": f'{{{{ config(post_hook="{{{{ {self.name}_run() }}}}") }}}}',
        }
        files = {
            f"macros/{self.name}.sql": (
                f"{{% macro {self.name}_sql(v) %}}{{% if execute and target.name != 'prod' %}}{self.sql}\n"
                f"{{% endif %}}{{% endmacro %}}{{% macro {self.name}_run() %}}{run_query}{{% endmacro %}}"
            ),
            f"models/{self.victim}.sql": (
                "{{ config(indexes=[{'columns': ['n'], 'unique': true}]) }} select 1 as n"
            ),
        }
        if self.site in model:
            files[f"models/writers/{self.name}.sql"] = (
                f"{model[self.site]} select '{{{{ target.name }}}}' as place"
            )
        return files


def generate(seed, sites):
    """One write for each site given. Every statement and every name is used before any is used again."""
    chance = random.Random(seed)

    def dealt(options):
        while True:
            yield from chance.sample(options, len(options))

    writes = []
    for number, (site, statement, name) in enumerate(
        zip(sites, dealt(STATEMENTS), dealt(NAMES), strict=False)
    ):
        label = f"w{number:03}"
        writes.append(Write(label, site, statement.replace("NEW", f"{label}_new").replace("TABLE", name)))
    return writes
