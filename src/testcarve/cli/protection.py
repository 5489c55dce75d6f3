"""The commands that say what protects each function."""

from typing import Annotated

import typer

from testcarve.cli import output
from testcarve.cli.options import Cluster, Json, Root, project_root

_TARGET = "A folder, a file, file::Class.method or file:line."


def register(app: typer.Typer) -> None:
    app.command(options_metavar="[OPTIONS] [-- RUNNER ARGUMENTS]")(prove)
    app.command()(explain)
    app.command()(gaps)


def prove(
    context: typer.Context,
    targets: Annotated[list[str] | None, typer.Argument(metavar="[TARGET]...", help=_TARGET)] = None,
    again: Annotated[bool, typer.Option("--again", help="Break a function even if its result is remembered.")] = False,
    cluster: Cluster = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Break each function in a sandbox, to see which tests notice."""
    from testcarve.cli.proving import prove_and_exit

    prove_and_exit(project_root(root), targets or (), again, context.obj, as_json, cluster)


def explain(
    target: Annotated[str, typer.Argument(metavar="TARGET", help=_TARGET)], root: Root = None, as_json: Json = False
) -> None:
    """Say which tests protect a function, what is uncertain, and the risk."""
    from testcarve.cli import protection_reports
    from testcarve.workflows import protecting

    found = protecting.explain(project_root(root), target)
    output.tell_notices(found.notices)
    output.print_json(found) if as_json else protection_reports.show_explanation(found)


def gaps(root: Root = None, as_json: Json = False) -> None:
    """List the functions that real runs use and no test protects, most used first."""
    from testcarve.cli import protection_reports
    from testcarve.workflows import protecting

    found = protecting.gaps(project_root(root))
    output.tell_notices(found.notices)
    output.print_json(found) if as_json else protection_reports.show_gaps(found)
