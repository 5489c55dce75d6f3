"""Programs that keep running while a test joins and leaves them."""

import subprocess
from contextlib import contextmanager
from signal import SIGINT

from projects import TESTCARVE


@contextmanager
def started(project, *command, **variables):
    process = subprocess.Popen(
        [project.python if part == "python" else part for part in command],
        cwd=project.root,
        env=project.environment(**variables),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        yield process
    finally:
        process.terminate()
        process.wait(30)
        for pipe in (process.stdin, process.stdout, process.stderr):
            pipe.close()


def tell(program, line):
    """Returns the line that it answers with."""
    program.stdin.write(f"{line}\n")
    program.stdin.flush()
    return program.stdout.readline().strip()


@contextmanager
def joined(project, pid, *options):
    with started(project, TESTCARVE, "record", "--pid", str(pid), *options) as recorder:
        said = recorder.stderr.readline()
        assert said.startswith("joined "), said + finished(recorder, SIGINT)[1]
        yield recorder


def finished(recorder, signal=None):
    """Its exit status, and the rest of what it said."""
    if signal:
        recorder.send_signal(signal)
    said = recorder.stderr.read()
    return recorder.wait(30), said


def hook(project):
    return project.testcarve("record", "--print-hook").stdout
