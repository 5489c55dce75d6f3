"""Joining a running process, and leaving it as it was."""

import os
import re
import shutil
import signal
import socket
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from textwrap import dedent
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest

from interpreters import environment
from lsp_client import eventually
from projects import REPOSITORY, TESTCARVE, Project
from recording.comparing import calls_of, results_of
from recording.running import finished, hook, joined, started, tell

SHOP = """
    import functools
    import os

    RATE = int(os.environ["SHOP_RATE"])

    def logged(function):
        @functools.wraps(function)
        def wrapper(*args):
            return function(*args)
        return wrapper

    @logged
    def fee(amount):
        return amount * RATE if amount > 3 else 0

    @functools.lru_cache(None)
    def cached(n):
        return n + 1

    def adder(n):
        def add(m):
            return n + m
        return add

    add_ten, (halve, double) = adder(10), (lambda n: n // 2, lambda n: n * 2)

    class Cart:
        def __init__(self):
            self._items = []

        def add(self, price):
            self._items.append(price)
            return len(self._items)

        @property
        def total(self):
            return sum(price for price in self._items)

        @staticmethod
        def currency():
            return "chf"

    def naturals():
        n = 0
        while True:
            n += 1
            yield lambda: n
    """

# It evaluates each line that it is sent. It polls, as `remote_exec` cannot interrupt a read.
MAIN = """
    import atexit, bdb, gc, os, select, sqlite3, sys, time, types, unittest, wsgiref.handlers
    import shop

    def checkout(price):
        cart = shop.Cart()
        cart.add(price)
        return cart.total + shop.fee(price)

    def state():
        def own(code):
            return [code, *(inner for each in code.co_consts if type(each) is types.CodeType for inner in own(each))]
        functions = [f for f in gc.get_objects() if type(f) is types.FunctionType and f.__name__ != "<module>"]
        codes = {code for f in functions if f.__module__ in ("shop", "__main__") for code in own(f.__code__)}
        patched = os._exit, os.environ.encodekey, os.environ.decodekey, bdb.Bdb.trace_dispatch
        patched += unittest.TestResult.startTest, wsgiref.handlers.BaseHandler.run, sqlite3.Cursor.execute
        codes = {id(code) for code in (*codes, *own(SCRIPT), shop.fee.__code__, checkout.__code__)}
        held = os.listdir("/dev/fd"), dict(os.environ), len(sys._current_frames()), sys.getswitchinterval()
        return codes, patched, sys.path[:], sys.meta_path[:], set(sys.modules), held

    def changes():
        for _ in range(500):  # the thread that has put all back needs a moment to end
            if (now := state()) == BEFORE:
                break
            time.sleep(0.01)
        return [a ^ b if type(a) is set else (a, b) for a, b in zip(BEFORE, now) if a != b]

    def is_probed(function):
        return any("Probe" in type(constant).__name__ for constant in function.__code__.co_consts)

    SCRIPT = sys._getframe().f_code
    BEFORE = state()
    print("ready", flush=True)
    while True:
        if select.select([0], [], [], 0.02)[0]:
            print(eval(os.read(0, 9999) or "sys.exit()"), flush=True)
    """


def version_of(project):
    return eval(project.run("python", "-c", "import sys; print(sys.version_info[:2])").stdout)


@contextmanager
def running(project, hooked=None, *options, **variables):
    """With the hook only where it is needed."""
    hooked = version_of(project) < (3, 14) if hooked is None else hooked
    project.write({"shop.py": SHOP, "main.py": (hook(project) if hooked else "") + dedent(MAIN)})
    with started(project, "python", *options, "main.py", SHOP_RATE="2", **variables) as program:
        assert program.stdout.readline() == "ready\n", program.stderr.read()
        yield program


@pytest.fixture
def new_project(tmp_path):
    return Project(tmp_path, environment("3.14", "flask", "fastapi", "uvicorn", "pytest"))


def test_loaded_code_is_recorded_and_put_back(each_project):
    project = each_project
    with running(project, None, "-X", "dev") as program:
        for price in (5, 7):
            with joined(project, program.pid) as recorder:
                assert tell(program, f"checkout({price})") == str(3 * price)
                uses = f"shop.cached({price}), shop.add_ten(1), shop.double(4), shop.adder(1)(2), shop.Cart.currency()"
                assert tell(program, uses) == str((price + 1, 11, 8, 3, "chf"))
                tell(program, "sum(shop.fee(n) for n in range(30_000))")  # so that it gets a twin
                status, said = finished(recorder, signal.SIGINT)
            assert (status, "note:" in said) == (0, False), said
            assert tell(program, "changes()") == "[]"
        assert tell(program, "checkout(9)") == "27"
        program.stdin.close()
        assert (program.wait(30), program.stderr.read()) == (0, "")

    assert results_of(project, "checkout") == [15, 21]
    assert results_of(project, "adder.add") == [11, 3] * 2
    assert results_of(project, "<lambda>#2") == [8, 8]
    for name in ("cached", "fee", "logged.wrapper", "Cart.__init__", "Cart.add", "Cart.total", "Cart.currency"):
        assert calls_of(project, name)


def test_what_was_made_meanwhile_is_put_back_too(each_project):
    project = each_project.write({"late.py": "def triple(n):\n    return 3 * n\n"})
    with running(project) as program:
        with joined(project, program.pid) as recorder:
            tell(program, "(late := __import__('late')).triple(2), (add := shop.adder(1)), next(g := shop.naturals())")
            assert tell(program, "is_probed(late.triple), is_probed(add), is_probed(next(g))") == "(True, True, True)"
            finished(recorder, signal.SIGINT)

        assert tell(program, "is_probed(late.triple), is_probed(add), is_probed(next(g))") == "(False, False, False)"
        assert tell(program, "late.triple(3), add(1), next(g)()") == "(9, 2, 4)"
    assert results_of(project, "triple") == [6]


@pytest.mark.slow
def test_tests_are_made_from_an_attach(project):
    with running(project) as program, joined(project, program.pid) as recorder:
        tell(program, "checkout(2), checkout(5), sys.exit()")
        assert finished(recorder)[0] == 0  # it ends with the program

    project.json("generate", "--apply", "shop.py", SHOP_RATE="2")

    assert "Cart()" in project.read("tests/test_shop.py")
    project.hand_over().pytest(SHOP_RATE="2")


@pytest.mark.slow
def test_it_leaves_by_itself_if_testcarve_is_killed(each_project):
    with running(each_project) as program:
        with joined(each_project, program.pid) as recorder:
            tell(program, "checkout(5), __import__('_signal').signal(13, 0)")  # SIGPIPE would now end it
            recorder.kill()
        eventually(lambda: tell(program, "changes()"), "[]")
    assert results_of(each_project, "checkout") == [15]


def test_it_ends_after_a_time_and_says_if_nothing_ran(project):
    with running(project) as program:
        said = project.testcarve("record", "--pid", str(program.pid), "--for", "0.2", status=3).stderr

        assert "use it while it is joined" in said
        assert tell(program, "changes()") == "[]"


def test_secrets_and_the_salt_stay_off_the_disk(project):
    project.write({"env.py": "def size(variables):\n    return len(variables)\n"})
    variables = {"API_TOKEN": "sw0rdfish-9f3k2", "OF_THIS_MACHINE": "some-folder"}
    with running(project, **variables) as program, joined(project, program.pid) as recorder:
        tell(program, "shop.adder(os.environ['API_TOKEN']), __import__('env').size(dict(os.environ))")
        salt = tell(
            program, "[c for c in checkout.__code__.co_consts if hasattr(c, 'session')][0].session.redactor._salt"
        )
        folders = project.root / ".testcarve", Path(f"/tmp/testcarve-{os.geteuid()}")
        written = b"".join(file.read_bytes() for folder in folders for file in folder.rglob("*") if file.is_file())
        finished(recorder, signal.SIGINT)

    assert b"env.py::size" in written
    assert [secret for secret in (eval(salt), b"sw0rdfish", b"some-folder") if secret in written] == []


def test_one_recording_at_a_time(project):
    with running(project) as program, joined(project, program.pid):
        assert "recorded already" in project.testcarve("record", "--pid", str(program.pid), status=3).stderr
        assert tell(program, "is_probed(checkout)") == "True"


def test_a_file_that_was_edited_since_it_was_loaded(project):
    with running(project) as program:
        project.write({"shop.py": SHOP.replace("amount > 3", "amount > 9")})
        with joined(project, program.pid) as recorder:
            assert tell(program, "checkout(5)") == "15"
            said = finished(recorder, signal.SIGINT)[1]

    assert "shop.py::fee ran untouched, as the file has been edited" in said
    assert (len(calls_of(project, "Cart.add")), calls_of(project, "fee")) == (1, [])


def test_frozen_functions_and_forked_children(project):
    with running(project) as program:
        tell(program, "gc.freeze()")
        with joined(project, program.pid) as recorder:
            child = int(
                tell(program, "os.fork() or (print(checkout(4), file=sys.stderr), time.sleep(60), os._exit(0))")
            )
            try:
                assert program.stderr.readline() == "12\n"
                assert finished(recorder, signal.SIGINT)[0] == 0
                assert tell(program, "gc.unfreeze() or changes()") == "[]"
                assert len(psutil.Process(child).threads()) == 1
            finally:
                os.kill(child, signal.SIGKILL)
    assert results_of(project, "checkout") == [12]


@pytest.mark.slow
def test_busy_threads_are_not_disturbed(each_project):
    busy = """
        import threading, shop
        stop, wrong = threading.Event(), []

        def work():
            while not stop.is_set():
                for n in range(9):
                    if (shop.adder(n)(1), shop.fee(n)) != (n + 1, 2 * n * (n > 3)):
                        wrong.append(n)

        threads = [threading.Thread(target=work) for _ in range(3)]
        for thread in threads:
            thread.start()
        """
    with running(each_project.write({"busy.py": busy})) as program:
        tell(program, "(busy := __import__('busy'))")
        for _ in range(2):
            said = each_project.testcarve("record", "--pid", str(program.pid), "--for", "0.3").stderr
            assert "note:" not in said
        assert tell(program, "is_probed(shop.adder), is_probed(shop.adder(1)), busy.wrong") == "(False, False, [])"
        tell(program, "busy.stop.set()")
        program.stdin.close()
        assert (program.wait(30), program.stderr.read()) == (0, "")


def test_it_combines_with_a_line(project):
    with running(project) as program:
        line = project.read("shop.py").splitlines().index("        return len(self._items)") + 1
        with joined(project, program.pid, "--through", f"shop.py:{line}", "--when", "price == 7") as recorder:
            tell(program, "[checkout(price) for price in range(10)]")
            assert "kept       2 calls" in finished(recorder, signal.SIGINT)[1]
        assert tell(program, "changes()") == "[]"
    assert results_of(project, "checkout") == [21]


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="needs an older Python")
def test_an_older_python_without_the_hook(project):
    with running(project, hooked=False) as program:
        said = project.testcarve("record", "--pid", str(program.pid), status=2).stderr

    assert re.search(r"\(Python 3\.\d+\): a Python before 3.14 needs the start-up hook; .*--print-hook", said)


def test_the_hook_works_from_a_pth_file_and_obeys_only_a_private_folder(project):
    """The folder is moved into the test's own, so that its mode can be changed."""
    folder = project.outside / f"testcarve-{os.geteuid()}"
    line = hook(project).replace("/tmp/testcarve-", f"{project.outside}/testcarve-")
    project.write({"../outside/site/testcarve.pth": line})
    program = f"""
        import os, signal, site, sys
        before = set(sys.modules)
        site.addsitedir({str(project.outside / "site")!r})
        print(sorted(name for name in set(sys.modules) - before if not name.startswith(("enc", "loc", "_loc"))))
        signal.raise_signal(signal.SIGURG)
        os.mkdir({str(folder)!r})
        with open({str(folder)!r} + f"/{{os.getpid()}}.py", "w") as script:
            script.write("print('woken')")
        for mode in (0o777, 0o750, 0o700):
            os.chmod({str(folder)!r}, mode)
            print(oct(mode))
            signal.raise_signal(signal.SIGURG)
        """

    assert project.run("python", "-c", dedent(program)).stdout.split() == ["[]", "0o777", "0o750", "0o700", "woken"]
    assert hook(project) in (REPOSITORY / "docs" / "attaching.md").read_text()


def test_the_list(project):
    arguments = "--password", "hunter2-xyz", "--url=postgres://ada:s3cr3t-pw@db/shop", "--port", "80"
    wait = "print(flush=True); input()"
    with (
        started(project, "python", "-c", hook(project) + wait, *arguments) as ours,
        started(project, "sh", "-c", f"cd ../outside && exec python -c '{wait}'") as other,
    ):
        ours.stdout.readline(), other.stdout.readline()
        found = {process["pid"]: process for process in project.json("record", "--list")["processes"]}
        text = project.testcarve("record", "--list").stdout

    assert found[ours.pid]["command"][3:] == ["--password", "***", "--url=postgres://ada:***@db/shop", "--port", "80"]
    assert found[ours.pid] | {"command": ()} == {
        "pid": ours.pid,
        "version": "{}.{}".format(*sys.version_info),
        "command": (),
        "cwd": str(project.root),
        "in_project": True,
        "way": "hook",
        "obstacle": None,
    }
    assert not found[other.pid]["in_project"]
    assert re.search(rf"^{ours.pid} .*\n +in .* \(this project\)\n +can be joined, through its", text, re.MULTILINE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--pid", "4999999"], "there is no process 4999999"),
        (["--pid", "-1"], "there is no process -1"),
        (["--pid", "4999999", "--for", "nan"], "above 0"),
        (["--for", "1", "--", "python"], "give it with --pid"),
        (["--pid", "4999999", "--", "python"], "not both"),
        (["--list", "--target", "."], "do not go with --list"),
        (["--map", "/a=.", "--list"], "give it with --import"),
    ],
)
def test_wrong_usage(project, options, message):
    assert message in project.testcarve("record", *options, status=2).stderr


def test_a_process_that_is_no_python(project):
    with started(project, "sleep", "60") as other:
        assert "is not a running Python" in project.testcarve("record", "--pid", str(other.pid), status=2).stderr


@pytest.mark.slow
def test_a_blocking_call_is_waited_for(new_project):
    with running(new_project) as program:
        tell(program, "print(flush=True) or input()")
        with started(new_project, TESTCARVE, "record", "--pid", str(program.pid)) as recorder:
            assert "sits in a blocking call" in recorder.stderr.readline()
            tell(program, "")
            assert recorder.stderr.readline().startswith("joined")
            tell(program, "checkout(5)")
            assert finished(recorder, signal.SIGINT)[0] == 0


@pytest.mark.slow
def test_a_process_that_answers_too_late_is_not_disturbed(new_project):
    with running(new_project) as program:
        tell(program, "print(flush=True) or input()")
        said = new_project.testcarve("record", "--pid", str(program.pid), "--for", "1", status=3).stderr
        tell(program, "")

        assert "did not answer: its main thread sits in a blocking call" in said
        assert tell(program, "changes()") == "[]"
        program.stdin.close()
        assert (program.wait(30), program.stderr.read()) == (0, "")
        assert not Path(f"/tmp/testcarve-{os.geteuid()}/{program.pid}.py").exists()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("setpriv"), reason="needs prctl and setpriv")
def test_ptrace_that_is_forbidden(new_project):
    modestly = ["setpriv", "--bounding-set=-sys_ptrace"] if os.geteuid() == 0 else []
    with running(new_project) as program:
        tell(program, "__import__('ctypes').CDLL(None).prctl(4, 0, 0, 0, 0)")  # PR_SET_DUMPABLE
        said = new_project.run(*modestly, TESTCARVE, "record", "--pid", str(program.pid), status=None).stderr

    assert "the system forbids ptrace on it" in said


@pytest.mark.slow
def test_remote_debugging_that_is_turned_off(new_project):
    with running(new_project, PYTHON_DISABLE_REMOTE_DEBUG="1") as program:
        said = new_project.testcarve("record", "--pid", str(program.pid), status=3).stderr

    assert "turned remote debugging off" in said


FLASK = """
    from flask import Flask

    app = Flask(__name__)

    @app.get("/square/<int:n>")
    def square(n):
        return {"square": n * n}
    """
FASTAPI = """
    from fastapi import FastAPI

    app = FastAPI()

    @app.get("/square/{n}")
    async def square(n: int):
        return {"square": n * n}
    """


def get(port, path):
    for _ in range(300):
        try:
            with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}{path}", timeout=30) as response:
                return response.read().decode().strip()
        except OSError:
            time.sleep(0.1)
    raise AssertionError("the server did not start")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "source", "command"),
    [
        ("3.14", FLASK, "flask run --port {}"),
        ("3.14", FASTAPI, "uvicorn app:app --port {}"),
        ("3.11", FLASK, "gunicorn app:app --preload --workers 2 --bind 127.0.0.1:{}"),
    ],
    ids=["flask", "uvicorn", "gunicorn"],
)
def test_a_server(tmp_path, version, source, command):
    packages = ("flask", "gunicorn") if version == "3.11" else ("flask", "fastapi", "uvicorn", "pytest")
    project = Project(tmp_path, environment(version, *packages))
    project.write({"app.py": (hook(project) if version == "3.11" else "") + dedent(source)})
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    with started(project, "python", "-m", *command.format(port).split(), HOME=str(tmp_path)) as server:
        get(port, "/square/1")
        while "gunicorn" in command and len(psutil.Process(server.pid).children()) < 2:
            time.sleep(0.1)
        for numbers in ((2, 3, 4), (5,)):
            with joined(project, server.pid) as recorder:
                assert [get(port, f"/square/{n}") for n in numbers] == [f'{{"square":{n * n}}}' for n in numbers]
                get(port, "/square/0")  # by its end, the others have been written
                assert finished(recorder, signal.SIGINT)[0] == 0
            assert get(port, "/square/9") == '{"square":81}'

    requests = {request["path"]: request["flow"] for request in project.records("request")}
    assert requests.keys() - {"/square/0"} == {f"/square/{n}" for n in (2, 3, 4, 5)}
    assert {call["flow"] for call in calls_of(project, "square")} >= {requests[f"/square/{n}"] for n in (2, 3, 4, 5)}
