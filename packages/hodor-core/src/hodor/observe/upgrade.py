"""Carrying a trace over from the release that wrote it."""

from __future__ import annotations

from hodor.model.observation import Analyses, Observation
from hodor.model.trace import Trace
from hodor.observe.context import Context
from hodor.observe.inputs import name_of
from hodor.observe.reads import self_reads


def carried_over(context: Context, last: Trace, now: Observation) -> Trace:
    """The trace as this release would have written it, as far as the same text allows to tell.

    An input that only this release finds is still missing from it, and so causes a build.
    """
    if last.is_current:
        return last
    repeats_alike = _writes(last.analyses) == _writes(now.analyses) and (
        self_reads(context, now.node, last.code.query) == self_reads(context, now.node, now.code.query)
    )
    # It may have been called settled for a shape that this release no longer trusts. The first release
    # did not record whether a build had shown it.
    settled = last.past.settled and (now.caveats.idempotent or (repeats_alike and not last.past.unproven))
    last = last._replace(past=last.past._replace(settled=settled), keys=last.keys._replace(branches=()))
    if now.output and last.around.alerts is None:
        # That release kept no indexes, and did not look at grants that no config gave.
        grants = (last if now.node.config.values.get("grants") else now).output
        assert grants is not None
        last = last._replace(output=last.output._replace(grants=grants.grants, indexes=now.output.indexes))
    # An input at the same version has the same columns, which the first release did not keep.
    same = {n: it for n, it in last.inputs.items() if n in now.inputs and now.inputs[n].version == it.version}
    shaped = {name: found._replace(shape=now.inputs[name].shape) for name, found in same.items()}
    last = last._replace(inputs={**last.inputs, **shaped})
    if now.code.text_hash != last.code.text_hash or now.node.parent_ids != last.notes.parents:
        return last
    # An input may also be gone because it was dropped, and its name now means something else.
    named = now.inputs.keys() | _names_in(context, now)
    # Of one that had no version, nobody can say what it gave the table.
    named |= {name for name, found in last.inputs.items() if found.kind == "data" and found.version is None}
    return last._replace(
        code=now.code._replace(config_hash=last.code.config_hash),
        inputs={name: found for name, found in last.inputs.items() if name in named},
    )


def _writes(analyses: Analyses) -> list[object]:
    return [s.targets for script in analyses.scripts.values() for s in script if s.effect == "writes"]


def _names_in(context: Context, now: Observation) -> set[str]:
    """Every input that the node's SQL could stand for, whether it exists or not."""
    names: set[str] = set()
    for found in now.analyses.each(now.code.query):
        names.update(map(name_of, found.functions))
        for read in found.reads:
            meanings = context.meanings(read.name) if read.kind == "relation" else ()
            names.update(map(str, meanings), map(name_of, meanings), [name_of(read.name[0])])
    return names
