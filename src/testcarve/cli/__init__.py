"""The terminal front end. Each command imports its workflow when it runs, so that `--help` is instant."""

import sys

from testcarve.model.errors import TestcarveError


def main() -> None:
    from testcarve.cli.commands import app
    from testcarve.cli.output import report_error

    arguments = sys.argv[1:]
    split = arguments.index("--") if "--" in arguments else len(arguments)
    try:
        app(arguments[:split], prog_name="testcarve", obj=arguments[split + 1 :])
    except TestcarveError as error:
        report_error(error, as_json="--json" in arguments[:split])
        sys.exit(error.exit_status)
