"""Shards split a suite by its durations, and `merge` makes one store of theirs."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import small_suite
from small_suite import CREDIT, DEBIT, DOUBLE, SHOUT, ActiveProject, edit, ran
from testcarve.impact.sharding import Split

ALL = [SHOUT, DOUBLE, CREDIT, DEBIT]
_IDS = st.builds("t{}.py::{}".format, st.integers(0, 9), st.integers(0, 40))


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(_IDS, st.floats(0, 100), min_size=1), st.integers(2, 9))
def test_no_shard_is_longer_than_its_share_and_one_piece(durations, count):
    split, seconds = Split(durations, count), {id: each + 0.001 for id, each in durations.items()}
    loads = [sum(each for id, each in seconds.items() if split.place(id) == n + 1) for n in range(count)]
    share = sum(seconds.values()) / count

    assert sum(loads) == pytest.approx(share * count)
    assert max(loads) <= share + max(share / 8, *seconds.values()) + 1e-9
    assert Split(dict(reversed(durations.items())), count).shard(1) == split.shard(1)


@pytest.fixture
def shop(tmp_path):
    return ActiveProject(tmp_path).write(small_suite.FILES)


def machine(shop, name):
    """Another checkout, with the store as a cache would restore it."""
    (folder := shop.outside / name).mkdir()
    other = ActiveProject(folder)
    shutil.copytree(shop.root, other.root, dirs_exist_ok=True)
    return other


def shards(shop, *options, status=(0, 0), name="shard"):
    machines = [machine(shop, f"{name}{number}") for number in (1, 2)]
    for number, each in enumerate(machines):
        each.testcarve("test", "--shard", f"{number + 1}/2", *options, status=status and status[number])
    return [str(each.root / ".testcarve") for each in machines]


def test_the_slow_tests_are_parted_and_shards_of_one_store_keep_to_one_split(shop):
    slow = "import time, pytest\n@pytest.mark.parametrize('n', 'ac')\ndef test(n): time.sleep(0.3)"
    shop.write({"tests/test_slow.py": slow}).testcarve("test")
    assert len({Split({}, 2).place(f"tests/test_slow.py::test[{n}]") for n in "ac"}) == 1

    first, second = (shop.json("test", "--shard", f"{number}/2") for number in (1, 2))

    assert sorted(ran(first) + ran(second)) == sorted([*ALL, *(f"tests/test_slow.py::test[{n}]" for n in "ac")])
    assert [sum("slow" in id for id in ran(each)) for each in (first, second)] == [1, 1]
    assert first["run"]["shard"]["split"] == second["run"]["shard"]["split"]


def test_merged_stores_know_what_one_run_would(shop):
    whole = machine(shop, "whole")
    coverage = whole.json("test", "--coverage")["run"]["coverage"]
    stores = shards(shop, "--coverage")
    before = [(shop.root / store / "store.sqlite").read_bytes() for store in stores]

    run = shop.json("merge", *stores)["run"]

    assert (run["kind"], run["ending"], run["counts"]["passed"], run["coverage"]) == ("full", "passed", 4, coverage)
    assert [(shop.root / store / "store.sqlite").read_bytes() for store in stores] == before
    assert shop.json("merge", *stores)["run"] is None
    assert ran(shop.json("test", "--affected")) == []
    assert (
        shop.json("explain", "shop/prices.py::sign")["tests"] == whole.json("explain", "shop/prices.py::sign")["tests"]
    )
    edit(shop, "shop/prices.py", '"debit"', '"owed"')
    assert sorted(ran(shop.json("test", "--affected", status=1))) == [CREDIT, DEBIT]


def test_a_second_round_keeps_the_history_and_the_proofs_that_still_hold(shop):
    shop.testcarve("prove")
    edit(shop, "shop/prices.py", "RATE = 2", "RATE = 3")

    merged = shop.json("merge", *shards(shop, "--affected", status=None))

    assert [each["id"] for each in merged["failing"]] == [DOUBLE]
    assert {name: n for name, n in merged["run"]["counts"].items() if n} == {"failed": 1, "cached-pass": 3}
    assert [run["ending"] for run in shop.json("history")["runs"]].count("failed") == 1
    assert len(shop.json("history")["runs"]) == 2
    verdicts = [shop.json("explain", f"shop/prices.py::{name}")["verdict"] for name in ("sign", "double")]
    assert verdicts == ["protected", "uncertain"]


def test_a_missing_shard_is_told_of_and_its_tests_stay_due(shop):
    shop.write({"tests/test_many.py": "import pytest\n@pytest.mark.parametrize('n', range(9))\ndef test(n): pass"})

    merged = shop.json("merge", shards(shop)[0])

    assert (merged["notices"], merged["run"]["kind"]) == (["shard 2 of 2 is missing"], "partial")
    assert 0 < len(ran(shop.json("test", "--affected"))) == merged["run"]["totals"]["due"] < 13


def test_a_shard_leaves_what_is_due_to_the_others(shop):
    shop.write({"tests/test_many.py": "import pytest\n@pytest.mark.parametrize('n', range(9))\ndef test(n): pass"})

    said = shop.testcarve("test", "--shard", "1/2").stdout

    assert "left to the other shards" in said and "--affected" not in said


@pytest.mark.slow
def test_shards_may_be_merged_one_at_a_time(shop):
    first, second = shards(shop)
    shop.testcarve("merge", first)

    merged = shop.json("merge", second)

    assert (merged["notices"], merged["run"]["kind"], merged["run"]["counts"]["passed"]) == ([], "full", 4)
    assert ran(shop.json("test", "--affected")) == []


def test_what_the_shards_saw_differently_counts_as_changed(shop):
    fixture = "import os, pytest\n@pytest.fixture(autouse=True)\ndef mode():\n    assert os.environ['MODE']"
    shop.write({"tests/conftest.py": fixture})
    first, second = machine(shop, "first"), machine(shop, "second")
    first.testcarve("test", "--shard", "1/2", MODE="a")
    second.testcarve("test", "--shard", "2/2", MODE="b")

    shop.testcarve("merge", str(first.root), str(second.root), MODE="a")

    assert sorted(ran(shop.json("test", "--affected", MODE="a"))) == sorted(ALL)


def test_recordings_come_along(shop):
    other = machine(shop, "other")
    other.testcarve("record", "--", "python", "-c", "import shop.names as n; n.shout('a')")

    assert shop.json("merge", str(other.root))["recordings"] == 1
    assert shop.json("flows")["flows"] == other.json("flows")["flows"]


def _newer(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")


def test_a_store_that_cannot_be_joined_changes_nothing(shop):
    good, other = shards(shop)
    edited = machine(shop, "edited")
    edit(edited, "shop/names.py", "upper()", "upper().strip()")
    edited.testcarve("test", "--shard", "2/2")

    assert "different versions of shop/names.py" in shop.testcarve("merge", good, str(edited.root), status=2).stderr
    assert "holds no store" in shop.testcarve("merge", good, "shop", status=2).stderr
    _newer(shop.root / other / "store.sqlite")
    assert "newer testcarve" in shop.testcarve("merge", good, other, status=2).stderr
    (shop.root / other / "store.sqlite").write_bytes(b"no database" * 100)
    assert "is damaged" in shop.testcarve("merge", good, other, status=2).stderr
    assert shop.json("history")["runs"] == []
