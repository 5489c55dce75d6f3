"""What an agent is shown while the user has not allowed the values of a run."""

import pytest

from testcarve.mcp.gate import Gate
from testcarve.model.errors import TestcarveError


@pytest.fixture
def gate(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "t.py").write_text("def test_a(): ...\ndef test_greet_ada():  # carved 4f2a9c81d0\n    ...\n")
    return Gate(tmp_path)


@pytest.mark.parametrize(
    ("result", "shown"),
    [
        ({"tests": ["t.py::test_a[ada-1]", "t.py::test_a[b]c]"]}, {"tests": ["t.py::test_a"]}),
        (
            {"tests": ["t.py::test_greet_ada", "t.py::test_bo"]},
            {"tests": ["t.py::carved_4f2a9c", "t.py::a_removed_test"]},
        ),
        ({"reason": "it could not be set up: KeyError: 'ada'"}, {"reason": "it could not be set up"}),
        ({"results": [{"status": "failed", "error": "ada", "detail": "ada"}]}, {"results": [{"status": "failed"}]}),
        ({"a_field_of_a_later_version": "ada", "calls": 2}, {"calls": 2}),
    ],
)
def test_a_reply(gate, result, shown):
    reply = gate.reply(result)

    assert {name: reply[name] for name in reply.keys() - {"schema", "withheld"}} == shown


def test_an_error_loses_what_a_program_said(gate):
    assert gate.message(TestcarveError("the worker died: ValueError: ada\nada")) == "the worker died"
