"""Whatever a value holds, Node reads its spelling back as that value."""

import json
import subprocess

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from stored_runs import installed
from testcarve.languages.javascript.render.code import laid_out
from testcarve.languages.javascript.render.expressions import NULL, Expressions
from testcarve.languages.javascript.render.scope import Exports, Scope
from testcarve.model.values import Items, Table

_TEXTS = st.text() | st.sampled_from(["__proto__", "constructor", "a b", "1", "${x}", "\\", "'\"", "x²", "null"])
_LEAVES = st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.floats(-1e15, 1e15) | _TEXTS
_DATA = st.recursive(_LEAVES, lambda inner: st.lists(inner) | st.dictionaries(_TEXTS, inner), max_leaves=6)


def as_value(data):
    if isinstance(data, dict):
        return Table(tuple((key, as_value(item)) for key, item in data.items()))
    return Items("list", tuple(map(as_value, data))) if isinstance(data, list) else NULL if data is None else data


@settings(max_examples=15, deadline=None, derandomize=True, phases=[Phase.generate])
@given(st.lists(_DATA, min_size=6, max_size=6), st.lists(_TEXTS, min_size=10, max_size=10))
def test_data_comes_back_as_it_was(items, keys):
    data = [*items, {key: key for key in keys}, {"null": None}]
    code = Expressions(Scope(Exports(), str, False), {}, str).write(as_value(data))

    script = f"console.log(JSON.stringify({laid_out(code, '')}))".encode()
    done = subprocess.run([installed("node")], input=script, capture_output=True)

    assert json.loads(done.stdout or "null") == data, done.stderr
