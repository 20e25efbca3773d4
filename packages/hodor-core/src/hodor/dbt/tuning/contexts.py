"""Setting up the names that a node's templates can use."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from types import CodeType
from typing import Any

from dbt.adapters.base import relation
from dbt.context import providers
from dbt_common.clients import jinja as dbt_jinja

from hodor.dbt.patching import intercepted, patched


def _only_mentioned_names() -> AbstractContextManager[None]:
    """To render a test's argument, Jinja copies the whole context, making an object of every macro twice.

    A compiled template looks names up by constants in its code, so the other names need no copy.
    """

    def new_context(
        original: Any, template: Any, vars: Any = None, shared: bool = False, locals: Any = None
    ) -> Any:
        if shared or locals or template.blocks or not isinstance(vars, Mapping):
            return original(template, vars, shared, locals)
        copied = {}
        for name in _strings_in(template.root_render_func.__code__):
            for scope in (vars, template.globals):
                if name in scope:
                    copied[name] = scope[name]
                    break
        return template.environment.context_class(template.environment, copied, template.name, {})

    return intercepted(dbt_jinja.NativeSandboxTemplate, "new_context", new_context)


def _strings_in(code: CodeType) -> Iterator[str]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _strings_in(constant)
        elif isinstance(constant, str):
            yield constant


class _HasFields(type):
    def __instancecheck__(cls, node: object) -> bool:
        return hasattr(node, "fqn") and hasattr(node, "resource_type") and hasattr(node, "package_name")


def _plain_instance_check() -> AbstractContextManager[None]:
    """`var` starts with an `isinstance` against a protocol, which inspects the node's every base class."""

    def wrap(protocol: Any) -> Any:
        same = protocol.__annotations__.keys() == {"fqn", "resource_type", "package_name"}
        return _HasFields("IsFQNResource", (), {}) if same else protocol

    return patched(providers, "IsFQNResource", wrap)


def _flat_merge() -> AbstractContextManager[None]:
    """Each `ref` and `this` deep-copies four mappings of booleans to find its quoting."""

    def deep_merge(original: Callable[..., Any], *mappings: Any) -> Any:
        merged = {}
        for mapping in mappings:
            if type(mapping) is not dict or any(type(value) is not bool for value in mapping.values()):
                return original(*mappings)
            merged.update(mapping)
        return merged if mappings else original()

    return intercepted(relation, "deep_merge", deep_merge)


PATCHES = {
    "test arguments": _only_mentioned_names,
    "variables": _plain_instance_check,
    "quoting": _flat_merge,
}
