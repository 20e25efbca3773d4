"""From dbt's manifest to hodor's nodes."""
