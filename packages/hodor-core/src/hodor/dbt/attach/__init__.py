"""hodor's place in one dbt task: its session, runners and deferral."""
