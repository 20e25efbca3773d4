"""A random dbt project. Every relation has the columns `id` (never null) and `v`, so any can feed any."""

from dataclasses import dataclass, field, replace

import yaml

from tests.histories import parts

MODELS = ("table", "view", "incremental", "ephemeral")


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
    hooks_on_reuse: bool = False
    at_run_end: str = ""
    hard_coded: bool = False
    """Names its first parent's relation in prod, whatever the target."""
    description: str = ""
    owner: str = ""
    describes_a_lost_column: bool = False
    lags: bool = False
    severity: str = "warn"
    stores_failures: bool = False
    rows: tuple[tuple[int, int], ...] = ()
    fault: str = ""

    @property
    def has_a_table(self):
        return self.kind in ("table", "incremental")


@dataclass
class Project:
    warehouse: str
    nodes: dict[str, Node] = field(default_factory=dict)
    scale: int = 2
    ever_read: dict[str, set[str]] = field(default_factory=dict)
    """Past parents too, as a view that was not rebuilt still reads them."""

    def put(self, node, **changes):
        node = self.nodes[node.name] = replace(node, **changes)
        self.ever_read.setdefault(node.name, set()).update(set(node.parents) - parts.EXTERNALS.keys())

    def of_kind(self, *kinds):
        return [node for node in self.nodes.values() if node.kind in kinds]

    def ancestors(self, name):
        found, waiting = set(), [name]
        while waiting:
            new = self.ever_read.get(waiting.pop(), set()) - found
            found |= new
            waiting += new
        return found

    def has_stamp(self, name):
        node = self.nodes.get(name)
        if node is None or node.kind not in MODELS:
            return False
        passes_all = node.body == "star" and node.kind != "incremental" and not self.reads_stamp(node)
        return bool(node.stamp) or (passes_all and self._gets_stamp(node))

    def reads_stamp(self, node):
        return node.reads_stamp and node.has_a_table and self._gets_stamp(node)

    def hook_of(self, node):
        hook = parts.HOOKS.get(node.hook)
        fits = hook and (node.has_a_table or (node.kind == "view" and not hook.needs_a_table))
        return hook if fits else None

    def run_end_of(self, node):
        is_unstamped = node.at_run_end.startswith("purge") and (not node.stamp or self.reads_stamp(node))
        return parts.AT_RUN_END.get(node.at_run_end) if node.has_a_table and not is_unstamped else None

    def files(self):
        files = {
            "macros/scaled.sql": f"{{% macro scaled(x) %}}{{{{ x }}}} * {self.scale} % 97{{% endmacro %}}",
            "macros/comments.sql": parts.COMMENT_OVERRIDE.replace("ADAPTER", self.warehouse),
            "macros/at_run_end.sql": self._at_run_end(),
        }
        for name, node in self.nodes.items():
            if node.kind == "seed":
                files[f"seeds/{name}.csv"] = as_csv(node.rows)
            elif node.kind == "snapshot":
                files[f"snapshots/{name}.sql"] = self._snapshot(node)
            elif node.kind == "test":
                files[f"tests/{name}.sql"] = self._test(node)
            else:
                files |= self._model_files(node)
        return files

    def _gets_stamp(self, node):
        return not node.hard_coded and self.has_stamp(node.parents[0])

    def _parent(self, node, index):
        name = node.parents[index]
        if name in parts.EXTERNALS:
            return parts.EXTERNALS[name]
        ref = f"{{{{ ref('{name}') }}}}"
        if node.hard_coded and index == 0 and self.nodes[name].kind != "ephemeral":
            return f"/* {ref} */ main.{name}"
        return ref

    def _model_files(self, node):
        name, hook = node.name, self.hook_of(node)
        sql, files = self._select(node), {}
        if hook and hook.helper:
            files[f"models/{name}_helper.sql"] = hook.helper
            sql = f"-- depends_on: {{{{ ref('{name}_helper') }}}}\n{sql}"
        files[f"models/{name}.sql"] = f"{_config(self._settings(node))}\n{sql}\n"
        if node.description:
            columns = [
                {"name": "id", "description": "Key."},
                *[{"name": "lost"}] * node.describes_a_lost_column,
            ]
            described = {"name": name, "description": node.description, "columns": columns}
            files[f"models/{name}.yml"] = yaml.safe_dump({"models": [described]})
        if node.lags and node.body == "star":
            both = f"{{{{ ref('{name}') }}}}", self._parent(node, 0)
            files[f"tests/{name}_agrees.sql"] = "select id from {} except select id from {}".format(*both)
        return files

    def _settings(self, node):
        config, hook = {"materialized": node.kind}, self.hook_of(node)
        if node.kind == "incremental":
            # On Postgres, hodor lets no other target's view stand on a table that may lose a column.
            on_change = "sync_all_columns" if self.warehouse == "duckdb" else "append_new_columns"
            config |= parts.INCREMENTALS["by key" if self.reads_stamp(node) else node.shape][0]
            config["on_schema_change"] = on_change
        after = list(hook.after) if hook else []
        if node.fault == "hook after commit" and node.kind != "ephemeral":
            after.append({"sql": "select 1 from nowhere", "transaction": False})
        meta = {"owner": node.owner, "purge_by": "load_stamp" * (node.at_run_end == "purge by meta")}
        state = {"execute_hooks_on_any_reuse": node.hooks_on_reuse, "lag_tolerance": "4h" * node.lags}
        config |= {"pre_hook": hook and list(hook.before), "post_hook": after}
        config |= {"meta": _filled(meta), "state": _filled(state)}
        config["persist_docs"] = node.description and {"relation": True, "columns": node.kind != "view"}
        return _filled(config)

    def _select(self, node):
        style, x, hook = parts.STYLES[node.style], self._parent(node, 0), self.hook_of(node)
        body, columns, rest = parts.BODIES[node.body], "*", ""
        if self.reads_stamp(node) and node.kind == "incremental":
            return parts.PAST_THE_STAMP.format(
                x=x, v=parts.VALUES[node.k], fault=", lost" * (node.fault == "sql")
            )
        if self.reads_stamp(node):
            body = parts.BY_THE_STAMP
        elif hook and hook.body:
            body = hook.body
        body = body.format(x=x, y=self._parent(node, 1), k=node.k, **style)
        if node.kind == "incremental":
            body = f"select id, max(v) as v from ({body}) as fresh group by id"
            columns, rest = (
                "id, v",
                f"{{% if is_incremental() %}}{parts.INCREMENTALS[node.shape][1]}{{% endif %}}",
            )
        if node.stamp:
            columns = f"id, v, {node.stamp} as load_stamp"
        if node.fault == "sql":
            columns += ", no_such_column"
        return f"with {style['cte']} as (\n{body}\n)\nselect {columns} from {style['cte']} {rest}"

    def _at_run_end(self):
        steps = [
            f"{{% if r.node.name == '{node.name}' %}}{step.template}{{% endif %}}"
            for node in self.nodes.values()
            if (step := self.run_end_of(node))
        ]
        return parts.AT_RUN_END_MACRO.replace("STEPS", "\n".join(steps))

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


def _filled(values):
    return {key: value for key, value in values.items() if value}


def _config(values):
    return "{{ config(" + ", ".join(f"{key}={value!r}" for key, value in values.items()) + ") }}"
