"""The decision: a pure function of the facts, the last build and the time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from hodor.model.durations import format_duration
from hodor.model.observation import Decision, Facts, Reason, ViewInput
from hodor.model.trace import Build

_CLOCK_SKEW_MS = 60_000
_NAMES_SHOWN = 3


class Changes(NamedTuple):
    """The inputs that are not as the last build found them."""

    code: list[str]
    data: list[str]
    volatile: list[str]
    unexplained: list[str]
    """Those of `data` that may stem from a code change, which no lag may hold back."""


def decide(facts: Facts, last: Build | None, now_ms: int) -> Decision:
    node = facts.node
    if node.full_refresh:
        return Decision(Reason.FULL_REFRESH, "a full refresh was asked for")
    if node.unsupported:
        return Decision(Reason.UNSUPPORTED, node.unsupported)
    if last is None:
        return Decision(Reason.NO_HISTORY, facts.no_history_cause)
    for rule in VIEW_RULES if node.kind == "view" else RULES:
        if decision := rule(facts, last):
            return decision
    decision = _by_new_data(facts, last, now_ms)
    if decision.reuse and last.evidence.distrusted:
        return Decision(
            Reason.SHADOW_MISMATCH, "a shadow build changed it although nothing known had changed"
        )
    return decision


def changes(facts: Facts, last: Build) -> Changes:
    found = Changes([], [], [], [])
    for name, now in facts.inputs.items():
        before = last.upstreams.get(name)
        if before is not None and before in (now.version, now.counts_as):
            continue
        if now.kind != "data":
            (found.code if now.kind == "code" else found.volatile).append(name)
            continue
        was = last.evidence.generations.get(name)
        if was and now.generation and was.code and now.generation.code and was.code != now.generation.code:
            found.code.append(name)
            continue
        found.data.append(name)
        if name not in last.upstreams or was != now.generation:
            found.unexplained.append(name)
    gone = [
        name for name in last.upstreams if name not in facts.inputs and name not in last.evidence.volatile
    ]
    if not gone and not found.unexplained and _is_rebound(facts, last):
        gone = ["where its refs point"]
    found.data.extend(gone)
    found.unexplained.extend(gone)
    return found


def _is_rebound(facts: Facts, last: Build) -> bool:
    """The same code names other relations, or the same ones in another order."""
    now, before = facts.query, last.evidence.query
    if now is before or not now or not before or facts.code_hash != last.record.code_hash:
        return False
    return [read.name for read in now.reads] != [read.name for read in before.reads]


def _relation_missing(facts: Facts, last: Build) -> Decision | None:
    if facts.target and not facts.target.exists:
        return Decision(Reason.RELATION_MISSING, f"{facts.node.relation} does not exist")
    return None


def _code_changed(facts: Facts, last: Build) -> Decision | None:
    node = facts.node
    if node.kind == "view" and (
        facts.code_hash == last.record.code_hash or node.policy.compare_unrendered_code
    ):
        if facts.view_inputs.keys() != last.evidence.columns_read.keys() or _is_rebound(facts, last):
            return Decision(Reason.CODE_CHANGED, "a name in it now points to another relation")
    if facts.code_hash == last.record.code_hash:
        return None
    if node.own_text_hash and node.own_text_hash == last.evidence.own_text_hash:
        return None
    if node.kind != "seed" and node.policy.compare_unrendered_code:
        if node.unrendered_hash() == last.record.unrendered_hash:
            return None
    return Decision(Reason.CODE_CHANGED, "its file changed" if node.kind == "seed" else "its SQL changed")


def _config_changed(facts: Facts, last: Build) -> Decision | None:
    if facts.node.spelled and facts.node.spelled != (last.notes.spelled or last.notes.relation):
        return Decision(Reason.CONFIG_CHANGED, "the letter case of its name changed", ("alias",))
    if facts.config_hash == last.record.config_hash:
        return None
    now, before = facts.config_digests(), last.evidence.config
    keys = sorted(key for key in now.keys() | before.keys() if now.get(key) != before.get(key))
    return _blaming(Reason.CONFIG_CHANGED, "{} changed", keys or ["its config"])


def _target_modified(facts: Facts, last: Build) -> Decision | None:
    target, evidence = facts.target, last.evidence
    if target is None:
        return None
    if target.version is None:
        return Decision(Reason.TARGET_UNREADABLE, f"its relation could not be read: {target.why_unknown}")
    if last.record.data_version is None:
        return Decision(Reason.TARGET_UNREADABLE, "its relation could not be read after its last build")
    if target.version != last.record.data_version:
        cause = "its relation was changed after its last recorded build"
    elif target.annotations != evidence.annotations:
        cause = "its comments or constraints were changed after its last recorded build"
    elif facts.node.config.get("grants") and target.grants != evidence.grants:
        cause = "its grants were changed after its last recorded build"
    else:
        return None
    return Decision(Reason.TARGET_MODIFIED, cause)


def _select_star_view(facts: Facts, last: Build) -> Decision | None:
    before = last.evidence.columns_read
    stars = {name: read.columns for name, read in facts.view_inputs.items() if read.star}
    if unreadable := [name for name, columns in stars.items() if columns is None]:
        return _blaming(
            Reason.SELECT_STAR_VIEW, "it selects * from {}, whose columns cannot be read", unreadable
        )
    changed = [name for name, columns in stars.items() if columns != before.get(name)]
    return _blaming(Reason.SELECT_STAR_VIEW, "it selects * from {}, whose columns changed", changed)


def _upstream_columns_changed(facts: Facts, last: Build) -> Decision | None:
    def breaks_the_view(name: str, read: ViewInput) -> bool:
        before = last.evidence.columns_read.get(name)
        if before == read.columns:
            return False
        if before is None or read.columns is None or not set(before) <= set(read.columns):
            return True
        # A new column can capture a name, or make it ambiguous.
        added = set(read.columns) - set(before)
        return facts.query is None or any(facts.query.lineage.mentions(column.lower()) for column, _ in added)

    changed = [name for name, read in facts.view_inputs.items() if breaks_the_view(name, read)]
    if not changed and facts.target and facts.target.columns != last.evidence.own_columns:
        changed = ["what it reads"]
    return _blaming(
        Reason.UPSTREAM_COLUMNS_CHANGED, "a column of {} was dropped, renamed or retyped", changed
    )


def _obstacle(facts: Facts, last: Build) -> Decision | None:
    return facts.obstacle


def _unknown_upstream(facts: Facts, last: Build) -> Decision | None:
    unknown = {name: found.why_unknown for name, found in facts.inputs.items() if found.version is None}
    if not unknown:
        return None
    causes = [f"{name} has no version: {why}" for name, why in unknown.items()]
    return Decision(Reason.UNKNOWN_UPSTREAM, "; ".join(causes[:_NAMES_SHOWN]), tuple(unknown))


def _ephemeral_changed(facts: Facts, last: Build) -> Decision | None:
    if facts.code_hash != last.record.code_hash:
        ephemerals, before = facts.node.ephemerals_hash, last.evidence
        if ephemerals != before.ephemerals_hash:
            reason = Reason.CODE_CHANGED if facts.node.kind == "view" else Reason.UPSTREAM_CODE_CHANGED
            return Decision(reason, "an ephemeral model that it reads changed")
        if facts.node.text_hash == last.record.text_hash:
            return Decision(Reason.CODE_CHANGED, "a name in it now means another node")
    return None


def _upstream_code_changed(facts: Facts, last: Build) -> Decision | None:
    return _blaming(Reason.UPSTREAM_CODE_CHANGED, "code changed in or before {}", changes(facts, last).code)


def _not_settled(facts: Facts, last: Build) -> Decision | None:
    if last.evidence.settled:
        return None
    return Decision(
        Reason.NOT_SETTLED, "running it again may change it, as no build has yet left it as it was"
    )


def _view_by_run_values(facts: Facts, last: Build) -> Decision | None:
    moved = _blaming(Reason.VOLATILE_SQL, "its definition holds {}", changes(facts, last).volatile)
    return moved or Decision(Reason.VIEW_UNCHANGED)


def _by_new_data(facts: Facts, last: Build, now_ms: int) -> Decision:
    found = changes(facts, last)
    if not found.data and not found.volatile:
        return Decision(Reason.NO_NEW_DATA)
    policy = facts.node.policy
    fresh = tuple(found.data or found.volatile)
    if facts.node.kind != "test" and not found.unexplained:
        if found.data and policy.require_fresh_data_from == "all":
            awaited = [
                n for n, i in facts.inputs.items() if i.kind == "data" and not i.static and n not in fresh
            ]
            if awaited:
                cause = f"{_listed(fresh)} changed, but not yet {_listed(awaited)}"
                return Decision(Reason.WAITING_FOR_ALL_UPSTREAMS, cause, fresh)
        due_ms = last.fresh_as_of_ms + int(policy.lag_tolerance * 1000)
        if policy.lag_tolerance and last.fresh_as_of_ms - _CLOCK_SKEW_MS <= now_ms < due_ms:
            lag, left = format_duration(policy.lag_tolerance), format_duration((due_ms - now_ms) / 1000)
            cause = f"{_listed(fresh)} changed, but its lag of {lag} runs for another {left}"
            return Decision(Reason.WITHIN_LAG_TOLERANCE, cause, fresh, due_ms)
    if found.data:
        return Decision(Reason.NEW_UPSTREAM_DATA, f"{_listed(fresh)} changed", fresh)
    return Decision(Reason.VOLATILE_SQL, f"it depends on {_listed(fresh)}, which changes by itself", fresh)


def _blaming(reason: Reason, cause: str, names: Sequence[str]) -> Decision | None:
    return Decision(reason, cause.format(_listed(names)), tuple(names)) if names else None


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")


_Rule = Callable[[Facts, Build], Decision | None]
_OWN_STATE: tuple[_Rule, ...] = (_relation_missing, _code_changed, _config_changed, _target_modified)

VIEW_RULES: tuple[_Rule, ...] = (
    *_OWN_STATE,
    _ephemeral_changed,
    _select_star_view,
    _upstream_columns_changed,
    _obstacle,
    _view_by_run_values,
)
RULES: tuple[_Rule, ...] = (
    *_OWN_STATE,
    _unknown_upstream,
    _obstacle,
    _ephemeral_changed,
    _upstream_code_changed,
    _not_settled,
)
