"""A fingerprint of a learner or loss that is the same in every process, without pickle."""

import dis
import functools
import hashlib
import inspect
import json
import re
import sysconfig
from collections.abc import Mapping, Set
from types import CodeType, FunctionType
from typing import Any

import numpy as np

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_DEEPEST = 12
_WRITERS = {"append", "add", "extend", "update", "setdefault", "pop"}


def identity(value: Any) -> str:
    return hashlib.sha256(json.dumps(_describe(value, ())).encode()).hexdigest()


def _describe(value: Any, within: tuple[int, ...]) -> Any:
    if value is None or isinstance(value, str | bool | int | float):
        return value
    if id(value) in within or len(within) > _DEEPEST:
        return "…"
    inner = functools.partial(_describe, within=(*within, id(value)))
    if isinstance(value, Mapping):
        return sorted(([inner(key), inner(item)] for key, item in value.items()), key=json.dumps)
    if isinstance(value, list | tuple | Set):
        items = [inner(item) for item in value]
        return sorted(items, key=json.dumps) if isinstance(value, Set) else items
    if isinstance(value, functools.partial):
        return inner([value.func, value.args, value.keywords])
    if inspect.ismethod(value):
        return inner([value.__self__, value.__func__])
    if inspect.ismodule(value):
        return value.__name__
    if isinstance(value, CodeType):
        return [value.co_code.hex(), value.co_names, inner(value.co_consts)]
    if isinstance(value, type) or inspect.isroutine(value):
        return [getattr(value, "__qualname__", ""), inner(_definition(value))]
    if hasattr(value, "__array__"):
        array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
        return (
            inner(array.tolist())
            if array.dtype == object
            else hashlib.sha256(array.tobytes()).hexdigest()
        )
    if isinstance(value, np.random.RandomState):
        return inner(value.get_state())
    if hasattr(value, "__dict__"):
        return [inner(type(value)), inner(_settings(value))]
    return re.sub(r" at 0x\w+", "", repr(value))


def _settings(value: Any) -> dict[str, Any]:
    """Defaults are left out, so that a library's new option does not make a new learner."""
    if not hasattr(value, "get_params"):
        return dict(vars(value))
    defaults = {
        name: entry.default for name, entry in inspect.signature(type(value)).parameters.items()
    }
    given = value.get_params(deep=False)
    changed = {
        name: item for name, item in given.items() if repr(item) != repr(defaults.get(name, ...))
    }
    return changed | {name: item for name, item in vars(value).items() if name.endswith("_")}


def _definition(value: Any) -> Any:
    """A library's code is known by its name; the user's by what it does and what it refers to."""
    package = (getattr(value, "__module__", None) or "").partition(".")[0]
    if isinstance(value, type):
        methods = {
            name: item for name, item in vars(value).items() if isinstance(item, FunctionType)
        }
        own = [item for item in methods.values() if _is_users(item)]
        return [own, value.__bases__] if own else package
    if not (isinstance(value, FunctionType) and _is_users(value)):
        return package
    steps = [step for code in _codes(value.__code__) for step in dis.get_instructions(code)]
    cells = dict(zip(value.__code__.co_freevars, value.__closure__ or (), strict=True))
    names = {
        step.argval for step in steps if step.opname == "LOAD_GLOBAL"
    } & value.__globals__.keys()
    used = {name: value.__globals__[name] for name in names} | {
        name: cell.cell_contents for name, cell in cells.items()
    }
    # What the function itself changes, such as a counter or a log, is not a setting.
    rebound = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    writes = any(step.opname == "STORE_SUBSCR" or str(step.argval) in _WRITERS for step in steps)
    settings = {
        name: item
        for name, item in used.items()
        if name not in rebound and not (writes and isinstance(item, list | dict | set))
    }
    return [value.__code__, value.__defaults__, value.__kwdefaults__, settings]


def _is_users(function: FunctionType) -> bool:
    in_genbound = (function.__module__ or "").startswith("genbound.")
    return not (in_genbound or function.__code__.co_filename.startswith(_LIBRARIES))


def _codes(code: CodeType) -> list[CodeType]:
    return [
        code,
        *(inner for item in code.co_consts if isinstance(item, CodeType) for inner in _codes(item)),
    ]
