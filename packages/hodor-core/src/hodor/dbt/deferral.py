"""Automatic deferral: a ref to what this target lacks reads the base's, through dbt's own `--defer`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from dbt.adapters.base import ConstraintSupport
from dbt.adapters.factory import get_adapter
from dbt.compilation import Compiler
from dbt.context import providers
from dbt_common.contracts.constraints import ConstraintType

from hodor.dbt import output
from hodor.dbt.defer_flag import is_left_to_hodor, resolving_as_deferred
from hodor.dbt.dry import dry_names, is_dry, stand_in
from hodor.dbt.enabled import Enabled
from hodor.dbt.guarding import Render, Template, Unsafe, guarded, is_rendering
from hodor.dbt.marks import Mark, MarkedEntries, mark, mark_of, unmark
from hodor.dbt.patching import patched
from hodor.dbt.rendering import dry_context
from hodor.engine.base import Base
from hodor.engine.history import History, key_of
from hodor.engine.run import Run
from hodor.engine.write_guard import WriteGuard
from hodor.stored import Notes
from hodor.values import Relation

_REFABLE = ("model", "seed", "snapshot", "function")


@contextmanager
def deferring(task: Any, run: Run, *, builds: bool = True) -> Iterator[bool]:
    """Enter it once the task's nodes are selected. `builds`: the command makes their relations.

    Yields whether any ref may be deferred.
    """
    settings = run.settings
    history = run.history() if task.config.target_name != settings.defer_to_target else None
    if history is None or not run.dialect:
        yield False
        return
    with ExitStack() as stack:
        deferral = _Deferral(task, run, history, builds)
        # dbt's own flag puts every node under the user's control.
        marked = deferral.candidates() if settings.mode == "on" and is_left_to_hodor(task) else []
        if marked or run.windows:
            stack.enter_context(guarded(get_adapter(task.config), run, deferral.refusal))
        if marked:
            deferral.install(marked, stack)
        yield bool(marked)


class _Deferral:
    def __init__(self, task: Any, run: Run, history: History, builds: bool) -> None:
        self._config, self._manifest, self._run, self._history = task.config, task.manifest, run, history
        self._adapter = get_adapter(task.config)
        self._base = Base(history, run.settings.defer_to_target)
        self._built: set[str] = {node.unique_id for node in task._flattened_nodes} if builds else set()
        self._nodes = {
            unique_id: node
            for unique_id, node in (*self._manifest.nodes.items(), *self._manifest.functions.items())
            if node.resource_type in _REFABLE and not node.is_ephemeral_model
        }
        places = {unique_id: self._place(node) for unique_id, node in self._nodes.items()}
        sources = map(self._place, self._manifest.sources.values())
        self._guard = WriteGuard(run.dialect, run.functions, self._base, places.values(), sources)
        self._enabled = Enabled(self._manifest, self._base, self._built, places)
        self._said: set[str] = set()

    def candidates(self) -> list[Any]:
        """What the run does not build, and the models that a unit test may need before they are built."""
        tested = {
            test.depends_on.nodes[0] for test in self._manifest.unit_tests.values() if test.depends_on.nodes
        }
        return [node for key, node in self._nodes.items() if key not in self._built or key in tested]

    def install(self, nodes: list[Any], stack: ExitStack) -> None:
        for node in nodes:
            stack.callback(unmark, node)
            mark(
                node,
                self._in_base,
                lambda place: str(self._adapter.Relation.create_from(self._config, place)),
            )
        graph = self._manifest.flat_graph
        entries = {"nodes": self._manifest.nodes, "functions": self._manifest.functions}
        stack.callback(graph.update, {key: graph[key] for key in entries if key in graph})
        graph.update({key: MarkedEntries(found) for key, found in entries.items()})
        stack.enter_context(resolving_as_deferred(self._config))
        stack.enter_context(patched(Compiler, "_compile_code", self._compiling))
        stack.enter_context(patched(providers, "get_rendered", self._rendering))

    def refusal(self, sql: str) -> str:
        """Why a statement may not be sent although deferral has not shaped it, or nothing."""
        base = self._base.name
        if view := self._run.windows.written_by(sql):
            return f"may write the view {view}. It exists by deferral, and the write would land in {base}"
        # dbt names a connection after the node that runs on it.
        connection = self._adapter.connections.get_if_exists() if self._enabled else None
        if connection and (written := self._guard.written_in_base(sql)) and connection.name in self._enabled:
            return f"writes {written}, which is {base}'s. The node got this far only by deferral"
        return ""

    def _compiling(self, compile_code: Callable[..., Any]) -> Callable[..., Any]:
        def call(compiler: Any, node: Any, manifest: Any, extra_context: Any = None) -> Any:
            # Compiling replaces the ref in each of these with its relation.
            keys = [(rule, rule.to) for rule in getattr(node, "all_constraints", ()) if rule.to]

            def restore_keys(compiled: Any) -> None:
                rules = (rule for rule in getattr(compiled, "all_constraints", ()) if rule.to)
                for rule, (_, to) in zip(rules, keys, strict=True):
                    rule.to = to

            def render() -> str:
                restore_keys(node)
                return _sql_of(compile_code(compiler, node, manifest, extra_context))

            def rehearse() -> str:
                copied = stand_in(node)
                restore_keys(copied)
                names = {**(extra_context or {}), **dry_names(copied, manifest)}
                return _sql_of(compile_code(compiler, copied, manifest, names))

            template = Template(
                self._own(node),
                render,
                rehearse,
                is_own_query=node.resource_type != "operation",
                is_view=node.resource_type == "model" and node.config.materialized in ("view", "ephemeral"),
                # A Python model is handed rows, not names.
                gives_sql=node.language == "sql",
            )
            self._render(node, node.unique_id, template, [to for _, to in keys])
            return node

        return call

    def _rendering(self, get_rendered: Callable[..., Any]) -> Callable[..., Any]:
        """A context's `render`, by which materializations run hooks."""

        def call(text: Any, context: Any, node: Any = None, *args: Any, **kwargs: Any) -> Any:
            render = partial(get_rendered, text, context, node, *args, **kwargs)
            if is_rendering() or getattr(node, "resource_type", None) not in _REFABLE or "{" not in str(text):
                return render()

            def rehearse() -> str:
                return str(dry_context(node, self._config, self._manifest)["render"](text))

            return self._render(
                node, f"a hook of {node.unique_id}", Template(self._own(node), render, rehearse)
            )

        return call

    def _render(self, node: Any, subject: str, template: Template, keys: list[str] | None = None) -> str:
        admits = partial(self._admits, node, keys or [])
        render = Render(template, self._run, self._guard, admits)
        try:
            text = render.with_deferral()
        except Unsafe as unsafe:
            why = str(unsafe)
        else:
            for unique_id, followed in render.followed.items():
                followed.followed_by.add(node.unique_id)
                if not is_dry() and followed.node is not node:
                    self._run.note_deferred(unique_id)
            reads_base = partial(self._guard.reads_deferred, text)
            if render.followed and template.is_own_query and self._run.guard("read SQL", reads_base, True):
                self._enabled.add(node.unique_id)
            return text
        parents = (self._nodes[key] for key in getattr(node.depends_on, "nodes", ()) if key in self._nodes)
        for withheld in map(mark_of, parents):
            if withheld is not None:
                withheld.withheld_from.add(node.unique_id)
        if not is_dry() and subject not in self._said:
            self._said.add(subject)
            output.say(f"Not deferring the refs in {subject} to {self._base.name}: {why}.")
        return render.without_deferral()

    def _admits(self, reader: Any, keys: list[str], candidate: Mark) -> bool:
        """Raises Unsafe."""
        node = candidate.node
        is_fixture = reader is not node and mark_of(reader) is candidate and reader.is_ephemeral_model
        notes = candidate.in_base() if is_fixture or node.unique_id not in self._built else None
        if notes is None:
            return False
        if shared := self._enabled.leading_to_the_base.get(reader.unique_id):
            raise Unsafe(f"the run would go on to build {shared}, which is {self._base.name}'s relation too")
        if notes.kind != "table" and self._ties_with_a_key(keys, node):
            raise Unsafe(
                f"a foreign key to {notes.relation} could make {self._base.name}'s builds of it fail"
            )
        for watcher in (self._guard, self._run.windows):
            watcher.note_deferred(self._place(candidate))
        return True

    def _in_base(self, node: Any) -> Notes | None:
        if self._exists(self._place(node)):
            return None
        notes = self._base.notes_of(node.unique_id)
        if notes is None:
            if "defer_to_target" in self._run.settings.given and node.unique_id not in self._built:
                base = self._base.name
                self._run.warn(
                    f"{node.unique_id} is not in this target, and {base} has no record of it to defer to.",
                    base,
                )
            return None
        assert notes.relation is not None
        own = key_of(self._place(node))
        if node.resource_type == "function" and self._history.record(own):
            # Not every adapter lists functions. Where this one does not, a record must do.
            return notes if self._exists(notes.spelled or notes.relation) else None
        return None if key_of(notes.relation) == own else notes

    def _ties_with_a_key(self, keys: list[str], parent: Any) -> bool:
        """dbt replaces a `table`, but deletes rows of the other kinds, which an enforced key would forbid."""
        support = self._adapter.CONSTRAINT_SUPPORT.get(ConstraintType.foreign_key)
        parents = map(self._manifest.find_node_from_ref_or_source, keys)
        return (
            bool(self._built) and support == ConstraintSupport.ENFORCED and any(p is parent for p in parents)
        )

    def _own(self, node: Any) -> Relation | None:
        return self._place(node) if node.resource_type in _REFABLE and not node.is_ephemeral_model else None

    def _place(self, node: Any) -> Relation:
        return Relation(
            node.database or self._config.credentials.database or "", node.schema, node.identifier
        )

    def _exists(self, relation: Relation) -> bool:
        return self._adapter.get_relation(*relation) is not None


def _sql_of(compiled: Any) -> str:
    if compiled.resource_type != "function":
        return str(compiled.compiled_code)
    # A body runs whenever the function is called. It may be an expression, or a query.
    bodies = (compiled.compiled_code, *(overload.compiled_body for overload in compiled.overloads))
    return ";".join(f"select ({body.strip().removesuffix(';')}\n)" for body in bodies if body)
