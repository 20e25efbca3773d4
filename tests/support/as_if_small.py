"""Imported into a dbt process, this makes the Postgres probe read every table's content."""

from hodor_postgres.probe import weighing

weighing.SMALL_BYTES = float("inf")
