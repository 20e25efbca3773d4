"""A schema to make tables in, and a probe to look at them."""

from hodor import Relation, Table
from tests.databricks.contents import table_types, tags

ROWS = "select 1 as id, 'a' as label union all select 2, 'b'"


class Schema:
    def __init__(self, workspace, probe, catalog):
        self._workspace = workspace
        self._probe = probe
        self._namespace = (catalog, workspace.new_schema(catalog))
        self.name = "`{}`.`{}`".format(*self._namespace)

    def __getitem__(self, name):
        return Relation(*self._namespace, name)

    def sql(self, statement):
        """`@name` stands for that relation in this schema."""
        return self._workspace.sql(statement.replace("@", f"{self.name}."))

    def create(self, *names):
        for name in names:
            self.sql(f"create table @{name} as {ROWS}")

    def states(self, *names):
        states = self._probe.inspect([self[name] for name in names])
        return [states[self[name]] for name in names]

    def version(self, name):
        (state,) = self.states(name)
        assert isinstance(state, Table), state
        return state.version

    def tags(self):
        return tags(self._workspace, *self._namespace)

    def catalog(self):
        return table_types(self._workspace, *self._namespace)
