"""The state table: traces to records and back."""
