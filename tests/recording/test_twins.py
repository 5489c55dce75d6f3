"""A twin stands in for a busy function wherever that is written, and still sees what later calls need."""

import pytest

from recording import random_programs
from recording.comparing import calls_of
from recording.test_equivalence import SEEDS

AWKWARD = '''\
# coding: latin-1
from __future__ import annotations

import functools
import math

try:
\timport json
except ImportError:
\tjson = None
else:
\tdef tabbed(n):
\t\treturn json.dumps(n) if n < 0 else "é"

first = (1,
    2); after_semicolon = lambda n: n + first[1]; last = [
    3]
adders = [lambda n: n + step for step in range(2)]

@(
    functools.lru_cache(0)  # @
)
def decorated(n):
    def inner(x: Undefined) -> Missing:
        return x
    return inner(n)

class Outer(
    dict,
):

    # A comment.
    @staticmethod
    def static(n): return n

    class Inner:
        """Its docstring."""

        __scale = 2

        def __hidden(self, n):
            return n * self.__scale

        def shown(self, n):
            return self.__hidden(n), super().__init__(), """
text at the margin
"""

    def root(self, n):
        return (math
            .sqrt(n))

class Short: method = lambda self, n: n

FUNCTIONS = [
    tabbed, after_semicolon, adders[0], decorated.__wrapped__, Outer.static, Outer.Inner().shown,
    Outer.Inner()._Inner__hidden, Outer().root, Short().method,
]
'''
GENERIC = """
class Box[T]:
    def kind[U](self, n):
        return T, U, n

FUNCTIONS.append(Box().kind)
"""
DRIVER = """
    import sys, traceback
    from awkward import FUNCTIONS

    for function, before in [(each, each.__code__) for each in FUNCTIONS]:
        results = {repr(function(n % 3)) for n in range(6000)}
        code = function.__code__
        print(code is not before, file=sys.stderr)
        print(sorted(results), code.co_firstlineno, code.co_freevars, getattr(code, "co_qualname", ""))
        try:
            function(None)
        except TypeError:
            traceback.print_exc(file=sys.stdout)
    """


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_twin_means_the_same_wherever_its_function_is_written(each_project, newline):
    has_generics = each_project.run("python", "-c", "import sys; print(sys.version_info >= (3, 12))").stdout == "True\n"
    source = (AWKWARD + GENERIC * has_generics).replace("\n", newline)
    each_project.write({"awkward.py": source.encode("latin-1"), "app.py": DRIVER})

    recorded = each_project.testcarve("record", "--", "python", "app.py")

    assert recorded.stdout == each_project.run("python", "app.py").stdout
    assert recorded.stderr.splitlines()[:-1] == ["True"] * (9 + has_generics)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_twin_has_the_switches_it_is_asked_for_where_the_full_code_has_them(each_project, seed):
    driver = """
        import dis, random, re
        import sample

        def switches(code):
            line, found = 0, set()
            starts = dict(dis.findlinestarts(code))
            for instruction in dis.get_instructions(code):
                line = starts.get(instruction.offset, line)
                if instruction.opname == "LOAD_ATTR" and re.fullmatch(r"b[0-9]+", instruction.argval):
                    found.add((int(instruction.argval[1:]), line))
            comprehensions = [c for c in code.co_consts if re.search("comp>|genexpr>", getattr(c, "co_name", ""))]
            return found.union(*map(switches, comprehensions))

        draw, compared = random.Random(0), 0
        for function in [each for each in vars(sample).values() if hasattr(each, "__code__")]:
            full = switches(function.__code__)
            (probe,) = [each for each in function.__code__.co_consts if hasattr(each, "twins")]
            for share in (0.1, 0.3, 1):
                asked = frozenset(n for n in range(1, len(probe.facts["branches"])) if draw.random() < share)
                twin = probe.file.twin(probe.twins._position, (asked, frozenset(), True))
                assert switches(twin) == {each for each in full if each[0] in asked}, (function, asked)
                compared += len(asked)
        def report(): print(compared)
        report()
        """
    each_project.write({"sample.py": random_programs.module(seed, 40).encode(), "app.py": driver})

    assert int(each_project.testcarve("record", "--", "python", "app.py").stdout) > 300


def test_a_twin_leaves_alone_a_closure_that_a_jit_compiler_reads(each_project):
    app = """
        import sys, types
        sys.modules["numba"] = types.SimpleNamespace(njit=lambda function: function)
        import numba

        def scaled(n):
            @numba.njit
            def kernel(m):
                return m * n
            return kernel(2)

        before = scaled.__code__
        print(sum(map(scaled, range(6000))), scaled.__code__ is not before)
        """
    done = each_project.write({"app.py": app}).testcarve("record", "--", "python", "app.py")

    assert done.stdout == "35994000 True\n"


def test_a_busy_helper_still_shows_its_effects_to_a_later_call(each_project):
    app = """
        import time

        def _stamp():
            return time.time()

        def receipt(name):
            return name, _stamp()

        for _ in range(60_000):
            _stamp()
        receipt("Ada")
        """
    each_project.write({"app.py": app}).testcarve("record", "--", "python", "app.py")

    (call,) = calls_of(each_project, "receipt")
    assert [effect["target"] for effect in call["effects"]] == ["time.time"]


def test_a_collaborator_behind_a_branch_that_a_twin_found_is_seen_by_a_later_call(each_project):
    library = """
        def _check(amount, alarm):
            if amount < 0:
                alarm.ring(amount)

        def audit(amount, alarm):
            _check(amount, alarm)
        """
    app = """
        from unittest.mock import Mock
        from library import _check, audit

        for amount in [*range(20_000), -1, *range(20_000)]:
            _check(amount, Mock() if amount < 0 else None)
        audit(-2, Mock())
        """
    each_project.write({"library.py": library, "app.py": app}).testcarve("record", "--", "python", "app.py")

    (call,) = calls_of(each_project, "audit")
    assert [(effect["member"], effect["args"]) for effect in call["effects"]] == [("ring", [-2])]
