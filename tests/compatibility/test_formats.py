"""A store and a trace of each version of their formats open whole."""

import json

import msgspec
import pytest

from stored_stores import STORED, VERSIONS, with_store
from testcarve.model.trace import FORMAT, AnyRecord
from testcarve.store.database import MIGRATIONS

NODES_OWN = "outer"  # a field of its symbols that is no part of the format
TRACES = sorted(STORED.glob("store-*/traces/*/*.jsonl"))


def test_every_version_has_a_sample():
    headers = [json.loads(file.read_bytes().splitlines()[0]) for file in TRACES if ".counts" not in file.name]

    assert list(range(1, len(MIGRATIONS) + 1)) == VERSIONS
    assert {(each["format"], each["language"]) for each in headers} == {
        (number + 1, language) for number in range(FORMAT) for language in ("python", "javascript", "jvm")
    }


def lost(written, read):
    """The fields that say something, and were not read."""
    if isinstance(written, dict):
        said = {name: part for name, part in written.items() if part not in (None, False, "", [], {})}
        return [each for name, part in said.items() for each in (lost(part, read[name]) if name in read else [name])]
    if isinstance(written, list):
        return [each for pair in zip(written, read, strict=False) for each in lost(*pair)]
    return [] if written == read else [written]


def everything(thing):
    """With the fields that are at their defaults."""
    if isinstance(thing, msgspec.Struct) and not thing.__struct_config__.array_like:
        tag = {thing.__struct_config__.tag_field: thing.__struct_config__.tag}
        return tag | {name: everything(part) for name, part in msgspec.structs.asdict(thing).items()}
    if isinstance(thing, msgspec.Struct):
        return everything(msgspec.structs.astuple(thing))
    return [everything(part) for part in thing] if isinstance(thing, tuple) else thing


@pytest.mark.parametrize("file", TRACES, ids=lambda file: f"{file.parents[2].name}/{file.name}")
def test_no_field_of_a_trace_is_lost(file):
    for line in file.read_bytes().splitlines():
        assert lost(json.loads(line), everything(msgspec.json.decode(line, type=AnyRecord))) in ([], [NODES_OWN])


@pytest.mark.parametrize("version", VERSIONS)
def test_the_recordings_of_a_store_still_give_tests(project, version):
    flows = with_store(project, version).json("flows")

    assert flows["notices"] == []
    assert [(flow["calls"], flow["outcome"]) for flow in flows["flows"]] == [
        (calls, "exit 0") for calls in ([4, 1, 1] if version == 2 else [4])
    ]
    report = project.json("generate", "till.py::receipt")
    assert "corner" in report["diff"]


@pytest.mark.parametrize("version", VERSIONS[1:])
def test_the_results_of_a_store_are_all_there(project, version):
    status = with_store(project, version).json("report")

    (run,) = project.json("history")["runs"]
    assert (run["counts"]["passed"], run["coverage"]["lines_covered"]) == (1, 11)
    assert "tests/test_till.py::TillTest::test_take" in json.dumps(status)
    assert project.json("explain", "till.py::Till.take")["tests"] == ["tests/test_till.py::TillTest::test_take"]
    assert project.json("gaps")["gaps"][0]["calls"] == 1
    assert list(project.root.glob(".testcarve/store-*")) == []
