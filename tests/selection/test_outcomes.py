"""Each way for a test or a run to end stays distinct, and nothing that went wrong is green."""

import signal
import subprocess
import time
from xml.etree import ElementTree

import pytest

from projects import TESTCARVE
from small_suite import DOUBLE, FILES, SHOUT, edit, ran, statuses

MIXED = """
    import pytest

    @pytest.fixture
    def spoilt():
        yield
        raise OSError("in teardown")

    def test_passes(): pass
    def test_fails(): assert 1 + 1 == 3, "<sums> & \\x1b[31m"
    def test_skips(): pytest.skip("not today")
    @pytest.mark.xfail(reason="known")
    def test_expected(): assert 0
    def test_teardown(spoilt): pass
    class TestGroup:
        @pytest.mark.parametrize("text", ["a::b[c]", "é"])
        def test_named(self, text): pass
"""


def cases(file):
    found = ElementTree.parse(file).iter("testcase")
    return {(case.get("classname"), case.get("name")): bool(len(case)) for case in found}


def test_outcomes_errors_and_junit_names(each_project):
    project = each_project.write({"tests/test_a.py": MIXED})

    report = project.json("test", "--junit-xml", "out/ours.xml", status=1)
    project.run("python", "-m", "pytest", "--junit-xml", "../theirs.xml", status=1)

    results = {result["name"]: (result["status"], result["error"]) for result in report["results"]}
    assert results["test_passes"] == ("passed", "")
    assert results["test_fails"] == ("failed", "AssertionError: <sums> & \x1b[31m")
    assert results["test_skips"] == ("skipped", "not today")
    assert results["test_expected"] == ("skipped", "expected failure: known")
    assert results["test_teardown"] == ("failed", "OSError: in teardown")
    assert cases(project.root / "out/ours.xml") == cases(project.root.parent / "theirs.xml")


def test_a_run_with_nothing_to_do_writes_cached_passes_as_skipped(shop):
    shop.testcarve("test", "--junit-xml", "report.xml")

    done = shop.testcarve("test", "--affected", "--junit-xml", "report.xml")

    assert done.stdout.startswith("tested     4 cached-pass")
    assert [each.get("type") for each in ElementTree.parse(shop.root / "report.xml").iter("skipped")] == [
        "cached-pass"
    ] * 4


@pytest.mark.slow
def test_a_collection_error_is_red_until_it_is_mended(tested):
    edit(tested, "shop/names.py", "def shout", "def (")

    for _ in range(2):
        report = tested.json("test", "--affected", status=1)
        assert statuses(report)["tests/test_names.py"] == "infrastructure-error"
        assert statuses(report).get(SHOUT) != "cached-pass"
    tested.write(FILES)
    report = tested.json("test", "--affected")
    assert ran(report) == [SHOUT]
    assert report["run"]["totals"]["infrastructure-error"] == 0


def test_a_crash_blames_its_test_and_cancels_the_rest(shop):
    edit(shop, "shop/names.py", "return name.upper()", "__import__('os')._exit(0)")

    report = shop.json("test", "--junit-xml", "../out.xml", status=3)

    assert (statuses(report)[SHOUT], statuses(report)[DOUBLE]) == ("infrastructure-error", "cancelled")
    assert cases(shop.root.parent / "out.xml")["testcarve", "run"]
    shop.write(FILES)
    assert len(ran(shop.json("test", "--affected"))) == 4


@pytest.mark.parametrize(
    ("files", "arguments", "status", "problem"),
    [
        ({"conftest.py": "import missing"}, (), 3, "stopped with status 4"),
        ({}, ("--no-such-option",), 3, "stopped with status 4"),
        ({}, ("-k", "nothing_is_named_so"), 1, "found no test"),
        ({"conftest.py": "def pytest_sessionfinish(session): session.exitstatus = 1"}, (), 1, "no test failed, but"),
        (
            {"tests/test_a.py": "import pytest\ndef test(): pytest.exit('', returncode=0)"},
            (),
            3,
            "before it had run all",
        ),
    ],
)
def test_a_run_that_goes_wrong_as_a_whole(shop, files, arguments, status, problem):
    assert problem in shop.write(files).json("test", "--", *arguments, status=status)["run"]["problem"]


def test_a_test_that_is_only_set_up_has_not_passed(shop):
    report = shop.json("test", status=3, PYTEST_ADDOPTS="--setup-only")

    assert set(statuses(report).values()) == {"cancelled"}


def test_what_is_wrapped_still_pickles_and_warns_of_nothing(each_project):
    body = "import os, pickle\ndef test():\n    assert pickle.loads(pickle.dumps(os.stat)) is os.stat"

    done = each_project.write({"test_a.py": body}).testcarve(
        "test", "--", "-n1", PYTHONWARNINGS="error", PYTHONDEVMODE="1"
    )

    assert done.stderr == ""


def test_a_timeout_ends_only_its_test(shop):
    edit(shop, "shop/names.py", "return name.upper()", "while True: pass")

    found = statuses(shop.json("test", status=1, TESTCARVE_TEST_TIMEOUT="1"))

    assert (found[SHOUT], found[DOUBLE]) == ("timed-out", "passed")


def test_a_test_that_ignores_its_timeout_is_killed(shop):
    shop.write({"tests/test_a.py": "import signal, time\ndef test():\n    signal.alarm(0)\n    time.sleep(20)"})

    found = statuses(shop.json("test", status=1, TESTCARVE_TEST_TIMEOUT="0.5"))

    assert (found["tests/test_a.py::test"], found[DOUBLE]) == ("timed-out", "cancelled")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_is_cancelled_and_taken_up_again(shop, number):
    waiting = "import os, time\ndef test():\n    if not os.path.exists('../began'):\n"
    shop.write({"tests/test_o.py": waiting + "        open('../began', 'w').close()\n        time.sleep(20)"})
    options = {"cwd": shop.root, "env": shop.environment(), "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([TESTCARVE, "test"], text=True, **options) as process:
        while not (shop.root.parent / "began").exists():
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(number)
        assert "1 passed, 4 cancelled" in process.stdout.read()

    assert process.returncode == 3
    assert SHOUT not in ran(report := shop.json("test", "--affected"))
    assert len(ran(report)) == 4


def test_both_outcomes_on_the_same_code_are_flaky(shop):
    coin = "import os\ndef test():\n    os.mkdir('../tossed')"
    shop.write({"tests/test_coin.py": coin}).testcarve("test")
    edit(shop, "shop/names.py", "upper", "lower")

    shop.testcarve("test", status=1)

    assert [test["id"] for test in shop.json("status")["flaky"]] == ["tests/test_coin.py::test"]


def test_no_secret_is_stored(shop):
    token, password = "ghp_" + "a1B2" * 9, "correct-horse-42"
    body = f"import os\nKEY = {token!r}\ndef test():\n    assert KEY == os.environ['DB_PASSWORD']"

    shop.write({"tests/test_a.py": body}).testcarve("test", "--coverage", "--", "-vv", status=1, DB_PASSWORD=password)

    (failing,) = shop.json("status")["failing"]
    stored = b"".join(file.read_bytes() for file in (shop.root / ".testcarve").rglob("*") if file.is_file())
    assert "assert" in failing["error"]
    for secret in (token, password):
        assert secret not in str(failing) and secret.encode() not in stored


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--shard", "3/2"), "is not I/N"),
        (("--since", "nowhere"), "cannot tell what changed since nowhere"),
        (("--since", "HEAD", "--staged"), "choose one"),
        (("--only", "shop"), "is a folder"),
        (("--only", "shop/typo.py"), "does not exist"),
        (("--", "--collect-only"), "runs no test"),
        (("--junit-xml", "shop"), "cannot write"),
    ],
)
def test_wrong_usage(shop, arguments, message):
    assert message in shop.testcarve("test", *arguments, status=2).stderr


def test_a_folder_that_is_no_repository_is_called_so(shop):
    (shop.root / ".git").rename(shop.outside / "git")

    assert "this is no git repository" in shop.testcarve("test", "--staged", status=2).stderr


def test_an_installed_copy_of_the_project_is_pointed_out(shop):
    shop.write({f"../outside/{name}": text for name, text in FILES.items() if name.startswith("shop/")})
    (shop.root / "src").mkdir()
    (shop.root / "shop").rename(shop.root / "src/shop")

    assert "an installed copy of shop" in shop.testcarve("test", PYTHONPATH="../outside").stderr
