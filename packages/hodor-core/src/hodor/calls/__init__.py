"""Calls of plugins, which may hang or fail."""
