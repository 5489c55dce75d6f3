import ast
import inspect
import shlex
import sqlite3
import sys
import textwrap
from contextlib import closing
from types import CodeType

import pytest

from testcarve_runtime.worker.faults import Mutator
from testcarve_runtime.worker.query_operators import query_slips


def mutator_of(source):
    return Mutator(textwrap.dedent(source).encode(), "subject.py")


def load(code):
    namespace = {"__name__": "subject"}
    exec(code, namespace)
    return namespace


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except Exception as error:
        return type(error)


@pytest.mark.parametrize(
    ("body", "argument", "description", "mutated"),
    [
        ("x.append(1); return x", [], "the statement was removed", []),
        ("return len(x)", [1], "the return value became `None`", None),
        ("return len(x)", 1, "an exception was swallowed", None),
        ("return 'a' if x else 'b'", 1, "the condition was negated", "b"),
        ("return 'a' if x else 'b'", 1, "the condition became always false", "b"),
        ("return [n for n in x if n]", [0], "the condition became always true", [0]),
        ("return not x", 5, "`not` was dropped", 5),
        ("return x < 3", 3, "`<` became `<=`", True),
        ("return x < 3", 1, "`<` became `>=`", False),
        ("return x and 2", 0, "`and` became `or`", 2),
        ("return x | {2}", {1}, "`|` became `&`", set()),
        ("x += 2; return x", 5, "`+=` became `-=`", 3),
        ("return 41", 0, "a number grew by one", 42),
        ("return True", 0, "a boolean was flipped", False),
        ("return '%s items' % x", 2, "a string was changed", "2 Xtems"),
        ("return f'{x} items'", 2, "a string was changed", "2 Xtems"),
        ("return f'{x:.2f}'", 1, "a width or precision grew by one", "1.000"),
        ("return f'{x:,}'", 1000, "a format spec was dropped", "1000"),
        ("return sorted(x, key=abs)", [1, -2], "the argument `key` was dropped", [-2, 1]),
        ("return x.strip()", " a", "`.strip()` was dropped", " a"),
        ("return min(x)", [1, 2], "`min` became `max`", 2),
        ("return any(x)", [0, 1], "`any` became `all`", False),
        ("raise KeyError(x)", 0, "the exception became a `RuntimeError`", RuntimeError),
        ("try: x[0]\n except IndexError: pass", [], "the handler no longer catches its exception", IndexError),
        ("for n in x: break\n return n", [1, 2], "`break` became `continue`", 2),
        ("def g(n=x): return n\n return g()", 1, "the default became `None`", None),
        ("@x\n def g(): return 1\n return g()", lambda g: int, "the decorator was dropped", 1),
    ],
)
def test_a_fault_does_what_it_says(body, argument, description, mutated):
    source = f"def f(x):\n {body}"
    mutator, function = mutator_of(source), load(source)["f"]
    (fault,) = [fault for fault in mutator.faults if fault.description == description]

    assert outcome(load(mutator.module_code(fault.index))["f"], argument) == mutated
    function.__code__ = mutator.function_code(fault.index)
    assert outcome(function, argument) == mutated


def test_what_no_test_should_pin_is_spared():
    source = '''
        """Module."""
        import logging
        from typing import TYPE_CHECKING, Literal, TypeVar
        __all__ = ["f"]
        __all__ += ["A"]
        T = TypeVar("T")
        log = logging.getLogger("app")
        if TYPE_CHECKING:
            size = 1
        class A:
            __slots__ = ("a",)
            kind: Literal["a"]
        def f(x: Literal[1]) -> "A":
            """Function."""
            if x > 1:
                log.info("%d", x + 1)
            assert x, "no x"
        if __name__ == "__main__":
            f(1)
    '''
    assert mutator_of(source).faults == []


def test_a_condition_is_negated_only_once():
    faults = mutator_of("if a == b: pass\nif not a: pass\nif not a in b: pass").faults
    negations = [(fault.line, fault.kind) for fault in faults if "always" not in fault.description]
    assert negations == [(1, "comparison"), (2, "not"), (3, "comparison")]


def test_a_fault_belongs_to_the_function_whose_body_holds_it():
    source = """\
        class A:
            size = 1
            @wrap(2)
            def f(self, a=3):
                def g(b=4):
                    return lambda: 5
    """
    mutator = mutator_of(source)
    numbers = [fault for fault in mutator.faults if fault.kind == "number"]
    assert [fault.function for fault in numbers] == [None, None, None, (4, 4), (6, 19)]
    assert mutator.function_code(numbers[-1].index).co_name == "f"
    with pytest.raises(ValueError, match="use module_code"):
        mutator.function_code(numbers[0].index)


AWKWARD = """
from __future__ import annotations
steps = [lambda: n + 2 for n in range(3)], {n: lambda: n * 2 for n in (lambda: [1])()}
pair = lambda a=lambda: 1: a() + 2
class Outer:
    class Inner(dict):
        @staticmethod
        def count():
            total = 0
            def add():
                nonlocal total
                total += 2
            yield add()
        def __init__(self):
            super().__init__()
        def parent(self):
            return dict(size=super().__len__())
        async def wait(self, x):
            if (y := await x) is None:
                return f"{y:{x}}"
            match y:
                case {"a": 1, "b": -2} | 1 + 2j if x:
                    del y
"""
GENERIC = """
class Box[T]:
    def get[U](self, default: U):
        print(T, U)
type Size = Literal[1]
"""


def signatures(code):
    yield code.co_name, code.co_firstlineno, code.co_freevars, code.co_flags, getattr(code, "co_qualname", "")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from signatures(constant)


@pytest.mark.parametrize(
    "source",
    [AWKWARD + (GENERIC if sys.version_info >= (3, 12) else ""), inspect.getsource(shlex)],
    ids=["awkward", "shlex"],
)
def test_every_fault_compiles_to_code_that_fits_its_function(source):
    mutator = mutator_of(source)
    original = set(signatures(compile(source, "subject.py", "exec")))
    before = ast.dump(mutator._module)
    for fault in mutator.faults:
        if fault.function is None:
            mutator.module_code(fault.index)
        else:
            assert next(signatures(mutator.function_code(fault.index))) in original, fault
    assert ast.dump(mutator._module) == before
    assert mutator.faults == mutator_of(source).faults
    assert 1 < len(mutator.faults) / len({fault.line for fault in mutator.faults}) < 4


def test_private_names_stay_mangled_in_a_source_of_another_encoding():
    source = "# coding: latin-1\r\nclass A:\r\n __é = 1\r\n def f(self): return self.__é + 2\r\n".encode("latin-1")
    mutator, cls = Mutator(source, "subject.py"), load(source)["A"]
    cls.f.__code__ = mutator.function_code(mutator.faults[-1].index)
    assert cls().f() == 4


@pytest.mark.parametrize(
    ("condition", "description", "rows"),
    [
        ("WHERE n = 2", "a condition of the query was dropped", [[1, 2, 3]]),
        ("WHERE\n  n > 1 AND n <> 3", "a condition of the query was dropped", [[1, 2], [2, 3]]),
        ("WHERE abs(n) = abs(-2) AND 1 IS NOT NULL", "a condition of the query was dropped", [[1, 2, 3], [2]]),
        ("WHERE n BETWEEN 2 AND 3", "a condition of the query was dropped", []),
        ("WHERE n > 2", "`>` became `>=` in the query", [[2, 3]]),
        ("ORDER BY n", "the query's order was reversed", [[3, 2, 1]]),
    ],
)
def test_a_slip_in_a_query_still_runs_and_gives_other_rows(condition, description, rows):
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript("CREATE TABLE t (n); INSERT INTO t VALUES (1), (2), (3)")
        query = ast.Constant(f"SELECT n FROM t {condition}")
        slips = [slip for slip in query_slips(query, None) if slip.description == description]

        assert sorted([n for (n,) in db.execute(slip.replacement.value)] for slip in slips) == sorted(rows)
