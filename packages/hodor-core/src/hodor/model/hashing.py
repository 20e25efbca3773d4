"""The hashes that hodor stores."""

from __future__ import annotations

from hashlib import sha256

import msgspec

_encode = msgspec.json.Encoder(order="deterministic", enc_hook=repr).encode


def text_digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def digest(*values: object) -> str:
    """A hash of JSON-like values, in which the order of a mapping's keys plays no part."""
    try:
        return sha256(_encode(values)).hexdigest()[:32]
    except (TypeError, ValueError):
        # YAML allows mappings whose keys are not all strings.
        return text_digest(repr(values))
