"""The commands that show the suite's health."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from testcarve.cli import output
from testcarve.cli.options import Json, Root, project_root
from testcarve.model.errors import UsageError

_FORMATS = {
    "json": (".json",),
    "markdown": (".md", ".markdown"),
    "html": (".html", ".htm"),
    "lcov": (".lcov", ".info"),
}

Top = Annotated[int, typer.Option(metavar="N", help="How many of the slowest and the hungriest tests to list.")]
Last = Annotated[int | None, typer.Option(metavar="N", help="The last N runs. Without a date, 20.")]
Since = Annotated[str | None, typer.Option(metavar="DATE", help="Runs from this day or time on, such as 2026-03-14.")]
Until = Annotated[str | None, typer.Option(metavar="DATE", help="Runs up to and including this day or time.")]


def register(app: typer.Typer) -> None:
    for command in (status, history, report, dashboard):
        app.command()(command)


def status(top: Top = 5, root: Root = None, as_json: Json = False) -> None:
    """Show the whole suite: failing, flaky, slow and hungry tests, and coverage."""
    from testcarve.cli.health_text import show_status
    from testcarve.health.history import Period
    from testcarve.workflows import reporting

    overview = reporting.overview(project_root(root), top, Period(last=1))
    output.tell_notices(overview.notices)
    output.print_json(overview.status, notices=overview.notices) if as_json else show_status(overview.status)


def history(
    last: Last = None, since: Since = None, until: Until = None, root: Root = None, as_json: Json = False
) -> None:
    """List the runs, and how the suite stood after each."""
    from testcarve.cli.health_text import show_history
    from testcarve.health.history import parse_period
    from testcarve.workflows import reporting

    found = reporting.history(project_root(root), parse_period(last, since, until))
    output.tell_notices(found.notices)
    output.print_json(found) if as_json else show_history(found)


def report(
    format: Annotated[
        str | None,
        typer.Option(metavar="FORMAT", help="json, markdown, html or lcov. By default, by the suffix of --output."),
    ] = None,
    file: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write here, not to standard output.")
    ] = None,
    top: Top = 10,
    last: Last = None,
    since: Since = None,
    until: Until = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Write the suite's health as JSON, Markdown or HTML, or its coverage as LCOV."""
    from testcarve.dashboard.export import export, write
    from testcarve.health.history import parse_period

    format = _choose_format(format, file, as_json)
    content, notices = export(project_root(root), format, top, parse_period(last, since, until))
    output.tell_notices(notices)
    if file is None:
        sys.stdout.buffer.write(content)
        return
    write(file, content)
    if as_json:
        output.print_json({"format": format, "output": output.plain(str(file)), "notices": notices})
    else:
        output.say(f"wrote      {file}")


def dashboard(
    port: Annotated[int, typer.Option(metavar="N", help="The port on 127.0.0.1. By default, a free one.")] = 0,
    open_browser: Annotated[bool, typer.Option("--open", help="Open the page in your browser.")] = False,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Serve a live page of the suite's health, to this machine only."""
    import threading
    import webbrowser
    from contextlib import suppress

    from testcarve.dashboard.server import Dashboard

    with suppress(KeyboardInterrupt), Dashboard(project_root(root), port) as server:
        if as_json:
            output.print_json({"url": server.url, "port": server.port})
        else:
            output.say(f"dashboard  {server.url}")
        sys.stdout.flush()
        output.tell("the address holds this dashboard's key; Ctrl-C stops it")
        if open_browser:
            # A text browser does not return until it is closed.
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.serve_forever()


def _choose_format(given: str | None, file: Path | None, as_json: bool) -> str:
    choices = "json, markdown, html or lcov"
    if given is not None and given not in _FORMATS:
        raise UsageError(f"--format {given!r} is unknown; choose {choices}")
    if file is None:
        if as_json and given not in (None, "json"):
            raise UsageError(f"--json and --format {given} both need standard output; add --output FILE")
        return given or ("json" if as_json else "markdown")
    chosen = given or next((name for name, suffixes in _FORMATS.items() if file.suffix.lower() in suffixes), None)
    if chosen is None:
        raise UsageError(f"the name {file} does not tell the format; add --format with {choices}")
    return chosen
