"""Jinja work that dbt repeats for each node."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from types import CodeType
from typing import Any

import jinja2
from dbt_common.clients import jinja as dbt_jinja

from hodor.dbt.patching import patched
from hodor.dbt.tuning.patch import Patch

_TEMPLATES_KEPT = 1000


def _only_mentioned_names() -> AbstractContextManager[None]:
    """To render a test's argument, Jinja copies the whole context, making an object of every macro twice.

    A compiled template looks names up by constants in its code, so the other names need no copy.
    """

    def wrap(original: Callable[..., Any]) -> Callable[..., Any]:
        def new_context(template: Any, vars: Any = None, shared: bool = False, locals: Any = None) -> Any:
            if shared or locals or template.blocks or not isinstance(vars, Mapping):
                return original(template, vars, shared, locals)
            copied = {}
            for name in _strings_in(template.root_render_func.__code__):
                for scope in (vars, template.globals):
                    if name in scope:
                        copied[name] = scope[name]
                        break
            return template.environment.context_class(template.environment, copied, template.name, {})

        return new_context

    return patched(dbt_jinja.NativeSandboxTemplate, "new_context", wrap)


def _strings_in(code: CodeType) -> Iterator[str]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _strings_in(constant)
        elif isinstance(constant, str):
            yield constant


def _compiled_once() -> AbstractContextManager[None]:
    """Tests, hooks and headers repeat the same few texts. Each use still gets a template of its own."""
    compiled: dict[tuple[type, str], Any] = {}

    def wrap(original: Callable[..., Any]) -> Callable[..., Any]:
        def compile(environment: Any, source: Any, *args: Any, **kwargs: Any) -> Any:
            # Jinja folds constants as it compiles, and while parsing dbt has another kind of undefined.
            if args or kwargs or type(source) is not str or environment.undefined is not jinja2.Undefined:
                return original(environment, source, *args, **kwargs)
            key = (type(environment), source)
            code = compiled.get(key)
            if code is None:
                if len(compiled) >= _TEMPLATES_KEPT:
                    compiled.clear()
                code = compiled[key] = original(environment, source)
            return code

        return compile

    return patched(dbt_jinja.MacroFuzzEnvironment, "compile", wrap)


PATCHES = (
    Patch(
        "test arguments",
        _only_mentioned_names,
        {
            "dbt_common.clients.jinja:NativeSandboxTemplate.new_context": "8f514d66",
            "dbt_common.clients.jinja:NativeSandboxTemplate.render": "bb660816",
            "dbt_common.clients.jinja:get_environment": "090f7890",
            "jinja2.runtime:new_context": "45787688",
        },
    ),
    Patch(
        "compiled templates",
        _compiled_once,
        {
            "dbt_common.clients.jinja:MacroFuzzEnvironment.compile": "634cba86",
            "dbt_common.clients.jinja:MacroFuzzEnvironment._parse": "ac37ff16",
            "dbt_common.clients.jinja:get_environment": "090f7890",
        },
    ),
)
