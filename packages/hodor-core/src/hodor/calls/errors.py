"""Errors as words."""

from hodor.api.values import HodorError


def describe(error: BaseException) -> str:
    """An error on one line. Only a `HodorError` is known to read well without its type."""
    text = " ".join(str(error).split())[:600]
    return text if isinstance(error, HodorError) else f"{type(error).__name__}: {text}"
