"""One project built twice: with hodor in one database, and by plain dbt in another."""

from tests.support.postgres import new_database
from tests.support.project import Project

_RELATIONS = """
select c.oid::regclass::text, c.relkind, obj_description(c.oid, 'pg_class'),
    has_table_privilege('public', c.oid, 'select'),
    array(select pg_get_constraintdef(oid) from pg_constraint where conrelid = c.oid order by 1),
    array(select row(attname, format_type(atttypid, atttypmod), col_description(c.oid, attnum))::text
        from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped order by attnum)
from pg_class c where relnamespace = %s::regnamespace and relkind in ('r', 'p', 'v', 'm')
"""
_STAMPS = ["dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to", "loaded_at"]


def contents(database, schema="analytics"):
    """Each relation's kind, comments, grants, constraints, columns and rows, without stamps."""
    rows = "select (to_jsonb(t.*) - %s::text[])::text from {} t order by 1"
    return {
        name.partition(".")[2]: (*layout, database.sql(rows.format(name), [_STAMPS]))
        for name, *layout in database.sql(_RELATIONS, [schema])
    }


def built(run):
    return {name: run.reasons[name] for name, action in run.actions.items() if action != "reuse"}


def assert_no_secret(project, run, *secrets):
    log = (project.root / "logs/dbt.log").read_text()
    assert not [secret for secret in secrets if secret in run.output or secret in log]


class Twins:
    def __init__(self, root, files):
        self.database, self.plain_database = new_database(), new_database()
        self.project = Project(root / "hodor", {"prod": self.database.target(hodor_schema="ops")})
        self.plain = Project(
            root / "plain", {"prod": self.plain_database.target()}, env={"HODOR_MODE": "off"}
        )
        self.write(files)

    def write(self, files):
        self.project.write(files)
        self.plain.write(files)

    def sql(self, statements):
        self.database.sql(statements)
        self.plain_database.sql(statements)

    def dbt(self, command="build"):
        """Run both, check that they agree, and return hodor's run."""
        run, plain = self.project.dbt(command), self.plain.dbt(command)
        assert (run.exit_code, run.statuses, run.warnings) == (plain.exit_code, plain.statuses, []), (
            run.output
        )
        assert contents(self.database) == contents(self.plain_database)
        return run
