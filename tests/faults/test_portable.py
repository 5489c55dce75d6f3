"""All of it again in a Python that has no fork, process groups, timers, `resource` or `fcntl`."""

import subprocess
import sys
import sysconfig

import pytest

import shop
import small_suite
from projects import REPOSITORY
from small_suite import ActiveProject

_LACKING = """
import os, signal, sys
import psutil  # its part for Linux needs what its part for Windows does not

for name in "fork forkpty register_at_fork killpg setpgid setsid sched_getaffinity waitid pread".split():
    delattr(os, name)
for name in "setitimer alarm SIGALRM SIGHUP SIGQUIT SIGURG SIGUSR1 SIGUSR2 ITIMER_REAL ITIMER_PROF".split():
    delattr(signal, name)
sys.modules.update(dict.fromkeys(["resource", "fcntl", "pty", "termios"]))
"""


class Bare(ActiveProject):
    """testcarve itself runs in that Python too, with no OS sandbox."""

    def __init__(self, folder):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "env"], check=True)
        (packages,) = folder.glob("env/lib/*/site-packages")
        (packages / "lacking.py").write_text(_LACKING)
        (packages / "it.pth").write_text(f"{sysconfig.get_path('purelib')}\n{REPOSITORY / 'src'}\nimport lacking\n")
        super().__init__(folder, folder / "env/bin/python")
        self.variables["TESTCARVE_GENERATE_SANDBOX"] = "off"

    def testcarve(self, *arguments, **options):
        return self.run("python", "-P", "-m", "testcarve", *arguments, **options)


def findings(report):
    return {each["symbol"].partition("::")[2]: each["uncertainty"] or each["verdict"] for each in report["functions"]}


def test_from_a_run_to_a_proof(tmp_path):
    project = Bare(tmp_path).write({"half.py": "def half(n):\n    return n // 2\n"})
    project.run("python", "-c", "import os; os.fork", status=1)

    report = project.carve("import half; half.half(9)")

    assert len(report["tests"]) == 1 and report["faults_caught"]
    assert findings(project.json("prove", "--again")) == {"half": "protected"}
    assert project.misses("half.py", ("// 2", "// 3")) == []


@pytest.mark.slow
def test_the_same_tests_come_without_a_fork(tmp_path):
    project = ActiveProject(tmp_path).write(shop.files())
    project.testcarve("record", "--", "python", "app.py")

    assert project.json("generate", TESTCARVE_GENERATE_FORK="false")["diff"] == project.json("generate")["diff"] != ""


@pytest.mark.slow
def test_a_module_that_never_loads_and_a_fault_that_never_ends(tmp_path):
    project = Bare(tmp_path).write(
        {
            "stuck.py": """
                import os, time

                def one():
                    return 1

                if not os.path.exists("../outside/run.py"):
                    time.sleep(1000)
            """,
            "loops.py": "def drain(n):\n    while n > 0:\n        n -= 1\n    return n\n",
            "testcarve.toml": "[generate]\ntimeout = 3",
        }
    )

    report = project.carve("import loops, stuck; loops.drain(3), stuck.one()")

    functions = {each["symbol"]: each for each in report["functions"]}
    assert "importing it takes more than" in functions["stuck.py::one"]["reason"]
    assert functions["loops.py::drain"]["protected"]


@pytest.mark.slow
def test_suites_with_a_test_that_hangs(tmp_path):
    spinning = "def is_done():\n    return True\n\ndef wait():\n    while not is_done():\n        pass\n    return 1\n"
    test = "from shop import spin\n\ndef test():\n    assert spin.wait() == 1\n"
    project = Bare(tmp_path).write(small_suite.FILES | {"shop/spin.py": spinning, "tests/test_spin.py": test})

    found = findings(project.json("prove"))

    assert (found.pop("is_done"), set(found.values())) == ("hung", {"protected"})
    small_suite.edit(project, "shop/spin.py", "True", "False")
    report = project.json("test", "--affected", status=1, TESTCARVE_TEST_TIMEOUT="1")
    assert small_suite.statuses(report)["tests/test_spin.py::test"] == "timed-out"
    for command in ("status", "history", "gaps", "flows", "doctor", "affected"):
        assert project.json(command, status=None)["schema"] == 1
