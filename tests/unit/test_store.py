import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from testcarve.model.errors import TestcarveError
from testcarve.store import Recording, Store, database


@pytest.fixture
def store(tmp_path):
    with Store.open(tmp_path) as store:
        yield store


def record(store, megabytes=0, finished=True):
    id = store.begin_recording(["python"], ".").id
    (store.trace_folder(id) / "1.jsonl").write_bytes(bytes(megabytes << 20))
    if finished:
        store.finish_recording(id, 0, 1.0)
    return id


def test_a_moved_project_keeps_its_store(tmp_path):
    with Store.open(tmp_path / "a") as store:
        begun = store.begin_recording(["python", "é\udcff"], tmp_path / "a" / "src")
        store.finish_recording(begun.id, 3, 1.5)
        store.remember("into", "first")
        store.remember("into", {"file": ["\udcff", 1]})
    root = (tmp_path / "a").rename(tmp_path / "b")
    with Store.open(root) as store:
        assert store.recordings() == [Recording(begun.id, ("python", "é\udcff"), "src", begun.started, 1.5, 3)]
        assert store.trace_folder(begun.id).is_dir() and store.cache_folder.is_dir()
        assert (store.recall("into"), store.recall("other")) == ({"file": ["\udcff", 1]}, None)
    assert (root / ".testcarve/.gitignore").read_text() == "*\n"


def test_ids_sort_even_when_the_clock_goes_back(store, monkeypatch):
    first = record(store)
    monkeypatch.setattr(time, "time", lambda: 5.0)
    assert [first, record(store), record(store)] == [recording.id for recording in store.recordings()]


def test_drop(store):
    id = record(store)
    store.drop_recording(id)
    store.drop_recording(id)
    assert store.recordings() == [] and not store.trace_folder(id).exists()
    with pytest.raises(TestcarveError, match="not the id"):
        store.drop_recording("..")


def test_prune_by_size_spares_the_newest_and_the_running(store):
    running, first, second, newest = record(store, finished=False), record(store, 1), record(store, 1), record(store, 2)
    assert store.prune(30, 3) == [first]
    assert store.prune(30, 1) == [second]
    assert [recording.id for recording in store.recordings()] == [running, newest]


def test_prune_by_age(store, monkeypatch):
    ids = [record(store, finished=False), record(store)]
    later = time.time() + 10 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    assert store.prune(11, 500) == []
    assert store.prune(9, 500) == ids


def test_migrations_keep_the_data(tmp_path, store, monkeypatch):
    store.remember("a", 1)
    monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, ("CREATE TABLE later (x)",)])
    for _ in range(2):
        with Store.open(tmp_path) as migrated:
            assert migrated.recall("a") == 1


@pytest.mark.parametrize("length", [None, 200])
def test_a_newer_database_is_left_alone_even_if_it_is_cut_short(tmp_path, length):
    Store.open(tmp_path).close()
    path = tmp_path / ".testcarve/store.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 999")
    path.write_bytes(before := path.read_bytes()[:length])
    with pytest.raises(TestcarveError, match=r"newer.*left as it is"):
        Store.open(tmp_path)
    assert [file.read_bytes() for file in path.parent.glob("store*")] == [before]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 100,
        lambda data: data[:5000],
        lambda data: data[:-4096] + b"\xff" * 4096,
        lambda data: data.replace(b'["python"]', b'{"python"]'),
        lambda data: data.replace(b'"a value"', b"'a value'"),
    ],
)
def test_a_damaged_database_is_left_alone_and_the_traces_are_kept(tmp_path, damage):
    with Store.open(tmp_path) as store:
        ids = [record(store), record(store)]
        store.remember("key", "a value")
    path = tmp_path / ".testcarve/store.sqlite"
    path.write_bytes(damaged := damage(path.read_bytes()))

    Store.open(tmp_path).close()

    assert path.read_bytes() == damaged
    with Store.open(tmp_path) as store:
        first, second = store.take_notices()
        assert "store-2.sqlite takes over" in first and "2 recordings" in second
        assert store.take_notices() == [] and store.prune(30, 500) == []
        ids.append(record(store))
        assert [recording.id for recording in store.recordings()] == ids


def test_traces_outlive_a_deleted_database(tmp_path):
    with Store.open(tmp_path) as store:
        id = record(store)
    (tmp_path / ".testcarve/store.sqlite").unlink()
    (tmp_path / ".testcarve/traces/notes").mkdir()
    with Store.open(tmp_path) as store:
        assert [recording.id for recording in store.recordings()] == [id]
        assert store.take_notices() == ["took 1 recording back into the store from .testcarve/traces"]


def test_a_file_in_the_way(tmp_path):
    (tmp_path / ".testcarve").touch()
    with pytest.raises(TestcarveError, match="cannot write to"):
        Store.open(tmp_path)


def test_several_processes_at_once(tmp_path):
    script = """from pathlib import Path
from testcarve.store import Store
with Store.open(Path()) as store:
    for _ in range(5):
        store.finish_recording(store.begin_recording(["python"], ".").id, 0, 1.0)
"""
    children = [subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) for _ in range(4)]
    assert [child.wait() for child in children] == [0] * 4
    with Store.open(tmp_path) as store:
        assert [recording.exit_status for recording in store.recordings()] == [0] * 20
