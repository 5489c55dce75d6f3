"""The terminal front end. Each command imports its workflow when it runs, so that `--help` is instant."""

import signal
import sys
from pathlib import Path

from testcarve.cli import output, recording
from testcarve.model.errors import TestcarveError, blaming_the_machine
from testcarve.project.root import find_root


def main() -> None:
    arguments = sys.argv[1:]
    split = arguments.index("--") if "--" in arguments else len(arguments)
    own, command = arguments[:split], arguments[split + 1 :]
    for name in {"SIGTERM", "SIGHUP"}.intersection(dir(signal)):
        if signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:  # so that the sandbox is cleared away
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    try:
        with blaming_the_machine():
            _run(own, command)
    except TestcarveError as error:
        _fail(error, own)
    except Exception as error:  # Python's own exit status would say that tests have failed
        sys.excepthook(type(error), error, error.__traceback__)
        _fail(TestcarveError(f"a fault of its own, {type(error).__name__}; please report it, with the traceback"), own)


def _run(own: list[str], command: list[str]) -> None:
    # This has nothing to parse, and importing the parser would add a tenth to a short recorded run.
    if own == ["record"] and command:
        recording.record_and_exit(find_root(Path.cwd()).resolve(), command, as_json=False)
    if own[:1] == ["test"]:
        from testcarve.cli.suite_reports import run_if_plain

        run_if_plain(own[1:], command)
    if own == ["prove"]:
        from testcarve.cli.proving import prove_and_exit

        prove_and_exit(find_root(Path.cwd()).resolve(), (), False, command, as_json=False)
    from testcarve.cli.commands import run

    run(own, command)


def _fail(error: TestcarveError, own: list[str]) -> None:
    output.report_error(error, as_json="--json" in own)
    sys.exit(error.exit_status)
