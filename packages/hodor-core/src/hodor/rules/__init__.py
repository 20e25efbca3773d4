"""Pure functions of an observation and the last trace."""
