"""Parses the `record` command."""

from __future__ import annotations

import math
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from testcarve.cli import output, recording
from testcarve.cli.options import Json, Root, project_root
from testcarve.model.errors import UsageError

if TYPE_CHECKING:
    from testcarve.model.focus import Focus

_COMMAND = "a command"
_WITH_A_FOCUS = (_COMMAND, "--pid", "--jdwp", "--print-env", "--export")


def register(app: typer.Typer) -> None:
    app.command(options_metavar="[OPTIONS] [-- CMD]")(record)


def record(
    context: typer.Context,
    pid: Annotated[int | None, typer.Option(metavar="N", help="Join this running process.")] = None,
    jdwp: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Join the JVM whose debugger's port this is.")
    ] = None,
    seconds: Annotated[float | None, typer.Option("--for", metavar="SECONDS", help="Leave it after this long.")] = None,
    lists: Annotated[bool, typer.Option("--list", help="List the processes that might be joined.")] = False,
    print_hook: Annotated[
        bool, typer.Option("--print-hook", help="Print the line that lets a Python before 3.14 be joined.")
    ] = False,
    through: Annotated[
        str | None, typer.Option(metavar="FILE:LINE", help="Keep only the calls that pass this line.")
    ] = None,
    when: Annotated[str | None, typer.Option(metavar="EXPR", help="And only if this is true there.")] = None,
    target: Annotated[
        list[str] | None,
        typer.Option("--target", metavar="TARGET", help="Keep every distinct call of this. May be repeated."),
    ] = None,
    print_env: Annotated[
        bool, typer.Option("--print-env", help="Print the variables for a launch of your own.")
    ] = False,
    export: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write a kit that records where only Python, Node or Java is installed."),
    ] = None,
    source: Annotated[
        Path | None, typer.Option("--import", metavar="PATH", help="Bring in a recording: a folder or an archive.")
    ] = None,
    mappings: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="REMOTE=LOCAL", help="Where a folder of that machine is here. May be repeated."),
    ] = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Run CMD and record its calls, and exit as CMD did. Or record a process that is running, or one elsewhere."""
    ways = {_COMMAND: context.obj or None, "--pid": pid, "--jdwp": jdwp, "--export": export, "--import": source}
    flags = {"--list": lists, "--print-env": print_env, "--print-hook": print_hook}
    way = _only([name for name, value in ways.items() if value is not None] + [name for name in flags if flags[name]])
    is_focused = through is not None or when is not None or bool(target)
    _check_options(way, seconds, bool(mappings), is_focused)
    project = project_root(root)
    focus = _focus(project, through, when, target or [])
    if print_env:
        _print_variables(project, focus, as_json)
    elif print_hook:
        from testcarve.languages.python.attach.waking import HOOK

        output.print_json({"hook": HOOK}) if as_json else output.say(HOOK)
    elif lists:
        from testcarve.cli.attaching import show_candidates

        show_candidates(project, as_json)
    elif export is not None:
        _export(project, export, focus, as_json)
    elif source is not None:
        from testcarve.workflows.importing import import_recording

        recording.report_and_exit(import_recording(project, source, mappings or []), as_json, is_import=True)
    elif pid is not None:
        from testcarve.cli.attaching import attach
        from testcarve.workflows.attaching import Request

        recording.report_and_exit(attach(project, Request(pid, seconds, focus)), as_json, is_focused)
    elif jdwp is not None:
        from testcarve.cli.attaching import attach
        from testcarve.workflows.debugging import request_for

        recording.report_and_exit(attach(project, request_for(jdwp, seconds, focus)), as_json, is_focused)
    else:
        recording.report_and_exit(recording.record(project, context.obj, as_json, focus), as_json, is_focused)


def _only(ways: list[str]) -> str:
    if not ways:
        raise UsageError(
            "give either a command, as in `testcarve record -- python app.py`, or --print-env, --pid, --jdwp, "
            "--list, --print-hook, --export or --import"
        )
    if len(ways) > 1:
        raise UsageError(f"give either {ways[0]} or {ways[1]}, not both")
    return ways[0]


def _check_options(way: str, seconds: float | None, maps: bool, is_focused: bool) -> None:
    if seconds is not None and way not in ("--pid", "--jdwp"):
        raise UsageError("--for ends an attach; give it with --pid or --jdwp")
    if seconds is not None and not 0 < seconds < math.inf:
        raise UsageError(f"--for takes a number of seconds above 0, not {seconds:g}")
    if maps and way != "--import":
        raise UsageError("--map is for a recording from elsewhere; give it with --import")
    if is_focused and way not in _WITH_A_FOCUS:
        raise UsageError(f"--through, --when and --target choose what is recorded, and do not go with {way}")


def _focus(root: Path, through: str | None, when: str | None, targets: list[str]) -> Focus:
    from testcarve.model.focus import EVERYTHING

    if through is None and when is None and not targets:
        return EVERYTHING
    from testcarve.workflows.focusing import focus_on

    return focus_on(root, through, when, targets)


def _print_variables(root: Path, focus: Focus, as_json: bool) -> None:
    from testcarve.workflows.recording import recording_variables

    variables, notices = recording_variables(root, focus)
    output.tell_notices(notices)
    if as_json:
        output.print_json({"variables": variables})
    else:
        output.say("\n".join(f"export {name}={shlex.quote(value)}" for name, value in variables.items()))


def _export(root: Path, folder: Path, focus: Focus, as_json: bool) -> None:
    from testcarve.workflows.importing import export_kit

    ways = export_kit(root, folder, focus)
    if as_json:
        output.print_json({"kit": str(folder.resolve())})
    else:
        output.say(f"wrote      {folder}; copy or mount it, and in the project's folder there run")
        for command in ways:
            output.say(f"           {shlex.join(command)} --out RECORDING -- CMD")
