"""Keeps the values of dbt's secret variables out of the state table, although names may hold them.

Each is stored as a seal: a hash of the value, and which of its letters were capitals. Whoever has that
value in a secret variable, of any name, reads the record as it was written.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import msgspec

from hodor.api.protocols import Store, SupportsDDL
from hodor.api.values import Invocation, Record, Scope
from hodor.config.masking import MASK, Secrets, rewritten
from hodor.model.hashing import text_digest

_START = f"{MASK}["
_SEAL = re.compile(re.escape(_START) + r"([0-9a-f]{32})(?::([0-9a-f]+))?\]")
_KEY_HASH = re.compile(r"#[0-9a-f]{32}$")
_NAMES = ("node_key", "unique_id")
_JSON = ("sql_facts", "upstreams", "test_result")


class _Seals:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._values = {_hash(text): text for typed in secrets.spellings for text in (typed, typed.lower())}

    def hide(self, text: str) -> str:
        return self._secrets.replace(text, _seal)

    def close(self, record: Record) -> Record:
        columns: dict[str, Any] = {name: self.hide(getattr(record, name)) for name in _NAMES}
        if columns["node_key"] != record.node_key:
            columns["node_key"] += f"#{_hash(record.node_key)}"
        for name in _JSON:
            if (text := getattr(record, name)) and self._secrets.may_be_in(text):
                columns[name] = msgspec.json.encode(rewritten(json.loads(text), self.hide, name)).decode()
        return record._replace(**columns)

    def open(self, record: Record) -> tuple[Record, set[str]]:
        """The record as it was written, and the columns in which a secret that is not set here is masked."""
        columns: dict[str, Any] = {}
        masked = set()
        for name in (*_NAMES, *_JSON):
            if _has_seal(text := getattr(record, name)):
                text = _KEY_HASH.sub("", text) if name == "node_key" else text
                columns[name], whole = self._restored(text, in_json=name in _JSON)
                if not whole:
                    masked.add(name)
        return record._replace(**columns) if columns else record, masked

    def _restored(self, text: str, *, in_json: bool) -> tuple[str, bool]:
        def value(seal: re.Match[str]) -> str:
            found = _with_capitals(self._values.get(seal[1], MASK), int(seal[2] or "0", 16))
            return json.dumps(found, ensure_ascii=False)[1:-1] if in_json else found

        return _SEAL.sub(value, text), all(name in self._values for name, _ in _SEAL.findall(text))


class SealedStore:
    def __init__(self, store: Store, secrets: Secrets) -> None:
        self._store, self._seals = store, _Seals(secrets)
        if isinstance(store, SupportsDDL):
            self.ddl = store.ddl

    @property
    def location(self) -> str:
        return self._store.location

    def latest(self, scope: Scope, since_ms: int) -> Iterable[Record]:
        return self._newest(list(self._store.latest(scope, since_ms)))

    def elsewhere(self, scope: Scope, since_ms: int) -> Iterable[Record]:
        return self._newest(list(self._store.elsewhere(scope, since_ms)))

    def invocations(self, scope: Scope, limit: int) -> Iterable[Invocation]:
        return self._store.invocations(scope, limit)

    def history(
        self,
        scope: Scope,
        since_ms: int = 0,
        *,
        invocation_id: str | None = None,
        unique_ids: Collection[str] | None = None,
    ) -> Iterable[Record]:
        if unique_ids:
            unique_ids = list(dict.fromkeys([*unique_ids, *map(self._seals.hide, unique_ids)]))
        records = self._store.history(scope, since_ms, invocation_id=invocation_id, unique_ids=unique_ids)
        return (self._seals.open(record)[0] for record in records)

    def append(self, records: Sequence[Record]) -> None:
        self._store.append([self._seals.close(record) for record in records])

    def prune(self, scope: Scope, before_ms: int, *, dry_run: bool) -> int:
        return self._store.prune(scope, before_ms, dry_run=dry_run)

    def check_writable(self) -> None:
        self._store.check_writable()

    def close(self) -> None:
        self._store.close()

    def _newest(self, records: list[Record]) -> list[Record]:
        if any(_has_seal(record.node_key) for record in records):
            # One node has several keys if its name was not always a secret. Only its last build counts,
            # even where that cannot be read.
            records.sort(key=lambda record: (record.built_at_ms or 0, record.recorded_at_ms or 0))
            records = list({(record.target_name, _node_of(record)): record for record in records}.values())
        # With a name masked, nothing can be found. With less masked, a ref can still be deferred to it.
        return [
            record._replace(hash_version=None) if masked else record
            for record, masked in map(self._seals.open, records)
            if masked.isdisjoint(_NAMES)
        ]


def _hash(text: str) -> str:
    return text_digest(f"hodor seal {text}")


def _seal(found: str) -> str:
    capitals = sum(1 << place for place, letter in enumerate(found) if letter != letter.lower())
    if _with_capitals(found.lower(), capitals) != found:
        # Such as İ, whose lower case is two characters.
        return f"{_START}{_hash(found)}]"
    return f"{_START}{_hash(found.lower())}{f':{capitals:x}' * bool(capitals)}]"


def _with_capitals(text: str, capitals: int) -> str:
    return "".join(letter.upper() if capitals >> place & 1 else letter for place, letter in enumerate(text))


def _has_seal(text: object) -> bool:
    return isinstance(text, str) and _START in text


def _node_of(record: Record) -> str:
    """The same for a node's key, whichever of its parts are sealed."""
    return record.node_key.rpartition("#")[2] if _has_seal(record.node_key) else _hash(record.node_key)
