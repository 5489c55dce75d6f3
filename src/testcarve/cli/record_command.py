"""Parses the `record` command."""

import shlex
from typing import Annotated

import typer

from testcarve.cli import output, recording
from testcarve.cli.options import Json, Root, project_root
from testcarve.model.errors import UsageError


def register(app: typer.Typer) -> None:
    app.command(options_metavar="[OPTIONS] -- CMD")(record)


def record(
    context: typer.Context,
    print_env: Annotated[
        bool, typer.Option("--print-env", help="Print the variables for a launch of your own.")
    ] = False,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Run CMD and record its calls. Exits as CMD did."""
    if print_env == bool(context.obj):
        raise UsageError("give either a command, as in `testcarve record -- python app.py`, or --print-env")
    if print_env:
        from testcarve.workflows.recording import recording_variables

        variables, notices = recording_variables(project_root(root))
        output.tell_notices(notices)
        if as_json:
            output.print_json({"variables": variables})
        else:
            output.say("\n".join(f"export {name}={shlex.quote(value)}" for name, value in variables.items()))
        return
    recording.record_and_exit(project_root(root), context.obj, as_json)
