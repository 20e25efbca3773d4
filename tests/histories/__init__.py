"""Random dbt projects and histories, played with hodor and with plain dbt side by side."""
