"""A seed's code: the SHA-256 of its file, with CRLF read as LF outside quoted values."""

from __future__ import annotations

from hashlib import sha256
from pathlib import Path
from re import Pattern, compile, escape

_BOM = b"\xef\xbb\xbf"
_MAX_RECORD_LINES = 1000


def seed_hash(path: Path, delimiter: str = ",") -> str:
    raw, has_crlf = sha256(), False
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            raw.update(block)
            has_crlf = has_crlf or b"\r" in block
    return (has_crlf and _normalized_hash(path, _record_pattern(delimiter))) or raw.hexdigest()


def _record_pattern(delimiter: str) -> Pattern[bytes]:
    separator = escape(delimiter.encode())
    field = rb'(?:"[^"]*(?:""[^"]*)*"|[^"\r\n' + separator + rb"]*)"
    return compile(field + rb"(?:" + separator + field + rb")*")


def _normalized_hash(path: Path, well_quoted: Pattern[bytes]) -> str | None:
    """None where CSV readers disagree: a stray quote, or a mix of line endings."""
    normalized = sha256()
    lines: list[bytes] = []
    quotes = 0
    with path.open("rb") as file:
        for line in file:
            lines.append(line)
            quotes += line.count(b'"')
            if quotes % 2:
                if len(lines) > _MAX_RECORD_LINES:
                    return None
                continue
            record = b"".join(lines)
            body = record.removesuffix(b"\r\n")
            if body.endswith(b"\n") or (quotes and not well_quoted.fullmatch(body.removeprefix(_BOM))):
                return None
            normalized.update(body if body == record else body + b"\n")
            lines, quotes = [], 0
    return None if lines else normalized.hexdigest()
