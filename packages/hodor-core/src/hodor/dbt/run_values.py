"""Placeholders for a rendered `run_started_at` or `invocation_id`, which are inputs rather than code."""

from __future__ import annotations

import re
from datetime import datetime, timedelta, timezone

from hodor.sql_facts import RUN_MARKER


class RunValues:
    def __init__(self, started_at: datetime, invocation_id: str) -> None:
        self._started_at = started_at.astimezone(timezone.utc)
        self._seconds = f":{started_at.second:02}"
        self._timestamp = re.compile(
            rf"(?<!\d)(\d{{4}}-\d\d-\d\d)([ T])(\d\d:\d\d{self._seconds})"
            r"(?:\.(\d{1,6}))?(?!\d)([+-]\d\d:?\d\d)?"
        )
        self._literals = {
            invocation_id: f"{RUN_MARKER}id__",
            f"{self._started_at:%Y%m%d%H%M%S}": f"{RUN_MARKER}started_at_digits__",
        }

    def mask(self, text: str, dates: set[str] | None = None) -> str:
        """Also adds to `dates` the date that each replaced timestamp showed."""
        for literal, placeholder in self._literals.items():
            text = text.replace(literal, placeholder)
        if self._seconds not in text:
            return text

        def replace(match: re.Match[str]) -> str:
            day, separator, clock, fraction, offset = match.groups("")
            if not self._is_start(f"{day}T{clock}", fraction, offset.replace(":", "")):
                return match[0]
            if dates is not None:
                dates.add(day)
            form = f"{separator.strip().lower()}{len(fraction)}"
            return f"{RUN_MARKER}started_at_{form}__{offset}"

        return self._timestamp.sub(replace, text)

    def _is_start(self, local: str, fraction: str, offset: str) -> bool:
        try:
            shown = datetime.fromisoformat(local).replace(tzinfo=timezone.utc)
            if offset:
                shown -= int(offset[0] + "1") * timedelta(hours=int(offset[1:3]), minutes=int(offset[3:]))
        except (ValueError, OverflowError):
            return False
        same_fraction = f"{self._started_at.microsecond:06}".startswith(fraction)
        return same_fraction and shown == self._started_at.replace(microsecond=0)
