"""Recording on another machine with the kit, and bringing that in as untrusted data."""

import io
import json
import os
import shutil
import sys
import tarfile
import zipfile

import pytest

from projects import Project
from recording.comparing import calls_of, results_of
from testcarve.record.mapping import PathMap

SOURCE = """
    import os

    def size(path):
        with open(path) as file:
            return len(file.read())

    def greeting():
        return size(os.path.join(os.path.dirname(__file__), "hello.txt"))

    def double(n):
        return 2 * n
    """
MAIN = "import sys, notes\nprint(notes.greeting(), notes.size(sys.argv[1]), notes.double(4))\n"


def record_elsewhere(project, *options, part="", python=None):
    """On a copy of the project, or of one folder of it, which is gone afterwards. Returns the remote folder."""
    files = {"notes.py": SOURCE, "main.py": MAIN, "hello.txt": "hello\n"}
    project.write({f"{part}{name}": text for name, text in files.items()})
    remote = project.outside / "remote"
    project.testcarve("record", "--export", "kit", *options)
    shutil.copytree(project.root / part, remote / "app", ignore=shutil.ignore_patterns(".*", "kit"))
    shutil.move(project.root / "kit", remote / "kit")
    (remote / "note.txt").write_text("four")
    run = f"cd {remote}/app && $0 ../kit/record.py --out ../../out -- $0 main.py {remote}/note.txt"
    done = project.run("env", "-i", "/bin/sh", "-c", run, python or project.python)
    assert (done.stdout, done.stderr) == ("6 4 8\n", "")
    shutil.rmtree(remote)
    return remote


def trace_of(project):
    (trace,) = [file for file in (project.outside / "out").glob("*.jsonl") if "counts" not in file.name]
    return trace


def add_line(project, record):
    with trace_of(project).open("a") as file:
        print(json.dumps(record), file=file)


def call(**fields):
    return {"r": "call", "id": 900, "end": 901, "symbol": "notes.py::double", "args": [["n", 1]]} | fields


@pytest.mark.slow
def test_tests_are_made_from_a_recording_of_the_kit(project):
    base = getattr(sys, "_base_executable", sys.executable)  # it has no testcarve
    remote = record_elsewhere(project, python=base)
    archive = shutil.make_archive(project.outside / "out", "gztar", project.outside, "out")

    said = project.testcarve("record", "--import", archive).stderr
    project.json("generate", "--apply")

    assert said == "imported   4 calls of 3 functions\n"
    assert f"{remote}/app" not in str(project.records("call"))
    assert calls_of(project, "size")[0]["effects"][0]["target"] == str(project.root / "hello.txt")
    written = project.read("tests/test_notes.py")
    assert "greeting() == 6" in written and "double(4) == 8" in written
    project.hand_over().pytest()


def test_the_kit_runs_on_each_python_and_keeps_its_focus(each_project):
    record_elsewhere(each_project, "--through", "notes.py:5", "--when", "'note.txt' in path")
    archive = shutil.make_archive(each_project.outside / "out", "zip", each_project.outside / "out")

    each_project.testcarve("record", "--import", archive)

    assert [call["result"] for call in each_project.records("call")] == [4]


@pytest.mark.slow
def test_an_image_that_holds_one_folder_of_the_project(project):
    remote = record_elsewhere(project, part="backend/")

    refused = project.testcarve("record", "--import", "../outside/out", status=2).stderr
    project.testcarve("record", "--import", "../outside/out", "--map", f"{remote}/app=backend", "--map", f"{remote}=/d")

    assert f"pass --map {remote}/app={project.root}/backend" in refused
    assert [call["args"] for call in calls_of(project, "size")][1] == [["path", "/d/note.txt"]]
    tests = project.json("generate", "--apply", "backend/notes.py::greeting")["tests"]
    assert len(tests) == 1
    project.hand_over().pytest()


@pytest.mark.slow
def test_its_interpreter_is_never_run(project):
    record_elsewhere(project)
    project.write({"../outside/python": f"#!/bin/sh\ntouch {project.outside}/ran\n"})
    (project.outside / "python").chmod(0o755)
    trace = trace_of(project)
    trace.write_text(trace.read_text().replace(project.python, str(project.outside / "python")))

    project.testcarve("record", "--import", "../outside/out")
    project.testcarve("doctor", status=None)

    assert project.json("generate", "notes.py::double")["tests"]
    assert not (project.outside / "ran").exists()


def test_damage_is_reported_and_the_rest_is_kept(project):
    record_elsewhere(project)
    trace = trace_of(project)
    trace.write_bytes(damaged := trace.read_bytes() + b'\xff\xfe\n[[[[\n{"r":"call","id":"one"}\n{"r":"ca')

    said = project.testcarve("record", "--import", "../outside/out").stderr

    assert "and 3 more; the rest of it was kept" in said
    assert (results_of(project, "double"), trace.read_bytes()) == ([8], damaged)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("imported"))
    record_elsewhere(project)
    project.testcarve("record", "--import", "../outside/out")
    return project, trace_of(project).read_bytes()


@pytest.fixture
def earlier(recorded):
    """A project that has one recording, and the folder that it came from."""
    project, trace = recorded
    before = sorted((project.root / ".testcarve" / "traces").iterdir())
    yield project
    trace_of(project).write_bytes(trace)
    assert sorted((project.root / ".testcarve" / "traces").iterdir()) == before


def refusal(project, source="../outside/out", **variables):
    said = project.testcarve("record", "--import", str(source), status=2, **variables).stderr
    assert "Traceback" not in said
    return said


def file_effect(target):
    return call(effects=[{"at": 1, "kind": "file", "target": target, "answer": "x"}])


def schema(statement):
    return {"r": "schema", "engine": "sqlite", "database": "db", "statements": ["CREATE TABLE a (b)", statement]}


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"r": "source", "path": "../x.py", "module": "x", "digest": ""}, "outside the project"),
        ({"r": "source", "path": "notes.py", "module": "notes", "digest": "", "import_root": "/x"}, "outside the"),
        (call(result={"t": "build", "type": "notes:double", "spelling": "print(1)"}), "no recorder writes"),
        (call(later={"t": "bytes"}), "no recorder writes"),
        (file_effect("/data/../../x"), "leads outside its folder"),
        (call(effects=[{"at": 1, "kind": "network", "target": "print(1) or a.b"}]), "no recorder writes"),
        (schema("ATTACH 'x' AS y"), "does more than define a table"),
        (schema("CREATE TABLE c (d); /**/ VACUUM INTO 'x'"), "does more than define a table"),
    ],
)
def test_a_record_that_no_recorder_writes_is_refused(earlier, record, message):
    add_line(earlier, record)

    assert message in refusal(earlier)


def test_names_that_could_run_code_are_left_out(project):
    record_elsewhere(project)
    names = [{"t": "named", "name": name} for name in ("subprocess:Popen", "venv.__main__:x", "decimal:Decimal")]
    variable = {"at": 1, "kind": "environment", "target": "LD_PRELOAD", "answer": "/x.so"}
    add_line(project, call(result={"t": "items", "kind": "list", "items": names}, effects=[variable]))
    add_line(project, {"r": "setup", "path": "notes.py", "effect": variable})
    add_line(project, schema("CREATE TRIGGER t AFTER INSERT ON a BEGIN UPDATE a SET b = ';'; END"))

    said = project.testcarve("record", "--import", "../outside/out").stderr

    added = calls_of(project, "double")[-1]
    assert [item["t"] for item in added["result"]["items"]] == ["cut", "cut", "named"]
    assert (added["effects"], project.records("setup"), len(project.records("schema"))) == ([], [], 1)
    assert "subprocess:Popen" in said and "LD_PRELOAD" in said


@pytest.mark.parametrize(
    ("name", "kind", "message"),
    [
        ("../1.jsonl", tarfile.REGTYPE, "leads outside"),
        ("/1.jsonl", tarfile.REGTYPE, "leads outside"),
        ("1.jsonl", tarfile.SYMTYPE, "is a link"),
        ("1.jsonl", tarfile.LNKTYPE, "is a link"),
        ("1.jsonl", tarfile.FIFOTYPE, "is a link or a device"),
    ],
)
def test_an_archive_with_a_bad_entry(earlier, tmp_path, name, kind, message):
    entry = tarfile.TarInfo(name)
    entry.type, entry.linkname = kind, "other"
    with tarfile.open(tmp_path / "out.tar", "w") as archive:
        archive.add(trace_of(earlier), "good.jsonl")
        archive.addfile(entry, io.BytesIO())

    assert message in refusal(earlier, tmp_path / "out.tar")


def test_other_bad_input(earlier, tmp_path):
    whole = shutil.make_archive(tmp_path / "whole", "gztar", earlier.outside / "out")
    (tmp_path / "cut.tgz").write_bytes((tmp_path / whole).read_bytes()[:-6])
    (tmp_path / "text.zip").write_text("PK, but no archive")
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("1.jsonl", bytes(3 * 2**20))
    for folder in ("empty", "linked"):
        (tmp_path / folder).mkdir()
    os.symlink(trace_of(earlier), tmp_path / "linked" / "1.jsonl")

    assert "copy it again" in refusal(earlier, tmp_path / "cut.tgz")
    assert "copy it again" in refusal(earlier, tmp_path / "text.zip")
    assert "more than 1 MB" in refusal(earlier, tmp_path / "bomb.zip", TESTCARVE_RECORD_MAX_STORE_MEGABYTES="1")
    assert "holds no trace file" in refusal(earlier, tmp_path / "empty")
    assert "is a link" in refusal(earlier, tmp_path / "linked")
    assert "is no folder or file" in refusal(earlier, tmp_path / "missing")
    assert "--map takes" in earlier.testcarve("record", "--import", whole, "--map", "app", status=2).stderr


def test_the_kit_overwrites_only_a_kit(project):
    project.write({"app.py": "", "mine/record.py": "mine"})

    for _ in range(2):
        project.testcarve("record", "--export", "kit")

    assert json.loads(project.read("kit/settings.json"))["files"] == ["app.py", "mine/record.py"]
    assert "holds something else" in project.testcarve("record", "--export", "mine", status=2).stderr


def test_paths_are_mapped_but_addresses_are_not():
    paths = PathMap({"/app": "/hé", "/app/data": "/d"})
    texts = ["/app", "in /app/a.py.", "/app/data/x", "sqlite:////app/db", "/apple", "/srv/app", "http://app/x"]
    request = {"r": "request", "path": "/app/login", "tables": [{"database": "/app/db"}], "body": texts}

    assert paths.record(request) == request | {
        "tables": [{"database": "/hé/db"}],
        "body": ["/hé", "in /hé/a.py.", "/d/x", "sqlite:////hé/db", *texts[4:]],
    }
    assert paths.record({"r": "schema", "database": "/app/db"})["database"] == "/hé/db"
    assert paths.record({"r": "call", "result": {"t": "bytes", "latin1": "/app"}})["result"]["latin1"] == "/hÃ©"
