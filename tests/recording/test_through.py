"""`--through`, `--when` and `--target` keep only the calls that were asked for."""

import pytest

from recording.comparing import calls_of, counts, results_of

BANK = """
    import time

    LIMIT = 1000

    class Account:
        def __init__(self, owner):
            self.owner = owner
            self._cents = 0

        def deposit(self, amount):
            self._cents += amount * 100

        def withdraw(self, amount):
            if amount * 100 > self._cents:
                return "refused"  # refusal
            self._cents -= amount * 100
            return self._cents // 100  # payment

    def _fee(amount):
        return 1 if amount > 3 else 0

    def settle(account, amount):
        return account.withdraw(amount + _fee(amount))

    def audit(account, n):
        if n == 2900:
            return settle(account, 0), _year()
        return None

    def _year():
        return time.gmtime(time.time()).tm_year > 2000

    def unrelated(n):
        return n % 3 == 0
    """
LONG_RUN = """
    import bank

    for n in range(3000):
        account = bank.Account("Ada")
        account.deposit(5000 if n == 2900 else n % 7)
        bank.unrelated(n)
        bank.audit(account, n)
        bank.settle(account, n % 5)
    """


def line_of(project, text, name="bank.py"):
    (number,) = [n for n, line in enumerate(project.read(name).splitlines(), 1) if text in line]
    return f"{name}:{number}"


def record(project, *options, status=0):
    command = "python", "../outside/run.py"
    return project.testcarve("record", *options, "--", *command, status=status, PYTHONPATH=str(project.root))


def kept(project, supporting=False):
    calls = sorted(project.records("call"), key=lambda call: call["id"])
    return [call["symbol"].partition("::")[2] for call in calls if call.get("supporting", False) == supporting]


def test_a_line_late_in_a_long_run(each_project):
    project = each_project.write({"bank.py": BANK, "../outside/run.py": LONG_RUN})

    record(project, "--through", line_of(project, "# payment"), "--when", "self._cents > LIMIT * 100")

    assert kept(project) == ["audit", "settle", "Account.withdraw", "settle", "Account.withdraw"]
    assert kept(project, supporting=True) == ["Account.__init__", "Account.deposit"]
    assert {call.get("quality") for call in project.records("call")} == {None}
    assert "time.time" in [effect["target"] for effect in calls_of(project, "audit")[0]["effects"]]
    assert counts(project)["unrelated"] == 3000


@pytest.mark.slow
def test_tests_are_made_of_the_calls_that_passed(project):
    project.write({"bank.py": BANK, "../outside/run.py": LONG_RUN})
    record(project, "--through", line_of(project, "# payment"), "--when", "self._cents > LIMIT * 100")

    project.json("generate", "--all", "--apply")

    written = project.read("tests/test_bank.py")
    assert "account.deposit(5000)" in written
    assert "account.withdraw(0) == 5000" in written
    assert "settle(account, 0) == 5000" in written
    assert "unrelated" not in written
    assert "test_account_init" not in written and "test_account_deposit" not in written
    project.hand_over().pytest()


def test_a_caller_that_names_nothing_is_kept_late_once_and_then_whole(project):
    source = """
        def check(n):
            return n

        def dispatch(action, n):
            return action(n) if action else None
        """
    driver = "from lib import *\nfor n in range(20000):\n    dispatch(check if n > 19997 else None, n)\n"
    project.write({"lib.py": source, "../outside/run.py": driver})

    record(project, "--through", "lib.py:2")

    assert [call.get("quality", "whole") for call in calls_of(project, "dispatch")] == ["late", "whole"]
    assert results_of(project, "check") == [19998, 19999]


def test_history_outlasts_many_other_objects_and_follows_module_state(project):
    source = """
        _rates = {}

        def set_rate(name, rate):
            _rates[name] = rate

        class Box:
            def __init__(self, size):
                self._size = size

            def price(self, name):
                return self._size * _rates[name]
        """
    driver = """
        import lib
        old = lib.Box(77)
        lib.set_rate("a", 2)
        boxes = [lib.Box(1).price("a") for n in range(11000)]
        old.price("a")
        """
    project.write({"lib.py": source, "../outside/run.py": driver})

    record(project, "--through", "lib.py:11", "--when", "self._size == 77")

    assert (kept(project), kept(project, supporting=True)) == (["Box.price"], ["Box.__init__", "set_rate"])


SHAPES = '''
    import asyncio

    def walk(n):  # def
        """A docstring."""
        total = 0
        for item in range(n):  # for
            total += item
        while n > 2:  # while
            n -= 2
        if n == 0:
            total = -1
        elif n == 1:  # elif
            total = max(
                total,  # continued
                0,
            )
        try:
            1 / (n - 2)
        except ZeroDivisionError:  # except
            pass
        match n:
            case 1:  # case
                pass
        return total

    def empty(n):  # empty
        """Nothing else."""

    def numbers(n):
        yield n  # yield

    async def later(n):
        def inner():
            return n  # closure
        await asyncio.sleep(0)
        return inner()
    '''
SHAPES_DRIVER = """
    import asyncio, shapes
    for n in range(5):
        print(shapes.walk(n), shapes.empty(n), list(shapes.numbers(n)), asyncio.run(shapes.later(n)))
    """


@pytest.mark.parametrize(
    ("mark", "when", "function", "arguments"),
    [
        ("# def", "n == 3", "walk", [3]),
        ("# for", "n == 0 or item == 3", "walk", [0, 4]),
        ("# while", "n == 1", "walk", [1, 3]),
        ("# elif", "True", "walk", [1, 2, 3, 4]),
        ("# continued", "any(total == k + n for k in (1, 2))", "walk", [3]),
        ("# except", "(n := 0) == 0", "walk", [2, 4]),
        ("# case", "total", "walk", [3]),
        ("# empty", "n == 2", "empty", [2]),
        ("# yield", "n == 2", "numbers", [2]),
        ("# closure", "n == 2", "later", [2]),
    ],
)
def test_each_kind_of_line(project, mark, when, function, arguments):
    project.write({"shapes.py": SHAPES, "../outside/run.py": SHAPES_DRIVER})
    bare = project.run("python", "../outside/run.py", PYTHONPATH=str(project.root))

    recorded = record(project, "--through", line_of(project, mark, "shapes.py"), "--when", when)

    assert recorded.stdout == bare.stdout
    assert [call["args"][0][1] for call in calls_of(project, function)] == arguments


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--through", "bank.py"], "takes a file and a line"),
        (["--through", "bank.py:3"], "is outside any function"),
        (["--through", "bank.py:9"], "has no statement"),
        (["--through", "bank.py:999"], "past the end"),
        (["--through", "tests/test_a.py:2"], "not among the files that are recorded"),
        (["--through", "gap.py:2"], "has no statement; the next is on line 3"),
        (["--through", "bank.py:7", "--when", "amount >"], "--when is no Python expression"),
        (["--when", "True"], "name the line"),
        (["--target", "bank.py::withdraw"], "did you mean Account.withdraw?"),
        (["--target", "bank.py:1"], "is in no function"),
    ],
)
def test_a_bad_choice_is_refused_before_anything_runs(project, options, message):
    files = {"tests/test_a.py": "def test():\n    pass\n", "gap.py": "def f():\n    # why\n    return 1\n"}
    project.write({"bank.py": BANK, "../outside/run.py": "print('ran')", **files})

    done = record(project, *options, status=2)

    assert (message in done.stderr, done.stdout) == (True, ""), done.stderr


@pytest.mark.parametrize(
    ("when", "message"),
    [("amont > 1", "--when raised NameError (name 'amont' is not defined)"), ("exit()", "--when raised SystemExit")],
)
def test_a_condition_that_raises_counts_as_false(project, when, message):
    driver = "import bank\nprint([bank.settle(bank.Account('Ada'), n) for n in (1, 2)])\n"
    project.write({"bank.py": BANK, "../outside/run.py": driver})

    done = record(project, "--through", line := line_of(project, "# refusal"), "--when", when, status=3)

    assert done.stdout == "['refused', 'refused']\n"
    assert done.stderr.count(message) == 1
    assert f"nothing passed {line} while --when was true" in done.stderr


def test_it_says_if_nothing_passed(project):
    project.write({"bank.py": BANK, "../outside/run.py": "import bank\nbank.unrelated(1)\n"})

    assert "nothing passed bank.py:7;" in record(project, "--through", "bank.py:7", status=3).stderr
    assert "no function of --target was called" in record(project, "--target", "bank.py::settle", status=3).stderr
    assert project.records("call") == []


def test_a_target_keeps_every_distinct_call(each_project):
    driver = "import bank\nfor n in range(6000):\n    bank.unrelated(n % 3000)\n    bank.Account('Ada')\n"
    project = each_project.write({"bank.py": BANK, "../outside/run.py": driver})

    record(project, "--target", "bank.py::unrelated")

    assert [call["args"] for call in project.records("call")] == [[["n", n]] for n in range(3000)]


def test_a_target_stops_at_the_limit(project):
    driver = "import bank\nfor n in range(500):\n    bank.unrelated(n)\n"
    project.write({"bank.py": BANK, "../outside/run.py": driver, "testcarve.toml": "[record]\nmax_events = 40\n"})

    assert "record.max_events" in record(project, "--target", "bank.py::unrelated").stderr
    assert len(project.records("call")) == 40


def test_a_private_target_is_kept_with_its_callers(project):
    project.write({"bank.py": BANK, "../outside/run.py": LONG_RUN})

    record(project, "--target", line_of(project, "return 1 if"))

    assert kept(project) == ["settle", "_fee"] * 5


def test_only_the_requests_that_pass_are_kept(project):
    service = """
        import time

        def stamp():
            return time.time() > 0

        def price(n):
            return n * 2

        def app(environ, start_response):
            start_response("200 OK", [])
            return [str(price(int(environ["PATH_INFO"][1:]))).encode()]

        def stamped(environ, start_response):
            return app(environ, start_response) if stamp() else None
        """
    driver = """
        from wsgiref.handlers import SimpleHandler
        import io, sys, service
        for n in range(400):
            environ = {"REQUEST_METHOD": "GET", "PATH_INFO": f"/{n}", "SERVER_PROTOCOL": "HTTP/1.0"}
            SimpleHandler(io.BytesIO(), io.BytesIO(), sys.stderr, environ).run(service.stamped)
        """
    project.write({"service.py": service, "../outside/run.py": driver})

    record(project, "--through", "service.py:7", "--when", "n in (3, 390)")

    requests = [(request["path"], request["quality"]) for request in project.records("request")]
    assert requests == [("/3", "whole"), ("/390", "whole")]
    assert [flow["label"] for flow in project.json("flows")["flows"]] == ["GET /3", "GET /390"]
    assert len(project.records("flow")) == 2
