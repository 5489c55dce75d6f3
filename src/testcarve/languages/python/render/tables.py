"""Folds tests that differ only in plain values into one parametrized test."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from testcarve.languages.python.render.expressions import Expressions
from testcarve.languages.python.render.scope import RESERVED, Scope
from testcarve.model.outcomes import Chosen
from testcarve.model.scenarios import RESULT, Let
from testcarve.model.trace import Symbol
from testcarve.model.values import Items, Member, Named, Table, Value, Var, rewrite, size, walk

_FEWEST_ROWS = 3
_LONGEST_ROW = 90
_PLAIN = (str, int, float, type(None), Items, Table, Member)


class Row(NamedTuple):
    test: Chosen
    values: tuple[Value, ...]  # the arguments, then the result


def find_tables(tests: Sequence[Chosen]) -> list[list[Row]]:
    groups: dict[object, list[Row]] = defaultdict(list)
    for test in (test for test in tests if test.scenario.bug is None):
        act, checks = test.scenario.act, test.scenario.checks
        lets = {step.name: step.value for step in test.scenario.steps if isinstance(step, Let)}
        is_bare = len(lets) == len(test.scenario.steps) - 1 and not test.scenario.fresh_modules
        is_imported = isinstance(act.target, Named) and not act.target.name.startswith("./")
        is_function = is_imported and act.how in ("call", "method") and act.drive == "plain"
        if not (is_bare and is_function and len(checks) == 1 and checks[0].subject == Var(RESULT)):
            continue
        given = (*act.args, *(value for _, value in act.named))
        is_shared = len([part for part in walk(given) if isinstance(part, Var)]) != len(lets)
        values = (*_inlined(given, lets), checks[0].expected)
        is_plain = all(isinstance(p, _PLAIN) and not (isinstance(p, float) and len(repr(p)) > 11) for p in walk(values))
        if given and is_plain and not is_shared and checks[0].how == "equals" and size(values) <= _LONGEST_ROW:
            is_unique = values[-1] is None or isinstance(values[-1], bool)
            shape = act.target, act.member, len(act.args), tuple(name for name, _ in act.named), is_unique
            groups[shape].append(Row(test, values))
    return [rows for rows in groups.values() if len(rows) >= _FEWEST_ROWS]


def _inlined(values: tuple[Value, ...], lets: Mapping[str, Value]) -> tuple[Value, ...]:
    return rewrite(values, lambda part: lets.get(part.name, part) if isinstance(part, Var) else part)


def write_table(rows: list[Row], symbol: Symbol, scope: Scope) -> tuple[str, list[str], str]:
    """Its decorator, its parameters and its one assertion."""
    scope.used = set()
    expressions, act = Expressions(scope), rows[0].test.scenario.act
    function = ".".join(filter(None, (expressions.write(act.target), act.member)))
    table = ", ".join(expressions.write(Items("tuple", row.values)) for row in rows)
    ordered = [parameter.name for parameter in symbol.parameters if parameter.kind in ("positional", "either")]
    wanted = [*(ordered[n] if n < len(ordered) else "" for n in range(len(act.args))), *(name for name, _ in act.named)]
    names: list[str] = []
    for name in wanted:
        name = name.strip("_") if name.strip("_").isidentifier() else "value"
        while name in (*RESERVED, *scope.used, *names, "expected", "request", "pytest"):
            name = f"given_{name}"
        names.append(name)
    passed = [Var(name) for name in names]
    arguments = expressions.arguments(
        passed[: len(act.args)], zip(wanted[len(act.args) :], passed[len(act.args) :], strict=True)
    )
    result = rows[0].values[-1]
    assertion = (
        f"assert {function}({arguments}) {'is' if result is None or isinstance(result, bool) else '=='} expected"
    )
    decorator = f"@{scope.use('pytest:')}.mark.parametrize({(*names, 'expected')!r}, [{table}])"
    return decorator, [*names, "expected"], assertion.translate(dict.fromkeys(range(3)))
