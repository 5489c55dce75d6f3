"""Writes the small classes that a test needs in the place of those of the recorded driver."""

import re

from testcarve.languages.python.render.expressions import Expressions
from testcarve.languages.python.render.scope import Scope, identifier
from testcarve.model.trace import Type


def declare(declared: Type, scope: Scope) -> None:
    if declared.name in scope.own_types:
        return
    name = scope.claim(re.split("[:.]", declared.name)[-1], declared.name)
    fields = [identifier(field) for field in declared.fields]
    if declared.form == "tuple":
        scope.helpers[name] = f"{name} = {scope.use('collections:namedtuple')}({name!r}, {fields!r})"
        return
    write = Expressions(scope).write
    base = f"({scope.use(declared.bases[0])})" if declared.bases else "(Exception)" if declared.form == "error" else ""
    if declared.form == "record":
        header = f"@{scope.use('dataclasses:dataclass')}\nclass {name}:"
        members = [f"{field}: object" for field in fields]
    else:
        header = f"class {name}{base}:"
        members = [f"{identifier(member)} = {write(value)}" for member, value in declared.members]
    scope.helpers[name] = "\n    ".join([header, *(members or ["pass"])])
