"""The present: what a node would read and write if it were built now."""
