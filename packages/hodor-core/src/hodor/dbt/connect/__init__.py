"""dbt's connections, as plugins and hodor's threads use them."""
