"""All that can happen to a project, its warehouse and its store. Each event takes the `History`."""

import duckdb

from tests.histories.project import BODIES, EXTERNALS, FAULTS, HOOKS, INCREMENTALS, STYLES, Node, as_csv
from tests.histories.worlds import SCHEMAS

_MODELS = ("table", "view", "incremental", "ephemeral")
_RELATIONS = ("table", "view", "incremental", "seed", "snapshot")
_FIRST_KINDS = (
    *("seed", "view", "table", "incremental", "ephemeral", "table", "test"),
    *("view", "snapshot", "incremental", "table", "test"),
)
_STAMPS = ("now()", "current_timestamp::timestamptz", "'{{ run_started_at }}'::timestamptz")


def begin(history, size=None):
    history.sql(
        "create schema raw; create table raw.log (name text);"
        " create table raw.a as select i::int as id, (i * 3 % 5)::int as v from range(1, 6) as t(i);"
        " create table raw.b as select i::int as id, (i * 7 % 4)::int as v from range(3, 8) as t(i);"
        " create view raw.recent as select id, v from raw.a where id > 1;"
        " create macro raw.bump(x) as x + 1"
    )
    write_file(history)
    for kind in _FIRST_KINDS[:size]:
        add_node(history, kind)
    history.run("prod")


def add_node(history, kind=None):
    random, nodes = history.random, history.project.nodes
    kind = kind or random.choice(_FIRST_KINDS)
    name = f"n{len(nodes)}"
    if kind == "seed":
        history.put(Node(name, kind, rows=_rows(random)))
        return
    node = Node(
        name,
        kind,
        _parents(history, name),
        body=random.choice([*BODIES, "star", "star", "star"]),
        k=random.randrange(4),
        shape=random.choice(list(INCREMENTALS)),
        stamp=_sometimes(random, 0.25, _STAMPS),
        reads_stamp=random.random() < 0.3,
        hook=_sometimes(random, 0.25, list(HOOKS)),
        hard_coded=random.random() < 0.15,
        description=_sometimes(random, 0.2, ["first"]),
        stores_failures=random.random() < 0.3,
    )
    history.put(node)


def edit_model(history):
    random, node = history.random, _pick(history, *_MODELS)
    history.put(node, body=random.choice(list(BODIES)), k=(node.k + 1) % 4)


def edit_cosmetically(history):
    for _ in range(3):
        node = _pick(history, *_MODELS)
        history.put(node, style=(node.style + history.random.randrange(1, len(STYLES))) % len(STYLES))


def edit_and_revert(history):
    node = _pick(history, *_MODELS)
    history.put(node, body="ids only" if node.body == "add" else "add")
    history.after_next_run.append(lambda: history.put(history.project.nodes[node.name], body=node.body))


def rewire(history):
    node = _pick(history, *_MODELS, "snapshot", "test")
    history.put(node, parents=_parents(history, node.name), hard_coded=history.random.random() < 0.15)


def change_materialization(history):
    random = history.random
    history.put(
        _pick(history, *_MODELS), kind=random.choice(_MODELS), shape=random.choice(list(INCREMENTALS))
    )


def change_hook(history):
    node = _pick(history, "table", "incremental")
    history.put(node, hook=history.random.choice([hook for hook in ("", *HOOKS) if hook != node.hook]))


def change_stamp(history):
    random = history.random
    history.put(_pick(history, *_MODELS), stamp=_sometimes(random, 0.7, _STAMPS))
    history.put(_pick(history, "table"), reads_stamp=random.random() < 0.5)


def change_description(history):
    history.put(_pick(history, *_MODELS), description=f"text {history.random.randrange(100)}")


def change_test(history):
    random = history.random
    changes = {"k": random.randrange(7), "severity": random.choice(["warn", "warn", "error"])}
    changes["stores_failures"] = random.random() < 0.5
    key = random.choice(list(changes))
    history.put(_pick(history, "test"), **{key: changes[key]})


def edit_seed(history):
    history.put(_pick(history, "seed"), rows=_rows(history.random))


def edit_jinja_macro(history):
    history.project.scale += 1
    history.log.append("the macro scaled changes")


def break_model(history):
    node = _pick(history, *_MODELS)
    history.put(node, fault=history.random.choice(FAULTS), k=(node.k + 1) % 4)
    history.after_next_run.append(lambda: history.put(history.project.nodes[node.name], fault="", k=node.k))


def write_source(history):
    random = history.random
    table, number = random.choice(["raw.a", "raw.b"]), random.randrange(1, 9)
    writes = [
        f"insert into {table} (id, v) select coalesce(max(id), 0) + 1, {number} from {table}",
        f"insert into {table} (id, v) select id, v from {table} where id % 3 = {number % 3}",
        f"update {table} set v = {random.choice([number, 'null', 'v'])} where id % 2 = {number % 2}",
        f"delete from {table} where id = (select {random.choice(['min', 'max'])}(id) from {table})",
        f"create or replace table {table} as from {table} order by v desc",
    ]
    history.sql(random.choice(writes))


def write_file(history):
    rows = _rows(history.random)
    (history.worlds.root / "rows.csv").write_text(as_csv(rows))
    history.log.append(f"rows.csv: {rows}")


def change_source_columns(history):
    random = history.random
    table = random.choice(["raw.a", "raw.b"])
    changes = [
        f"alter table {table} add column extra_{random.randrange(2)} int default 7",
        f"alter table {table} drop column extra_{random.randrange(2)}",
        f"alter table {table} alter v type {random.choice(['int', 'bigint', 'decimal(12, 1)'])}",
        f"create or replace table {table} as select v, * exclude (v) from {table}",
    ]
    history.sql(random.choice(changes))


def break_source(history):
    table = history.random.choice(["raw.a", "raw.b"])
    history.sql(f"alter table {table} rename v to renamed")
    history.after_next_run.append(lambda: history.sql(f"alter table {table} rename renamed to v"))


def redefine_in_warehouse(history):
    random = history.random
    table, number = random.choice(["raw.a", "raw.b"]), random.randrange(4)
    definitions = [
        f"create or replace view raw.recent as select id, v from {table} where id > {number}",
        f"create or replace macro raw.bump(x) as x + {number}",
        f"create or replace macro raw.bump(x) as x + (select count(*)::int from {table})",
    ]
    history.sql(random.choice(definitions))


def write_from_outside(history):
    random, contents = history.random, history.worlds.contents("plain")
    built = [key for key in contents if key[0] != "raw"]
    if not built:
        return
    key = random.choice(built)
    relation, kind = ".".join(key), contents[key].kind
    writes = [f"drop {kind} {relation}", f"comment on {kind} {relation} is 'from outside'"]
    if kind == "view":
        writes += [f"create or replace view {relation} as select 1 as id, 2 as v"] * 2
    else:
        writes += [f"update {relation} set v = v + 100", f"delete from {relation} where id % 2 = 1"]
    history.sql(random.choice(writes))


def drop_ci_schema(history):
    history.sql(f"drop schema if exists {SCHEMAS['ci']} cascade")


def lose_store(history):
    history.worlds.store.unlink(missing_ok=True)
    history.recorded_in_prod.clear()
    history.log.append("the store is lost")


def lose_records(history):
    """The oldest, as in a prune; or the newest, as when a write fails or a backup is restored."""
    if not history.worlds.store.exists():
        return
    with duckdb.connect(history.worlds.store) as db:
        runs = db.execute("select invocation_id from hodor_state group by 1 order by min(recorded_at_ms)")
        runs = [name for (name,) in runs.fetchall()]
        which, lost = history.random.choice([("oldest", runs[: len(runs) // 2]), ("newest", runs[-1:])])
        for name in lost:
            db.execute(f"delete from hodor_state where invocation_id = '{name}'")
        left = db.execute(
            "select unique_id from hodor_state where (target_name, status) = ('prod', 'success')"
        )
        left = {unique_id for (unique_id,) in left.fetchall()}
    history.recorded_in_prod = {key: node for key, node in history.recorded_in_prod.items() if key in left}
    history.log.append(f"the records of the {which} {len(lost)} runs are lost")


def run_part(history):
    random, target = history.random, some_target(history)
    command = random.choice(["build", "build", "run", "test"])
    defer = random.choice(["auto", "auto", "auto", "no", "state", "favor state"])
    history.run(target, command, *_selection(history), defer=defer)


def run_empty(history):
    history.run(some_target(history), "build", "--empty", *_selection(history))


def run_full_refresh(history):
    history.run(some_target(history), "build", "--full-refresh", *_selection(history))


def run_without_hodor(history):
    history.run(some_target(history), "build", *_selection(history), mode="off")


def run_in_shadow(history):
    history.run(some_target(history), mode="shadow")


def some_target(history):
    return history.random.choice(["prod", "prod", *SCHEMAS])


EDITS = (
    *(add_node, edit_model, edit_cosmetically, edit_and_revert, rewire, change_materialization, change_hook),
    *(change_stamp, change_description, change_test, edit_seed, edit_jinja_macro, break_model),
)
WRITES = (
    *(write_source, write_file, change_source_columns, break_source, redefine_in_warehouse),
    *(write_from_outside, drop_ci_schema),
)
LOSSES = (lose_records, lose_store)
ODD_RUNS = (run_part, run_empty, run_full_refresh, run_without_hodor, run_in_shadow)


def _pick(history, *kinds):
    project = history.project
    return history.random.choice(project.of_kind(*kinds) or project.of_kind(*_MODELS))


def _parents(history, name):
    """Only earlier nodes, so that there is no cycle."""
    random, nodes = history.random, history.project.nodes
    earlier = [n for n, node in nodes.items() if node.kind != "test" and int(n[1:]) < int(name[1:])]
    return tuple(
        random.choice(earlier if earlier and random.random() < 0.65 else list(EXTERNALS)) for _ in "xy"
    )


def _selection(history):
    names = [_pick(history, *_RELATIONS).name for _ in range(2)]
    return "--select", *(history.random.choice(["{}", "{}+", "+{}"]).format(name) for name in names)


def _rows(random):
    return tuple((id_, random.randrange(9)) for id_ in sorted(random.sample(range(1, 9), 4)))


def _sometimes(random, chance, options):
    return random.choice(options) if random.random() < chance else ""
