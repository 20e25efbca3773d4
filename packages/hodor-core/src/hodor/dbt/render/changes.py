"""What one render changes in the lists and mappings that templates share, so that it can be taken back.

Other threads change them meanwhile, so going back to a copy would lose their work. Jinja cannot assign to an
item: each change is a call of a method, and passes its sandbox.
"""

from __future__ import annotations

import copy
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from contextvars import ContextVar
from functools import partial
from types import MethodDescriptorType
from typing import Any
from weakref import WeakSet

from dbt_common.clients.jinja import MacroFuzzEnvironment

from hodor.dbt.patching import intercepted
from hodor.dbt.render.edits import Container, Edit, containers_in, edit_between, is_an_edit, tried


class Shared:
    """The lists and mappings of one run that more than one template can reach."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.renders: WeakSet[Changes] = WeakSet()
        self._known: dict[int, Container] = {}

    def add(self, values: Iterable[object]) -> None:
        with self.lock:
            self._known.update(containers_in(values, but=self._known))

    def watched(self) -> AbstractContextManager[None]:
        return intercepted(MacroFuzzEnvironment, "call", self._call)

    def _call(
        self, call: Callable[..., Any], jinja: Any, context: Any, method: Any, /, *args: Any, **kwargs: Any
    ) -> Any:
        if type(method) is MethodDescriptorType and args and isinstance(args[0], method.__objclass__):
            method, args = method.__get__(args[0], type(args[0])), args[1:]
        if not is_an_edit(method) or id(method.__self__) not in self._known:
            return call(jinja, context, method, *args, **kwargs)
        if method.__name__ in ("extend", "update") and len(args) == 1 and isinstance(args[0], Iterator):
            # A lazy filter may look at the items so far, or wait for the warehouse.
            for item in args[0]:
                self._edit(method, ([item],), partial(call, jinja, context))
            args = ([],)
        return self._edit(method, args, partial(call, jinja, context, **kwargs))

    def _edit(self, method: Any, args: tuple[Any, ...], call: Callable[..., Any]) -> Any:
        container, own = method.__self__, changes.get()
        with self.lock:
            edit, result = tried(method, args, call)
            # Before it is applied, so that no other thread sees what is refused.
            if own is None or own.admits(container, edit):
                edit.apply(container)
                self.add(edit.added())
                for render in self.renders:
                    if render is not own:
                        render.used_by_others.setdefault(id(container), set()).update(edit.keys)
            return result


class Changes:
    """Of one template. `private`: values that no other thread has, and that dbt's own code changes too.

    `check` is given what its first render is about to put into a shared value, and may raise.
    """

    def __init__(
        self, shared: Shared, private: Iterable[object], check: Callable[[list[object]], None]
    ) -> None:
        self.shared, self._check = shared, check
        self.used_by_others: dict[int, set[object]] = {}
        """By the id of a container that others have written meanwhile, the keys."""
        self._edits: dict[int, list[Edit]] = {}
        self._standing: dict[int, list[Edit]] | None = None
        self._containers = containers_in(private)
        self._private_before = {key: copy.copy(value) for key, value in self._containers.items()}
        with shared.lock:
            shared.renders.add(self)

    def admits(self, container: Container, edit: Edit) -> bool:
        """False for what the first render added to a list, and was not taken back."""
        if self._standing is not None:
            standing = self._standing.get(id(container), [])
            same = next((i for i, made in enumerate(standing) if made.is_repeated_by(edit)), None)
            if same is not None:
                del standing[same]
            return same is None
        self._check(edit.added())
        self._containers[id(container)] = container
        self._edits.setdefault(id(container), []).append(edit)
        self.used_by_others.get(id(container), set()).difference_update(edit.changed_keys)
        return True

    def added(self) -> list[object]:
        edits = (edit for value in self._containers.values() for edit in self._latest_first(value))
        return [item for edit in edits for item in edit.added()]

    def without_them(self, value: Container) -> Container:
        """A shallow copy, as it would be had this render not run."""
        result = copy.copy(value)
        for edit in self._latest_first(value):
            edit.undo(result, but=())
        return result

    def undo(self) -> None:
        """An entry that another thread has begun to use stays whole, as if that one had made it."""
        with self.shared.lock:
            kept = {key: self._in_use(value) for key, value in self._containers.items()}
            whole = containers_in(value for entries in kept.values() for value in entries.values())
            for key in self._containers.keys() - whole.keys():
                for edit in self._latest_first(self._containers[key]):
                    edit.undo(self._containers[key], but=kept[key])
            self._standing = {key: edits for key, edits in self._edits.items() if key in whole}
            self._edits, self._private_before = {}, {}

    def _in_use(self, container: Any) -> dict[object, object]:
        """The entries that this render made, and others have written or written into."""
        used = self.used_by_others
        keys = {
            key for edit in self._latest_first(container) for key in edit.changed_keys if key in container
        }
        return {
            key: container[key]
            for key in keys
            if key in used.get(id(container), ())
            or not used.keys().isdisjoint(containers_in([container[key]]))
        }

    def _latest_first(self, value: Container) -> list[Edit]:
        if id(value) in self._private_before:
            return [edit_between(self._private_before[id(value)], value)]
        return self._edits.get(id(value), [])[::-1]


changes: ContextVar[Changes | None] = ContextVar("hodor_changes", default=None)
"""Those of the real render in progress, if it may be given up or follows one that was."""
