"""Renders that leave no mark, and what templates ask of the adapter."""
