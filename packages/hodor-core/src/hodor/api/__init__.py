"""All that a plugin sees. `hodor` exports it."""
