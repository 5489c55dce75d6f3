"""Each way to start a program, and each way for it to end."""

import os
import signal
import subprocess

import pytest

from projects import TESTCARVE
from recording.comparing import assert_unchanged, calls_of, counts, results_of

DOUBLE = {"calc.py": "def double(n):\n    return 2 * n\n"}
MAIN = """
    import sys

    def main():
        print(sys.argv[1:], __name__, [entry for entry in sys.path if "boot" in entry])
        return 0

    if __name__ == "__main__":
        main()
    """


@pytest.mark.parametrize(
    ("command", "module"),
    [
        (["python", "shop/cli.py", "a b"], "cli"),
        (["python", "-m", "shop.cli", "-x"], "shop.cli"),
        (["python", "-OO", "-X", "no_debug_ranges", "-W", "error", "-X", "dev", "-m", "shop.cli"], "shop.cli"),
        (["../outside/shop", "--help"], "shop.cli"),
        (["sh", "-c", "cd shop && python cli.py | cat"], "cli"),
    ],
    ids=["script", "module", "flags", "console script", "shell"],
)
def test_each_launch_is_recorded(each_project, command, module):
    console_script = f"#!{each_project.python}\nimport sys\nfrom shop.cli import main\nsys.exit(main())\n"
    each_project.write({"shop/__init__.py": "", "shop/cli.py": MAIN, "../outside/shop": console_script})
    (each_project.outside / "shop").chmod(0o755)

    assert_unchanged(each_project, *command, PYTHONPATH=str(each_project.root))

    assert results_of(each_project, "main") == [0]
    assert [symbol["name"] for symbol in each_project.records("symbol")] == [f"{module}:main"]


@pytest.mark.parametrize(
    ("ending", "status", "is_counted"),
    [
        ("raise SystemExit(7)", 7, True),
        ("calc.double(None)", 1, True),
        ("os._exit(5)", 5, True),
        ("os.execvp('sh', ['sh', '-c', 'exit 4'])", 4, True),
        ("raise KeyboardInterrupt", -signal.SIGINT, True),
        ("ctypes.string_at(0)", -signal.SIGSEGV, False),
        ("os.kill(os.getpid(), signal.SIGTERM)", -signal.SIGTERM, False),
        ("os.kill(os.getpid(), signal.SIGKILL)", -signal.SIGKILL, False),
    ],
)
def test_calls_survive_each_ending(each_project, ending, status, is_counted):
    app = f"import calc, ctypes, os, signal\nfor n in range(3): calc.double(n)\n{ending}\n"
    each_project.write(DOUBLE | {"app.py": app})

    assert_unchanged(each_project, "python", "app.py", status=status)

    assert results_of(each_project, "double") == [0, 2, 4]
    assert [record["final"] for record in each_project.records("counts") if record["final"]] == [True] * is_counted


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGHUP", "SIGUSR1"])
def test_a_signal_is_passed_on(project, name):
    app = f"""
        import signal, sys, time, calc
        signal.signal(signal.{name}, lambda *_: sys.exit(calc.double(21)))
        print("ready", flush=True)
        time.sleep(60)
        """
    project.write(DOUBLE | {"app.py": app})
    command = [TESTCARVE, "record", "--", project.python, "app.py"]
    options = {"cwd": project.root, "env": project.environment(), "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen(command, **options) as process:
        process.stdout.readline()
        process.send_signal(getattr(signal, name))
        assert process.wait(60) == 42
    assert results_of(project, "double") == [42]


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGQUIT"])
def test_a_signal_to_the_whole_group_comes_once(project, name):
    app = f"""
        import os, signal, calc
        signal.pthread_sigmask(signal.SIG_BLOCK, wanted := [signal.{name}, signal.SIGUSR1])
        os.killpg(0, signal.{name})
        print(signal.sigwait(wanted).name, calc.double(1))
        print(signal.sigtimedwait(wanted, 1))
        os.kill(os.getppid(), signal.SIGUSR1)
        print(signal.sigwait(wanted).name)
        """
    project.write(DOUBLE | {"app.py": app})
    command = [TESTCARVE, "record", "--", project.python, "app.py"]
    options = {"cwd": project.root, "env": project.environment(), "start_new_session": True, "timeout": 60}

    assert subprocess.check_output(command, text=True, **options).split() == [name, "2", "None", "SIGUSR1"]


def test_input_and_inherited_descriptors_reach_the_program(project):
    app = "import calc, os\nprint(calc.double(input()), os.read(7, 9), os.open('app.py', os.O_RDONLY))"
    project.write(DOUBLE | {"app.py": app})

    done = project.run("sh", "-c", f"echo ab | '{TESTCARVE}' record -- python app.py 7<calc.py")

    assert done.stdout == "abab b'def doubl' 3\n"


def test_threads_and_children_are_recorded(each_project):
    app = """
        import multiprocessing, os, subprocess, sys, warnings
        from concurrent.futures import ThreadPoolExecutor
        from calc import double

        if __name__ == "__main__":
            warnings.simplefilter("ignore", DeprecationWarning)
            double(0)
            if (pid := os.fork()) == 0:
                os._exit(double(1))
            os.waitpid(pid, 0)
            for n, method in enumerate(["fork", "spawn", "forkserver"], 2):
                child = multiprocessing.get_context(method).Process(target=double, args=[n])
                child.start()
                child.join()
            subprocess.run(["sh", "-c", "python -c 'import calc; calc.double(5)'"], check=True)
            with ThreadPoolExecutor(4) as pool:
                print(sum(pool.map(double, range(6, 200))))
        """
    each_project.write(DOUBLE | {"app.py": app})

    assert_unchanged(each_project, "python", "app.py")

    assert sorted(results_of(each_project, "double")) == list(range(0, 400, 2))
    assert counts(each_project)["double"] == 200
    assert {flow["kind"] for flow in each_project.records("flow")} == {"command", "job"}


def test_a_child_without_the_variables_is_reported(project):
    app = "import calc, subprocess, sys\ncalc.double(1)\nsubprocess.run([sys.executable, '-I', '-c', ''])"
    project.write(DOUBLE | {"app.py": app})

    assert "it is not recorded" in project.testcarve("record", "--", "python", "app.py").stderr


def test_print_env_records_a_launch_of_your_own(project):
    project.write(DOUBLE)

    project.run("sh", "-c", f"eval \"$('{TESTCARVE}' record --print-env)\"; python -c 'import calc; calc.double(4)'")

    assert results_of(project, "double") == [8]
    assert [flow["calls"] for flow in project.json("flows")["flows"]] == [1]


def test_variables_that_outlive_their_recording_do_no_harm(project):
    project.write(DOUBLE)
    variables = project.json("record", "--print-env")["variables"]
    project.run("rm", "-r", ".testcarve")

    done = project.run("python", "-c", "import calc; print(calc.double(4))", **variables)

    assert (done.stdout, done.stderr) == ("8\n", "")


def test_a_terminal_shows_a_live_count(project):
    project.write(DOUBLE | {"app.py": "import calc\nfor n in range(3): calc.double(n)\ninput()\n"})
    screen, terminal = os.openpty()
    command = [TESTCARVE, "record", "--", project.python, "app.py"]
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    with subprocess.Popen(command, cwd=project.root, env=project.environment(), **streams) as process:
        os.close(terminal)
        shown = b""
        while b"recording: 3 calls" not in shown:
            shown += os.read(screen, 1000)
        assert process.poll() is None
        os.write(screen, b"\n")
    os.close(screen)
    assert process.returncode == 0


SUITE = """
    import unittest
    from calc import double

    class Tests(unittest.TestCase):
        def test_good(self):
            self.assertEqual(double(1), 2)

        def test_bad(self):
            self.assertEqual(double(2), 5)

        def test_skipped(self):
            double(3)
            self.skipTest("later")
    """


@pytest.mark.parametrize("runner", ["unittest", "pytest -q", "pytest -q -n 2"])
def test_each_test_is_a_flow_with_its_outcome(each_project, runner):
    each_project.write(DOUBLE | {"test_calc.py": SUITE})

    each_project.testcarve("record", "--", "python", "-m", *runner.split(), status=1)

    flows = each_project.json("flows")["flows"]
    found = {flow["label"].rpartition("test_")[2]: (flow["kind"], flow["outcome"], flow["calls"]) for flow in flows}
    assert found == {"good": ("test", "passed", 1), "bad": ("test", "failed", 1), "skipped": ("test", "skipped", 1)}
    assert not calls_of(each_project, "Tests.test_good")
