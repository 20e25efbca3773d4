"""A random dbt project. Every relation has the columns `id` (never null) and `v`, so any can feed any."""

from dataclasses import dataclass, field, replace

import yaml

EXTERNALS = {
    "source a": "{{ source('raw', 'a') }}",
    "source b": "{{ source('raw', 'b') }}",
    "table by name": "raw.b",
    "view by name": "raw.recent",
    "file": "read_csv('rows.csv', header = true, columns = {'id': 'int', 'v': 'int'})",
}
# The words that a cosmetic edit changes are in braces, as are the parents, x and y, and a number, k.
BODIES = {
    "star": "{select} * from {x} as {a}",
    "add": "{select} {a}.id, {a}.v + {k} as v from {x} as {a}",
    "filter": "{select} id, v from {x} as {a} where id % 4 <> {k}",
    "sum": "{select} id % 3 as id, (sum(v) + {k})::int as v from {x} as {a} group by 1",
    "ids only": "{select} distinct id, {k} as v from {x} as {a}",
    "union": "{select} id, v from {x} as {a} union {select} id + {k}, v from {y} as {b}",
    "join": "{select} {a}.id, coalesce({b}.v, {k}) + {a}.v as v from {x} as {a}"
    " left join ({select} id, max(v) as v from {y} group by id) as {b} on {a}.id = {b}.id",
    "subquery": "{select} id, v + ({select} count(*) from {y})::int as v from {x} as {a}",
    "warehouse macro": "{select} id, raw.bump(v) as v from {x} as {a}",
    "jinja macro": "{select} id, {{{{ scaled('v') }}}} as v from {x} as {a}",
    "by target": "{select} id, v + {{{{ target.name | length }}}} as v from {x} as {a}",
}
STYLES = (
    {"select": "select", "a": "l", "b": "r", "cte": "base"},
    {"select": "SELECT", "a": "l", "b": "r", "cte": "base"},
    {"select": "select -- rows\n   ", "a": "one", "b": "two", "cte": "base"},
    {"select": "select", "a": "r", "b": "l", "cte": "b"},
)
_KEYED = {"unique_key": "id", "incremental_strategy": "delete+insert"}
_MARK = "(select coalesce(max(id), -1) from {{ this }})"
INCREMENTALS = {
    "by key": (_KEYED, ""),
    "merge": (_KEYED | {"incremental_strategy": "merge"}, ""),
    "past the mark": ({}, f"where id > {_MARK}"),
    "from the mark, by key": (_KEYED, f"where id >= {_MARK}"),
    "from the mark": ({}, f"where id >= {_MARK}"),
    "append": ({}, ""),
    "one row a run": ({}, f"where id > {_MARK} order by id limit 1"),
    "unseen ids": ({}, "where id not in (select id from {{ this }})"),
}
_EVIDENTLY_IDEMPOTENT = ("by key", "merge", "past the mark", "from the mark, by key")
HOOKS = {
    "log": "insert into raw.log values ('{{ this.name }}')",
    "update": "update {{ this }} set v = v + 1",
    "top up": "insert into {{ this }} (id, v) select 50, count(*) from raw.a",
}
FAULTS = ("sql", "hook after commit")


@dataclass(frozen=True)
class Node:
    name: str
    kind: str
    parents: tuple[str, ...] = ()
    body: str = "star"
    k: int = 0
    style: int = 0
    shape: str = "by key"
    stamp: str = ""
    reads_stamp: bool = False
    hook: str = ""
    hard_coded: bool = False
    """Names its first parent's relation in prod, whatever the target."""
    description: str = ""
    severity: str = "warn"
    stores_failures: bool = False
    rows: tuple[tuple[int, int], ...] = ()
    fault: str = ""

    @property
    def is_model(self):
        return self.kind in ("table", "view", "ephemeral", "incremental")

    @property
    def is_evidently_idempotent(self):
        return self.kind != "incremental" or (
            self.shape in _EVIDENTLY_IDEMPOTENT and self.hook in ("", "log")
        )


@dataclass
class Project:
    nodes: dict[str, Node] = field(default_factory=dict)
    scale: int = 2
    ever_read: dict[str, set[str]] = field(default_factory=dict)
    """Past parents too, as a view that was not rebuilt still reads them."""

    def put(self, node, **changes):
        node = self.nodes[node.name] = replace(node, **changes)
        self.ever_read.setdefault(node.name, set()).update(set(node.parents) - EXTERNALS.keys())

    def of_kind(self, *kinds):
        return [node for node in self.nodes.values() if node.kind in kinds]

    def ancestors(self, name):
        parents = self.ever_read.get(name, set())
        return parents.union(*map(self.ancestors, parents))

    def has_stamp(self, name):
        node = self.nodes.get(name)
        if node is None or not node.is_model:
            return False
        passes_all = node.body == "star" and node.kind != "incremental" and not self._reads_stamp(node)
        return bool(node.stamp) or (passes_all and self.has_stamp(node.parents[0]))

    def clock_bound(self):
        """The models that compute on a stamp, and those that may write it for them."""
        readers = {name for name, node in self.nodes.items() if self._reads_stamp(node)}
        return readers | {name for r in readers for name in self.ancestors(r) if self.has_stamp(name)}

    def files(self):
        sources = [{"name": "raw", "tables": [{"name": "a"}, {"name": "b"}]}]
        files = {
            "models/sources.yml": yaml.safe_dump({"sources": sources}),
            "macros/scaled.sql": f"{{% macro scaled(x) %}}{{{{ x }}}} * {self.scale} % 97{{% endmacro %}}",
        }
        for name, node in self.nodes.items():
            if node.kind == "seed":
                files[f"seeds/{name}.csv"] = as_csv(node.rows)
            elif node.kind == "snapshot":
                files[f"snapshots/{name}.sql"] = self._snapshot(node)
            elif node.kind == "test":
                files[f"tests/{name}.sql"] = self._test(node)
            else:
                files[f"models/{name}.sql"] = self._model(node)
                if node.description:
                    described = {"name": name, "description": node.description}
                    files[f"models/{name}.yml"] = yaml.safe_dump({"models": [described]})
        return files

    def _reads_stamp(self, node):
        return node.reads_stamp and node.kind == "table" and self.has_stamp(node.parents[0])

    def _parent(self, node, index):
        name = node.parents[index]
        if name in EXTERNALS:
            return EXTERNALS[name]
        ref = f"{{{{ ref('{name}') }}}}"
        if node.hard_coded and index == 0 and self.nodes[name].kind != "ephemeral":
            return f"/* {ref} */ main.{name}"
        return ref

    def _model(self, node):
        style, config = STYLES[node.style], {"materialized": node.kind}
        body = BODIES[node.body]
        if self._reads_stamp(node):
            # 1 exactly when the stamp was written in this run, so that both warehouses can agree.
            body = "{select} id, (stamp >= '{{{{ run_started_at }}}}')::int as v from {x} as {a}"
        body = body.format(x=self._parent(node, 0), y=self._parent(node, 1), k=node.k, **style)
        columns, rest = "*", ""
        if node.kind == "incremental":
            settings, condition = INCREMENTALS[node.shape]
            config |= settings | {"on_schema_change": "sync_all_columns"}
            body = f"select id, max(v) as v from ({body}) as fresh group by id"
            columns, rest = "id, v", f"{{% if is_incremental() %}}{condition}{{% endif %}}"
        if node.stamp:
            columns = f"id, v, {node.stamp} as stamp"
        if node.fault == "sql":
            columns += ", no_such_column"
        hooks = [HOOKS[node.hook]] if node.hook and node.kind in ("table", "incremental") else []
        if node.fault == "hook after commit" and node.kind != "ephemeral":
            hooks.append({"sql": "select error('a hook failed')", "transaction": False})
        if hooks:
            config["post_hook"] = hooks
        if node.description:
            config["persist_docs"] = {"relation": True}
        cte = style["cte"]
        return f"{_config(config)}\nwith {cte} as (\n{body}\n)\nselect {columns} from {cte} {rest}\n"

    def _snapshot(self, node):
        config = {"unique_key": "id", "strategy": "check", "check_cols": ["v"]}
        config["hard_deletes"] = "invalidate" if node.k % 2 else "ignore"
        query = f"select id, max(v) as v from {self._parent(node, 0)} group by id"
        return f"{{% snapshot {node.name} %}}\n{_config(config)}\n{query}\n{{% endsnapshot %}}\n"

    def _test(self, node):
        config = _config({"severity": node.severity, "store_failures": node.stores_failures})
        return f"{config}\nselect id, v from {self._parent(node, 0)} where (id + v) % 7 = {node.k}\n"


def as_csv(rows):
    return "id,v\n" + "".join(f"{id_},{v}\n" for id_, v in rows)


def _config(values):
    return "{{ config(" + ", ".join(f"{key}={value!r}" for key, value in values.items()) + ") }}"
