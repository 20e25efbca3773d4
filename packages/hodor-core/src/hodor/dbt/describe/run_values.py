"""Placeholders for a rendered `run_started_at` or `invocation_id`, which are inputs rather than code.

A form that is not recognised stays in the SQL, so that its node builds as `code_changed`.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone

from hodor.model.query import RUN_MARKER

_WIDEST_OFFSET = timedelta(hours=14)
_OFFSET_STEP = timedelta(minutes=15)
_COMPACT_FORMS = ("%Y%m%d%H%M%S", "%Y%m%d_%H%M%S", "%Y%m%dT%H%M%S", "%Y%m%d-%H%M%S", "%Y-%m-%d %H:%M'")


@dataclass
class Masked:
    dates: set[str] = field(default_factory=set)
    """The date that each replaced timestamp showed."""
    shifted: bool = False
    """One of them was computed from the start, as in `run_started_at - timedelta(days=3)`."""


class RunValues:
    def __init__(self, started_at: datetime, invocation_id: str) -> None:
        start = self._start = started_at.astimezone(timezone.utc)
        self._seconds = f":{start.second:02}"
        self._timestamp = re.compile(
            rf"(?<!\d)(\d{{4}}-\d\d-\d\d)([ T])(\d\d:\d\d{self._seconds})"
            r"(?:\.(\d{1,6}))?(?!\d)([+-]\d\d:?\d\d)?"
        )
        ids = (invocation_id.replace("-", separator) for separator in ("-", "_", ""))
        starts = (str(start.timestamp()), *map(start.strftime, _COMPACT_FORMS))
        self._literals = {
            **{text: f"{RUN_MARKER}id_{n}__" for n, text in enumerate(ids)},
            **{
                text: f"{RUN_MARKER}started_at_form{n}__" + "'" * text.endswith("'")
                for n, text in enumerate(starts)
            },
        }
        self._epoch = str(int(start.timestamp()))

    def mask(self, text: str, seen: Masked) -> str:
        for literal, placeholder in self._literals.items():
            if literal in text:
                text = text.replace(literal, placeholder)
                seen.dates.add(str(self._start.date()))
        if self._epoch in text:
            text = re.sub(rf"(?<![\d.]){self._epoch}(?![\d.])", f"{RUN_MARKER}started_at_epoch__", text)
        if self._seconds not in text:
            return text
        return self._timestamp.sub(lambda match: self._placeholder(match, seen), text)

    def _placeholder(self, match: re.Match[str], seen: Masked) -> str:
        day, separator, clock, fraction, offset = match.groups("")
        try:
            shown = datetime.fromisoformat(f"{day}T{clock}").replace(tzinfo=timezone.utc)
            if offset:
                shown -= int(offset[0] + "1") * timedelta(hours=int(offset[1:3]), minutes=int(offset[-2:]))
        except (ValueError, OverflowError):
            return match[0]
        distance = shown - self._start.replace(microsecond=0)
        is_local_time = not offset and abs(distance) <= _WIDEST_OFFSET and not distance % _OFFSET_STEP
        if not f"{self._start.microsecond:06}".startswith(fraction):
            return match[0]
        if distance and not is_local_time:
            # Only the microseconds can show that some other time derives from the start.
            if len(fraction) < 6 or not self._start.microsecond:
                return match[0]
            seen.shifted = True
        seen.dates.add(day)
        minutes = str(distance // timedelta(minutes=1)).replace("-", "minus")
        return f"{RUN_MARKER}started_at_{separator.strip().lower()}{len(fraction)}_{minutes}__{offset}"
