"""Writes in forms that Sail lacks."""

from tests.support.rig.syntax import NAME, handles, quote


@handles(rf"truncate table {NAME}")
def truncate(engine, name):
    log = engine.log(name)
    removals = log.removals()
    log.commit("TRUNCATE", metrics={"numRemovedFiles": len(removals)}, actions=removals)


@handles(rf"insert into table {NAME} as (\w+) replace on \((.*?)\)\s*\((select .*)\) as (\w+)")
def replace_on(engine, name, target, condition, query, source):
    kept = f"select {target}.* from {name} {target} left anti join ({query}) {source} on {condition}"
    engine.run(f"insert overwrite {name} {kept} union all ({query})")


@handles(rf"insert into {NAME} by name (replace where .*) table {NAME}")
def replace_where(engine, name, condition, source):
    columns = ", ".join(quote([column]) for column in engine.find(name).schema().names)
    engine.run(f"insert into {name} {condition} select {columns} from {source}")
