"""Any value survives record -> render -> evaluate."""

import collections
import dataclasses
import datetime
import decimal
import enum
import json
import math
import pathlib
import re
import sys
import types

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from testcarve.carve.building import Builder
from testcarve.languages.python.render.expressions import Expressions
from testcarve.languages.python.render.lines import Line, source
from testcarve.languages.python.render.scope import Scope, UnwritableError
from testcarve.languages.python.style import Style
from testcarve.model.catalog import Catalog
from testcarve.model.trace import Parameter, Type
from testcarve.model.values import Access, Build, Known, Member, Named, Number, Temp, Value, Var
from testcarve_runtime.redaction import Redactor
from testcarve_runtime.snapshot import Snapshot
from testcarve_runtime.world import World

sample = sys.modules["sample"] = types.ModuleType("sample")
sample.Access = enum.Flag("Access", "READ WRITE RUN", module="sample")
sample.Point = collections.namedtuple("Point", "x y", module="sample")
sample.Box = dataclasses.make_dataclass("Box", ["content"], namespace={"__module__": "sample"})
sample.Box.__module__ = "sample"
sample.Name = type("Name", (str,), {"__module__": "sample"})
sample.Metres = type("Metres", (float,), {"__module__": "sample"})
CATALOG = Catalog(
    public={name: name for name in [*(f"sample:{name}" for name in vars(sample)), "builtins:list"]},
    constructors={
        "sample:Point": (Parameter("x"), Parameter("y")),
        "sample:Box": (Parameter("content"),),
        "sample:Name": (Parameter("text"),),
        "sample:Metres": (Parameter("x"),),
    },
)


class Keeper(Redactor):
    """Random text sometimes looks like a secret, and then it is meant not to survive."""

    def text(self, value, name=None):
        return value

    def data(self, value, name=None):
        return value


def round_trip(value):
    declared = []
    world = World(Keeper(b""), declared.append)
    world.modules["sample"] = "sample"
    line = json.dumps(Snapshot(world, 100_000).take(value))
    known = {record["name"]: msgspec.convert(record, Type) for record in declared}
    builder = Builder(CATALOG, known)
    built = builder.value(msgspec.json.decode(line, type=Value))
    scope = Scope({"sample"}, Style())
    write = Expressions(scope).write
    lines = [Line("data", write(step.value), 0, step.name) for step in builder.steps]
    body = source([*lines, Line("data", write(built), 0, "@result")], scope.used)
    names = {}
    exec("\n".join([*scope.import_lines(), *body]), names)
    return names["result"]


def same(a, b):
    if type(a) is not type(b):
        return False
    if isinstance(a, float):
        return (math.isnan(a) and math.isnan(b)) or (a == b and math.copysign(1, a) == math.copysign(1, b))
    if isinstance(a, dict):
        return same(list(a.items()), list(b.items()))
    if isinstance(a, list | tuple | collections.deque):
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, sample.Box):
        return same(a.content, b.content)
    if isinstance(a, complex | decimal.Decimal | datetime.datetime | datetime.time):
        return repr(a) == repr(b)
    return a == b


any_text = st.text(st.characters(codec=None, exclude_categories=()), max_size=30)
zones = (
    st.none()
    | st.timezones()
    | st.builds(datetime.timezone, st.integers(-720, 720).map(datetime.timedelta(minutes=1).__mul__))
)
hashable = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.integers(-(10**5000), 10**5000).map(abs).map(lambda n: -n) | st.just(2**53),
    st.floats(allow_nan=False),
    any_text,
    st.lists(any_text, max_size=9).map("\n".join),
    st.binary(max_size=20),
    st.fractions(),
    st.uuids(),
    st.dates(),
    st.timedeltas(),
    st.ip_addresses(),
    st.builds(range, st.integers(-9, 9), st.integers(-9, 9), st.sampled_from([1, 2, -3])),
    st.integers(0, 7).map(sample.Access),
    any_text.map(sample.Name),
    st.text("ab/. é", max_size=9).map(pathlib.Path),
)
leaves = st.one_of(
    hashable,
    st.floats(),
    st.floats().map(sample.Metres),
    st.decimals(),
    st.complex_numbers(),
    st.datetimes(timezones=zones),
    st.times(timezones=zones),
    st.binary(max_size=9).map(bytearray),
    st.builds(re.compile, st.sampled_from([r"\d+'\"", "a|b"]), st.sampled_from([0, re.IGNORECASE])),
    st.sets(hashable | st.frozensets(hashable, max_size=3), max_size=4),
    st.dictionaries(hashable, st.integers(), max_size=3).map(collections.Counter),
)
values = st.recursive(
    leaves,
    lambda inner: st.one_of(
        st.lists(inner, max_size=4),
        st.lists(inner, max_size=4).map(tuple),
        st.lists(inner, max_size=4).map(collections.deque),
        st.dictionaries(hashable, inner, max_size=4),
        st.dictionaries(hashable, inner, max_size=3).map(collections.OrderedDict),
        st.dictionaries(hashable, inner, max_size=3).map(lambda table: collections.defaultdict(list, table)),
        st.builds(sample.Point, inner, inner),
        st.builds(sample.Box, inner),
    ),
    max_leaves=8,
)


@settings(max_examples=600, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(values)
def test_any_value_survives(value):
    assert same(round_trip(value), value)


def test_an_alias_stays_one():
    shared = [1]
    first, second, other = round_trip([shared, {"again": shared}, [1]])
    assert first is second["again"]
    assert first is not other


@pytest.mark.parametrize(
    "hostile",
    [
        Named("os:system('x')"),
        Named("os; import sys:exit"),
        Build("sample:Box()\nimport os"),
        Known("os.system", ("x",)),
        Member("sample:Access()", ("READ",)),
        Number("__import__('os')"),
        Var("x", (Access("field", "y; z"),)),
        Temp("../outside"),
    ],
)
def test_a_trace_cannot_name_code(hostile):
    with pytest.raises(UnwritableError):
        Expressions(Scope((), Style())).write(hostile)
