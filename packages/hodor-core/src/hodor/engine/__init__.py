"""One invocation: reading the warehouse, deciding and recording. It knows nothing of dbt."""
