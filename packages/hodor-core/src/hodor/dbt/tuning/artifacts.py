"""Writing manifest.json and run_results.json."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

from dbt_common.utils.encoding import JSONEncoder

from hodor.dbt.patching import intercepted

# The manifest, then its sections. No piece is larger than a node, so memory stays as it was.
_LEVELS_STREAMED = 2


def _encoded_in_c() -> AbstractContextManager[None]:
    """`json.dump` uses Python's slow encoder. The one in C gives the same text, but only all at once."""

    def pieces(original: Callable[..., Any], encoder: Any, value: Any, levels: int) -> Iterator[str]:
        if not (levels and type(value) is dict and value and all(type(key) is str for key in value)):
            yield from original(encoder, value, True)
            return
        for index, (key, item) in enumerate(value.items()):
            yield (encoder.item_separator if index else "{") + encoder.encode(key) + encoder.key_separator
            yield from pieces(original, encoder, item, levels - 1)
        yield "}"

    def iterencode(original: Callable[..., Any], encoder: Any, value: Any, _one_shot: bool = False) -> Any:
        if _one_shot or encoder.indent is not None or encoder.sort_keys:
            return original(encoder, value, _one_shot)
        return pieces(original, encoder, value, _LEVELS_STREAMED)

    return intercepted(JSONEncoder, "iterencode", iterencode)


PATCHES = {"artifact encoding": _encoded_in_c}
