"""Programs that would notice being recorded."""

import pytest

from recording.comparing import assert_unchanged, calls_of, counts, results_of

# Enough calls for a function to be sampled, then counted, then swapped for its twin.
HOT = 30_000


def test_each_kind_of_function_is_recorded(each_project):
    app = """
        import asyncio

        class Box:
            def __init__(self, size): self._size = size
            @property
            def size(self): return self._size
            @classmethod
            def unit(cls): return cls(1)
            @staticmethod
            def of(text): return len(text)
            def grown(self): return self.__hidden() + 1
            def __hidden(self): return self._size

        def adder(n):
            def add(m): return n + m
            return add

        square = lambda n: n * n

        def count(limit):
            yield from ()
            return limit

        def pair():
            yield (yield 1)

        async def fetch(n):
            await asyncio.sleep(0)
            return n

        async def stream():
            yield await fetch(7)

        async def main():
            return [n async for n in stream()]

        running = pair()
        print(Box.unit().size, Box.of("ab"), Box(2).grown(), adder(1)(3), square(3), list(count(6)))
        print(next(running), running.send(5), list(running), asyncio.run(main()))
        """
    each_project.write({"app.py": app})

    assert_unchanged(each_project, "python", "app.py")

    expected = {"Box.size": 1, "Box.of": 2, "Box.grown": 3, "adder.add": 4, "<lambda>": 9, "count": 6, "fetch": 7}
    assert {name: results_of(each_project, name) for name in expected} == {k: [v] for k, v in expected.items()}
    assert [(call["yielded"], call["sent"]) for call in calls_of(each_project, "pair")] == [([1, 5], [5])]
    assert [call["yielded"] for call in calls_of(each_project, "stream")] == [[7]]


@pytest.mark.parametrize("warm_up", [0, HOT])
def test_tracebacks_are_the_same(each_project, warm_up):
    app = f"""
        import json, traceback

        def price(order):
            return order["total"] / order["count"] + order.get("fee", 0).real

        def chained(order):
            return (order
                    .copy()
                    .pop("total"))

        def translated(order):
            try:
                return json.loads(order.get("text", "1")) and price(order)
            except KeyError as error:
                raise ValueError("incomplete") from error
            finally:
                order.clear()

        def misspelt(order):
            return order and order.itmes()

        for _ in range({warm_up}):
            translated({{"total": 1, "count": 1}}), chained({{"total": 1}}), misspelt(None)
        for function in (price, chained, translated, misspelt):
            for order in ({{}}, {{"total": 1, "count": 0}}, {{"text": "["}}, {{"total": 1, "count": 1, "fee": ""}}):
                try:
                    function(order)
                except Exception:
                    traceback.print_exc()
        misspelt({{1: 2}})
        """
    assert_unchanged(each_project.write({"app.py": app}), "python", "app.py", status=1)


@pytest.mark.parametrize("warm_up", [0, 50])
def test_runaway_recursion_ends_in_the_same_way(each_project, warm_up):
    app = f"""
        class Node:
            def walk(self, depth):
                global deepest
                deepest = depth
                if depth >= 0:
                    return self.walk(depth + 1)

        for _ in range({warm_up} + 1):
            try:
                Node().walk(0)
            except RecursionError:
                pass
        print(deepest)
        Node().walk(0)
        """
    assert_unchanged(each_project.write({"app.py": app}), "python", "app.py", status=1)


def test_objects_are_neither_asked_nor_kept(each_project):
    app = f"""
        import inspect, sys

        class Touchy:
            def __getattribute__(self, name): print("asked for", name)
            def __repr__(self): print("repr")
            def __eq__(self, other): print("eq")
            def __hash__(self): print("hash")
            def __iter__(self): print("iter")
            def __len__(self): print("len")

        class Handle:
            def __init__(self, loud): self.loud = loud
            def __del__(self):
                if self.loud: print("released")

        def keep(thing):
            return [thing, {{"key": thing}}]

        def drop(handle, rare):
            if rare:
                del handle
                print("dropped")

        def look(name, size=2):
            "Docstrings stay."
            names = locals()
            area = size * size
            return sorted(names), sorted(locals()), len(inspect.stack()), sys.gettrace(), sys.getprofile()

        keep(Touchy())
        print(look("tile"), look.__doc__, inspect.signature(look), inspect.getsource(look), look.__code__.co_varnames)
        for n in range({HOT}):
            drop(Handle(False), False)
        drop(Handle(True), True)
        drop(Handle(True), True)
        print(sorted(globals()))
        left_for_the_exit = Handle(True)
        """
    assert_unchanged(each_project.write({"app.py": app}), "python", "app.py")


def test_a_file_left_open_is_flushed_at_exit(each_project):
    log = "file = open('log', 'w')\nclass Log:\n    def add(self, text): file.write(text)"
    each_project.write({"log.py": log, "app.py": "import log\nlog.Log().add('kept')"})

    each_project.testcarve("record", "--", "python", "app.py")

    assert each_project.read("log") == "kept"


def test_warnings_are_the_same(each_project):
    old = """
        import warnings

        def old(n):
            warnings.warn("use new", DeprecationWarning, stacklevel=2)
            warnings.warn("once")
            return n is 1, "\\d"
        """
    app = f"import old\nfor n in range({HOT}): old.old(n)\nimport other\nold.old(other.f())"
    each_project.write({"old.py": old, "other.py": "def f(): pass", "app.py": app})

    assert_unchanged(each_project, "python", "-W", "default", "app.py")


def test_an_error_from_a_signal_handler_is_not_swallowed(each_project):
    app = """
        import signal

        class Late(Exception): pass

        def interrupt(number, frame):
            raise Late

        def work(rows):
            return rows

        def keep_busy():
            signal.setitimer(signal.ITIMER_REAL, 0.002)
            while signal.getitimer(signal.ITIMER_REAL)[0]:
                work(rows)

        signal.signal(signal.SIGALRM, interrupt)
        rows = [[n] for n in range(100)]
        for _ in range(30):
            try:
                keep_busy()
                signal.pthread_sigmask(signal.SIG_BLOCK, [])
                print("lost")
            except Late:
                pass
        """
    assert_unchanged(each_project.write({"app.py": app}), "python", "app.py")


def test_the_program_may_patch_what_the_recorder_uses(each_project):
    app = """
        from unittest.mock import patch

        def double(n):
            return 2 * n

        targets = ["builtins.open", "os.open", "os.write", "os.replace", "os.getpid", "json.dumps", "time.time"]
        mocks = [patch(target).start() for target in targets]
        print(double(4), [mock.call_count for mock in mocks])
        """
    assert_unchanged(each_project.write({"app.py": app}), "python", "app.py")
    assert results_of(each_project, "double") == [8]


def test_the_projects_own_sitecustomize_runs(each_project):
    app = "import sitecustomize\ndef mark(): return sitecustomize.MARK\nprint(mark())"
    each_project.write({"site/sitecustomize.py": "print('customised')\nMARK = 3", "app.py": app})

    assert (
        assert_unchanged(each_project, "sh", "-c", 'PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}site" python app.py')
        == "customised\n3\n"
    )


@pytest.mark.parametrize("way", ["beside the script", "PYTHONPATH", "sys.path"])
def test_a_project_module_may_shadow_a_standard_one(each_project, way):
    names = ["token", "ast", "json", "hashlib", "typing", "contextvars", "tokenize"]
    folder = "." if way == "beside the script" else "src"
    app = f"import sys\nsys.path.insert(0, {folder!r})\nfor name in {names}: print(__import__(name).own())"
    each_project.write({f"{folder}/{name}.py": f"def own(): return {name!r}" for name in names} | {"app.py": app})

    prefix = 'PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}src"' if way == "PYTHONPATH" else ""

    assert_unchanged(each_project, "sh", "-c", f"{prefix} python app.py")

    assert results_of(each_project, "own") == names


def test_a_reloaded_module_is_still_recorded(each_project):
    app = f"""
        import importlib, pathlib, calc
        for _ in range(3):
            print(sum(calc.scale(n) for n in range({HOT})))
            importlib.reload(calc)
        file = pathlib.Path("calc.py")
        before = file.read_text()
        file.write_text("def scale(n): return 'changed'")
        print(importlib.reload(calc).scale(1))
        file.write_text(before)
        """
    each_project.write({"calc.py": "def scale(n):\n    return 2 * n\n", "app.py": app})

    assert_unchanged(each_project, "python", "app.py")

    assert counts(each_project)["scale"] == 3 * HOT + 1
    assert results_of(each_project, "scale")[-1] == "changed"


@pytest.mark.parametrize(
    ("encoding", "head", "newline"),
    [("latin-1", "# coding: latin-1", "\n"), ("utf-8-sig", "# \f", "\n"), ("utf-8", "#", "\r\n")],
)
def test_sources_in_any_encoding(each_project, encoding, head, newline):
    lines = [head, "def greet(née):", "    return '''é", "''' if 'à' < née else 1 / 0", "greet('ü')", "greet('a')", ""]
    each_project.write({"café.py": newline.join(lines).encode(encoding)})

    assert_unchanged(each_project, "python", "café.py", status=1)

    assert results_of(each_project, "greet") == ["é\n"]
    assert each_project.records("symbol")[0]["branches"][1] == [4, "true", "'à' < née"]
    assert [flow["calls"] for flow in each_project.json("flows")["flows"]] == [2]
