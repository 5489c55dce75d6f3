"""Makes a running Python run a script, which calls testcarve back."""

import os
import signal
import stat
import subprocess
from pathlib import Path

from testcarve.languages.processes import Running
from testcarve.languages.python.attach.processes import NO_PTRACE, OR_THE_HOOK, program_of
from testcarve.languages.runtimes import RUNTIMES
from testcarve.model.errors import TestcarveError

# Processes ignore SIGURG by default, and servers leave it alone. A line of a .pth file must start with import.
HOOK = (
    'import _signal; hasattr(_signal, "SIGURG") and _signal.signal(_signal.SIGURG, lambda *_: exec('
    "\"import os\\ntry:\\n u = os.geteuid(); d = f'/tmp/testcarve-{u}'; s = os.lstat(d)\\n"
    " if (s.st_uid, s.st_mode & 0o170777) == (u, 0o40700):\\n"
    "  with open(f'{d}/{os.getpid()}.py', 'rb') as f: exec(f.read(), {})\\n"
    'except OSError: pass", {}))'
)

# It may run long after testcarve has given up, and must then do nothing.
_SCRIPT = """\
try:
    __import__("os").unlink({script!a})
    with open({file!a}, "rb") as file:
        code = compile(file.read(), "<testcarve>", "exec")
    exec(code, names := {{"__name__": "join_recording", "__file__": {file!a}}})
    names["join"]({address!a})
except Exception:
    pass
"""
_REMOTE_EXEC = "import sys; sys.remote_exec(int(sys.argv[1]), sys.argv[2])"
_SECONDS_TO_ASK = 30


def private_folder() -> Path:
    """It is never removed, so that no other user can take its name between the hook's check and its read."""
    folder = Path(f"/tmp/testcarve-{os.geteuid()}")
    try:
        folder.mkdir(0o700, exist_ok=True)
        facts = folder.lstat()
    except OSError as error:
        raise TestcarveError(f"cannot make {folder} ({error.strerror}), which joining a process needs") from error
    if not stat.S_ISDIR(facts.st_mode) or (facts.st_uid, facts.st_mode & 0o777) != (os.geteuid(), 0o700):
        raise TestcarveError(f"{folder} is not a folder that only you can use; have it removed, and try again")
    return folder


def wake(process: Running, address: Path) -> None:
    """Returns before the process has run the script."""
    script, file = _script_of(process), RUNTIMES / "python" / "join_recording.py"
    script.write_text(_SCRIPT.format(script=str(script), file=str(file), address=str(address)))
    try:
        os.kill(process.pid, signal.SIGURG) if process.way == "hook" else _remote_exec(process.pid, script)
    except BaseException as error:
        script.unlink(missing_ok=True)
        if isinstance(error, OSError | subprocess.TimeoutExpired):
            reason = NO_PTRACE if isinstance(error, PermissionError) and process.way != "hook" else error
            raise TestcarveError(f"cannot join process {process.pid}: {reason}") from error
        raise


def give_up(process: Running, is_alive: bool) -> None:
    """A `remote_exec` cannot be called off, and would print an error in the program if its script were gone."""
    if process.way == "hook" or not is_alive:
        _script_of(process).unlink(missing_ok=True)


def _script_of(process: Running) -> Path:
    return private_folder() / f"{process.pid}.py"


def _remote_exec(pid: int, script: Path) -> None:
    """Only an interpreter of the very same version can make the call."""
    program = program_of(pid)
    done = subprocess.run(
        [os.path.realpath(program), "-I", "-S", "-c", _REMOTE_EXEC, str(pid), script],
        executable=program,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=_SECONDS_TO_ASK,
    )
    if done.returncode:
        raise TestcarveError(f"cannot join process {pid}: {_why_refused(done.stderr)}")


def _why_refused(said: str) -> str:
    if "PermissionError" in said:
        return NO_PTRACE
    if "not enabled" in said:
        return f"it has turned remote debugging off; start it without PYTHON_DISABLE_REMOTE_DEBUG, {OR_THE_HOOK}"
    return f"{(said.strip().splitlines() or ['sys.remote_exec failed'])[-1]}; try again, {OR_THE_HOOK}"
