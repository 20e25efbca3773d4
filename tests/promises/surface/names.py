"""What a plugin imports, and the hooks that it implements."""

import dataclasses
import inspect
import json
import typing
from importlib import import_module

from tests.support.entry_points import install_plugin
from tests.support.project import Project

_HOOK_READER = """
import gc, json, pathlib, pluggy
from hodor import hookimpl

@hookimpl
def hodor_settings():
    managers = [one for one in gc.get_objects() if issubclass(type(one), pluggy.PluginManager)]
    specs = [hook.spec for one in managers if one.project_name == "hodor" for hook in vars(one.hook).values()]
    found = {s.name: [*s.argnames, f"firstresult={s.opts['firstresult']}"] for s in specs if s}
    pathlib.Path("hooks.json").write_text(json.dumps(found))
    return []
"""


def hooks(folder):
    project = Project(folder, env=install_plugin(folder / "site", "hook_reader", _HOOK_READER))
    done = project.hodor("ddl")
    assert done.exit_code == 0, done.output
    return dict(sorted(json.loads((folder / "hooks.json").read_text()).items()))


def public_names(_folder):
    found = {}
    for module in map(import_module, ("hodor", "hodor.testing")):
        found[module.__name__] = sorted(name for name in module.__all__ if hasattr(module, name))
        for name in found[module.__name__]:
            owner, value = f"{module.__name__}.{name}", getattr(module, name)
            if members := typing.get_args(value):
                found[owner] = [member.__name__ for member in members]
            elif inspect.isclass(value):
                found |= _class(owner, value, module.__all__)
            elif inspect.isfunction(value):
                found[f"{owner}()"] = _parameters(inspect.signature(value).parameters.values())
    return found


def _class(owner, cls, public):
    is_protocol = typing.Protocol in cls.__bases__
    bases = [base for base in cls.__mro__[1:-1] if base.__module__ == "builtins" or base.__name__ in public]
    items = [f"is a {base.__name__}" for base in bases]
    items += ["works with isinstance"] * getattr(cls, "_is_runtime_protocol", False)
    found = {owner: items}
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    field_names = [field.name for field in fields] or getattr(cls, "_fields", ())
    if field_names:
        items += ["order " + " ".join(field_names), *["hashable"] * (cls.__hash__ is not None)]
    if not is_protocol and not issubclass(cls, Exception):
        made = {f.name: f.default_factory() for f in fields if f.default_factory is not dataclasses.MISSING}
        parameters = inspect.signature(cls).parameters.values()
        found[f"{owner}()"] = _parameters(p.replace(default=made.get(p.name, p.default)) for p in parameters)
    own = [base for base in cls.__mro__ if base.__module__.startswith("hodor")]
    members = {name for base in own for name in (*vars(base), *inspect.get_annotations(base))}
    for name in sorted(name for name in members.difference(field_names) if not name.startswith("_")):
        member = inspect.getattr_static(cls, name, None)
        needed = is_protocol or name in getattr(cls, "__abstractmethods__", ())
        if "Fixture" in type(member).__name__ or hasattr(member, "_pytestfixturefunction"):
            items.append(f"fixture {name}")
            needed = "raise NotImplementedError" in inspect.getsource(inspect.unwrap(member))
        elif inspect.isfunction(member) and not name.startswith(("test_", "pytest_")):
            parameters = list(inspect.signature(member).parameters.values())[1:]
            found[f"{owner}.{name}()"] = _parameters(parameters, implemented=needed)
        else:
            items.append(name)
        items += [f"needs {name}"] * needed
    return found


def _parameters(parameters, implemented=False):
    """A method that plugins implement must take every parameter, even one that has a default."""
    items = []
    for place, one in enumerate(parameters):
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            items.append(one.kind.description)
            continue
        if one.kind != one.KEYWORD_ONLY:
            items.append(f"{one.name} at {place}")
        if one.kind != one.POSITIONAL_ONLY:
            items.append(f"{one.name} by name")
        if one.default is not one.empty:
            items.append(f"{one.name} = {'a function' if callable(one.default) else repr(one.default)}")
        if one.default is one.empty or implemented:
            items.append(f"needs {one.name}")
    return items
