"""Values as people type them. Each parser raises ValueError with the valid forms."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping

from hodor.config.masking import MASK, mask_names
from hodor.config.passwords import passwords_in

_UNITS = {
    name: seconds
    for seconds, names in {
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        604800: "w wk week weeks",
    }.items()
    for name in names.split()
}
_TERM = re.compile(r"(\d+(?:\.\d+)?|\.\d+)\s*([a-z]+)\s*", re.ASCII)
_DURATION_FORMS = (
    "a duration such as 0s, 45m, 4h, 1d, 1w, 1.5h, 1h30m, whole seconds, or {count: 4, period: hour}"
)
_LONGEST_VALUE = 100
_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)


def duration_seconds(value: object) -> float:
    if isinstance(value, Mapping):
        if set(value) - {"updates_on"} != {"count", "period"}:
            raise ValueError(_DURATION_FORMS)
        value = f"{value['count']} {value['period']}"
    elif isinstance(value, float) and math.isfinite(value) and value.is_integer():
        value = int(value)
    text = _folded(value)
    if not text or len(text) > _LONGEST_VALUE:
        raise ValueError(_DURATION_FORMS)
    if text.isascii() and text.isdigit():
        return float(text)
    seconds, position = 0.0, 0
    while position < len(text):
        term = _TERM.match(text, position)
        if not term or term[2] not in _UNITS:
            raise ValueError(_DURATION_FORMS)
        seconds, position = seconds + float(term[1]) * _UNITS[term[2]], term.end()
    return seconds


def boolean(value: object) -> bool:
    if _folded(value) not in _BOOLEANS:
        raise ValueError("true or false")
    return _BOOLEANS[_folded(value)]


def keyword(value: object, *choices: str) -> str:
    """YAML reads `on` as a boolean, so a choice that is one goes by any of its spellings."""
    text = _folded(value)
    if text in _BOOLEANS:
        text = next((choice for choice in choices if _BOOLEANS.get(choice) == _BOOLEANS[text]), text)
    if text not in choices:
        raise ValueError(f"{', '.join(choices[:-1])} or {choices[-1]}")
    return text


def whole_number(value: object, lowest: int, highest: int) -> int:
    text = _folded(value)
    if not (re.fullmatch(r"[0-9]{1,9}", text) and lowest <= int(text) <= highest):
        raise ValueError(f"a whole number from {lowest} to {highest}")
    return int(text)


def name_part(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or not re.fullmatch(r"[\w-]+", str(value)):
        raise ValueError("a name of letters, digits, _ and -")
    return str(value)


def shown(value: object) -> str:
    """A value for a one-line message."""
    text = mask_names(repr(value))
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "..."


def shown_setting(value: object) -> str:
    """Only plain words are repeated. Anything else may be a connection string, in any syntax."""
    return shown(value) if re.fullmatch(r"[\w .+-]*", str(value)) and not passwords_in(value) else MASK


def label(value: object) -> str:
    """A name that is only looked up. Masked, a connection string names nothing just the same."""
    return MASK if passwords_in(value) else str(value)


def _folded(value: object) -> str:
    return str(value).strip().lower()
