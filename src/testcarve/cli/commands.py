"""Parses each command, calls one workflow, and shows the result."""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from testcarve.cli import (
    advice,
    generate_command,
    health,
    output,
    protection,
    record_command,
    reports,
    servers,
    suite,
)
from testcarve.cli.options import Apply, Json, Root, agrees_to, project_root
from testcarve.model.errors import UsageError

app = typer.Typer(
    help="Turn a real run of a program into regression tests.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def run(arguments: list[str], command: list[str]) -> None:
    """`command` is what came after `--`."""
    if arguments[:1] == ["generate"] and "--from-trace" in arguments:
        after = arguments.index("--from-trace") + 1
        if after == len(arguments) or arguments[after].startswith("--"):  # typer has no option whose value is optional
            arguments = [*arguments[:after], "-", *arguments[after:]]
    try:
        sys.exit(app(arguments, prog_name="testcarve", obj=command, standalone_mode="--json" not in arguments))
    except typer.TyperException as error:
        raise UsageError(error.format_message()) from error


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        output.say(f"testcarve {version('testcarve')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True)] = False,
) -> None:
    pass


record_command.register(app)


@app.command()
def flows(root: Root = None, as_json: Json = False) -> None:
    """List the recorded flows, with their evidence."""
    from testcarve.workflows.reviewing import flows

    found = flows(project_root(root))
    output.tell_notices(found.notices)
    output.print_json(found) if as_json else reports.show_flows(found)


app.command()(generate_command.generate)


@app.command()
def update(apply: Apply = False, root: Root = None, as_json: Json = False) -> None:
    """After an intended change, offer new expected values for the generated tests that fail."""
    from msgspec.structs import asdict

    from testcarve.project.writes import diff
    from testcarve.workflows import updating

    project = project_root(root)
    with output.progress_bar() as progress:
        proposed = updating.update(project, progress)
    output.tell_notices(proposed.notices)
    if not as_json:
        reports.show_new_values(proposed)
        if proposed.changes and not apply:
            output.show_diff(diff(proposed.changes))
        reports.show_update_summary(proposed)
    if applied := agrees_to(proposed.changes, apply, as_json):
        updating.apply(project, proposed)
    if as_json:
        files = [change.path for change in proposed.changes]
        fields = {name: value for name, value in asdict(proposed).items() if name != "changes"}
        output.print_json(fields, files=files, diff=diff(proposed.changes), applied=applied)
    elif applied:
        generate_command.say_written(proposed.changes)
    raise typer.Exit(int(bool(proposed.left_alone)))


@app.command()
def doctor(root: Root = None, as_json: Json = False) -> None:
    """Show what was detected, what is missing, and the fix."""
    from testcarve.workflows import doctoring

    diagnosis = doctoring.doctor(project_root(root))
    output.print_json(diagnosis) if as_json else reports.show_diagnosis(diagnosis)
    raise typer.Exit(diagnosis.exit_status)


suite.register(app)
protection.register(app)
health.register(app)
advice.register(app)
servers.register(app)
