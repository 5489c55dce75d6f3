"""What a test of unittest is called, and what it depends on that its running does not show."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple
from unittest import FunctionTestCase

from testcarve_runtime.suite import session
from testcarve_runtime.suite.origins import PROJECT
from testcarve_runtime.suite.session import Listed

_LABEL = "_testcarve_label"
_WORD = re.compile(r"[^\W\d]\w*")


class Label(NamedTuple):
    """It lies on the test, and so is pickled with it for a worker."""

    listed: Listed
    needs: list[str]  # nodes


def label_of(test: object) -> Label | None:
    label: Label | None = getattr(test, "__dict__", {}).get(_LABEL)
    return label


def attach_label(test: Any, loaded_from: Sequence[str]) -> Label:
    """`loaded_from` has the path of the module that gave the test, then those of the modules that passed it on."""
    needs = [f"context:collect:{path}" for path in loaded_from]
    if doctest := vars(test).get("_dt_test"):
        path = session.current.path_of(doctest.filename) if doctest.filename else next(iter(loaded_from), "")
        group, _, name = test.id().rpartition(".")
        listed = Listed(f"{path}::{doctest.name}", (doctest.lineno or 0) + 1, group, name)
        words = set(_WORD.findall("".join(example.source for example in doctest.examples)))
        needs += f"whole:{path}", *(f"word:{word}" for word in words)
        is_plain = False
    else:
        listed, is_plain = _listed(test, loaded_from)
    if not is_plain:  # no statement is known by the test's name, so any may have made it
        needs += (f"module:{path}" for path in loaded_from or [listed.id.partition("::")[0]])
    label = vars(test)[_LABEL] = Label(listed, needs)
    return label


def _listed(test: Any, loaded_from: Sequence[str]) -> tuple[Listed, bool]:
    """Also whether its class stands under its own name in the module that gave it."""
    if isinstance(test, FunctionTestCase) and hasattr(function := vars(test)["_testFunc"], "__qualname__"):
        owner, method = function, ""
    else:
        owner, method = type(test), getattr(test, "_testMethodName", "runTest")
        function = getattr(owner, method, None)
    module = sys.modules.get(owner.__module__)
    file = getattr(module, "__file__", None) or owner.__module__
    is_ours = session.current.tracker.origins[file].kind is PROJECT
    path = session.current.path_of(file) if is_ours or not loaded_from else loaded_from[0]
    names = [name for name in (*owner.__qualname__.split("."), method) if name not in ("", "<locals>")]
    code = getattr(inspect.unwrap(function), "__code__", None) if callable(function) else None
    line = code.co_firstlineno if code and code.co_filename == file else 0
    listed = Listed("::".join([path, *names]), line, ".".join([owner.__module__, *names[:-1]]), names[-1])
    is_named = owner is type(test) and getattr(module, owner.__qualname__, None) is owner
    return listed, is_named and is_ours and path in (loaded_from[:1] or [path])


def class_context(kind: type) -> str:
    return f"fixture:setUpClass of {kind.__module__}.{kind.__qualname__}"


def module_context(kind: type) -> str:
    return f"fixture:setUpModule of {kind.__module__}"
