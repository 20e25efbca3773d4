"""What one render changes in the lists and mappings that templates share, so that it can be taken back.

Other threads change them meanwhile, so going back to a copy would lose their work. Jinja cannot assign to an
item: each change is a call of a method, and passes its sandbox.
"""

from __future__ import annotations

import copy
import threading
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from functools import partial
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
        if not is_an_edit(method):
            return call(jinja, context, method, *args, **kwargs)
        container, own = method.__self__, changes.get()
        with self.lock:
            if id(container) not in self._known:
                return call(jinja, context, method, *args, **kwargs)
            edit, result = tried(method, args, partial(call, jinja, context, **kwargs))
            # Before it is applied, so that no other thread sees what is refused.
            if own:
                own.admit(container, edit)
            edit.apply(container)
            self.add(edit.added())
            for render in self.renders:
                if render is not own:
                    render.used_by_others.update((id(container), id(result)))
            return result


class Changes:
    """Of one render. `private`: values that no other thread has, and that dbt's own code changes too.

    `check` is given what is about to be put into a shared value, and may raise.
    """

    def __init__(
        self, shared: Shared, private: Iterable[object], check: Callable[[list[object]], None]
    ) -> None:
        self.shared, self._check = shared, check
        self.used_by_others: set[int] = set()
        self._edits: dict[int, list[Edit]] = {}
        self._containers = containers_in(private)
        self._private_before = {key: copy.copy(value) for key, value in self._containers.items()}
        with shared.lock:
            shared.renders.add(self)

    def admit(self, container: Container, edit: Edit) -> None:
        self._check(edit.added())
        self._containers[id(container)] = container
        self._edits.setdefault(id(container), []).append(edit)

    def added(self) -> list[object]:
        edits = (edit for value in self._containers.values() for edit in self._latest_first(value))
        return [item for edit in edits for item in edit.added()]

    def without_them(self, value: Container) -> Container:
        """A shallow copy, as it would be had this render not run."""
        result = copy.copy(value)
        for edit in self._latest_first(value):
            edit.undo(result, keeps=lambda _: False)
        return result

    def undo(self) -> None:
        """A cache that this render made stays, if another thread has begun to use it."""

        def is_in_use(value: object) -> bool:
            return not self.used_by_others.isdisjoint(containers_in([value]))

        with self.shared.lock:
            for value in self._containers.values():
                for edit in self._latest_first(value):
                    edit.undo(value, keeps=is_in_use)

    def _latest_first(self, value: Container) -> list[Edit]:
        if id(value) in self._private_before:
            return [edit_between(self._private_before[id(value)], value)]
        return self._edits.get(id(value), [])[::-1]


changes: ContextVar[Changes | None] = ContextVar("hodor_changes", default=None)
"""Those of the real render in progress, if it may have to be undone."""
