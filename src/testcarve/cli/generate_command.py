"""The `generate` command."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from testcarve.cli import advice, output, recording, reports
from testcarve.cli.options import Apply, Cluster, Json, Root, agrees_to, project_root
from testcarve.model.counting import count
from testcarve.model.errors import TestcarveError, UsageError

if TYPE_CHECKING:
    from testcarve.languages.python.layout import Destination
    from testcarve.project.writes import Change
    from testcarve.workflows.generating import Findings
    from testcarve.workflows.recording import Recorded


def generate(
    context: typer.Context,
    targets: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TARGET]... [-- CMD]", help="A folder, a file, file::Class.method or file:line."),
    ] = None,
    apply: Apply = False,
    flow: Annotated[list[str] | None, typer.Option(metavar="ID", help="Use only this flow. May be repeated.")] = None,
    only_successful: Annotated[bool, typer.Option("--only-successful", help="Use only calls that returned.")] = False,
    only_failing: Annotated[bool, typer.Option("--only-failing", help="Use only calls that raised.")] = False,
    keep_all: Annotated[bool, typer.Option("--all", help="Keep every distinct call.")] = False,
    into: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Put the tests in this file, now and later. `auto`: one for each module."),
    ] = None,
    like: Annotated[str | None, typer.Option(metavar="FILE", help="Follow the style of this test file.")] = None,
    replace_personal: Annotated[bool, typer.Option("--replace-personal", help="Replace emails and the like.")] = False,
    from_signatures: Annotated[
        bool, typer.Option("--from-signatures", help="Use no recording: make inputs up from each TARGET's signature.")
    ] = False,
    polish: Annotated[bool, typer.Option("--polish", help="Have a model improve the names and the style.")] = False,
    show_prompt: advice.ShowPrompt = False,
    from_trace: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Reproduce the traceback or failed test in this file. `-`: standard input."),
    ] = None,
    frame: Annotated[
        str | None, typer.Option(metavar="N|TARGET", help="With --from-trace: the frame to test. 1 is the innermost.")
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Work it all out anew, though nothing has changed.")] = False,
    cluster: Cluster = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Make tests from the recordings, or record CMD first."""
    from testcarve.project.writes import diff
    from testcarve.workflows import generating, offering, settling

    if only_successful and only_failing:
        raise UsageError("--only-successful and --only-failing leave nothing; choose one")
    request = generating.Request(
        targets or (),
        flow or (),
        "successful" if only_successful else "failing" if only_failing else None,
        keep_all,
        into,
        like,
        replace_personal,
        from_signatures=from_signatures,
        cluster=cluster,
    )
    project = project_root(root)
    destination = generating.check_request(project, request)
    if from_signatures and context.obj:
        raise UsageError("--from-signatures uses no recording; leave it out, or the command")
    if show_prompt and not polish:
        raise UsageError("without --polish no model is asked, so there is no prompt to show")
    if from_trace is not None:
        if targets or flow or only_successful or only_failing or keep_all or polish or cluster:
            raise UsageError(
                "--from-trace takes no TARGET, --flow, --only-…, --all, --polish or --cluster; "
                "choose a frame with --frame"
            )
        _reproduce(project, from_trace, frame, destination, replace_personal, context.obj, apply, as_json)
    if frame is not None:
        raise UsageError("--frame chooses a frame of a traceback; give that with --from-trace FILE")
    polisher = advice.polisher(project, show_prompt, as_json) if polish else None
    recorded = recording.record(project, context.obj, as_json) if context.obj else None
    told = recorded.notices if recorded is not None else ()
    output.tell_notices(told)
    if recorded is not None and recorded.problem:
        raise TestcarveError(recorded.problem)
    settlement = settling.Settlement(project, request)
    if not (again or polish) and (settled := settlement.recall()):
        output.tell_notices(notice for notice in settled.notices if notice not in told)
        if not as_json:
            _show(settled, recorded)
        chosen = None if into == "auto" else destination.into or offering.last_destination(project)
        _conclude(settled, (), False, as_json, destination=chosen, recorded=recorded)
    with output.progress_bar() as progress:
        proposal = generating.generate(project, request, progress)
    output.tell_notices(notice for notice in proposal.notices if notice not in told)
    proposal, polished = polisher(proposal) if polisher else (proposal, None)
    changes = proposal.offer.changes
    if not as_json:
        if not apply:
            reports.show_preview(proposal)
            output.show_diff(diff(changes))
        _show(proposal, recorded)
        if polished:
            advice.show_advice(polished)
    if applied := agrees_to(changes, apply, as_json):
        offering.accept(project, proposal.offer)
    if (applied or not changes) and not polish:
        settlement.remember(proposal)
    more = {"destination": proposal.offer.destination, **({"polished": polished} if polished else {})}
    _conclude(proposal, changes, applied, as_json, **more, recorded=recorded)


def _show(findings: Findings, recorded: Recorded | None) -> None:
    if recorded is not None:
        output.say(reports.recorded_line(recorded))
    reports.show_summary(findings)


def _conclude(findings: Findings, changes: Sequence[Change], applied: bool, as_json: bool, **more: object) -> NoReturn:
    from msgspec.structs import asdict

    is_fruitless = not findings.tests and all(function.status == "skipped" for function in findings.functions)
    fields = {name: value for name, value in asdict(findings).items() if name != "offer"}
    _end(fields | more if as_json else None, changes, applied, bool(findings.tests), is_fruitless)


def _end(
    fields: Mapping[str, object] | None, changes: Sequence[Change], applied: bool, has_tests: bool, is_fruitless: bool
) -> NoReturn:
    """The `fields` are for `--json`."""
    from testcarve.project.writes import diff

    if fields is not None:
        output.print_json(fields, files=[change.path for change in changes], diff=diff(changes), applied=applied)
    elif applied:
        say_written(changes)
    elif not has_tests:
        output.say("no test could be made" if is_fruitless else "nothing new to add")
    raise typer.Exit(int(is_fruitless))


def _pasted(file: str) -> tuple[bytes, str]:
    """The text, and what to call it."""
    if file == "-":
        if sys.stdin is not None and sys.stdin.isatty():
            output.tell(f"paste the traceback, then press Ctrl-{'Z' if sys.platform == 'win32' else 'D'}")
        return sys.stdin.buffer.read() if sys.stdin is not None else b"", "standard input"
    try:
        return Path(file).read_bytes(), file
    except OSError as error:
        raise UsageError(f"--from-trace {file}: {error.strerror}; name a file, or `-` for standard input") from None


def _reproduce(
    project: Path,
    file: str,
    frame: str | None,
    destination: Destination,
    replace_personal: bool,
    command: list[str],
    apply: bool,
    as_json: bool,
) -> NoReturn:
    from testcarve.project.writes import diff
    from testcarve.workflows import offering, reproducing

    request = reproducing.Request(reproducing.read_trace(*_pasted(file)), frame, destination, replace_personal)
    recorded = recording.record(project, command, as_json) if command else None
    told = (*recorded.notices, *filter(None, [recorded.problem])) if recorded is not None else ()
    output.tell_notices(told)
    with output.progress_bar() as progress:
        found = reproducing.reproduce(project, request, progress)
    output.tell_notices(notice for notice in found.notices if notice not in told)
    if not as_json:
        if found.changes and not apply:
            output.show_diff(diff(found.changes))
        if recorded is not None:
            output.say(reports.recorded_line(recorded))
        reports.show_reproduced(found)
    if (applied := agrees_to(found.changes, apply, as_json)) and found.offer:
        offering.accept(project, found.offer)
    is_fruitless = all(failure.status == "not reproduced" for failure in found.failures)
    fields = {"failures": found.failures, "sandbox": found.sandbox, "notices": found.notices, "recorded": recorded}
    _end(fields if as_json else None, found.changes, applied, bool(found.changes), is_fruitless)


def say_written(changes: Sequence[Change]) -> None:
    from testcarve.workflows.benches import LANGUAGES

    paths = [change.path for change in changes if any(each.is_source(change.path) for each in LANGUAGES.values())]
    data = f", and {count(len(changes) - len(paths), 'data file')}" if len(changes) > len(paths) else ""
    output.say(f"wrote      {', '.join(paths)}{data}")
