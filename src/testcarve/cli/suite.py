"""The commands that run and select tests."""

import re
from pathlib import Path
from typing import Annotated

import typer

from testcarve.cli import output
from testcarve.cli.options import Json, Root, project_root
from testcarve.model.errors import UsageError

Since = Annotated[str | None, typer.Option(metavar="REF", help="Count the changes since this git commit too.")]
Staged = Annotated[bool, typer.Option("--staged", help="Count only the changes in git's index.")]
Only = Annotated[list[Path] | None, typer.Option(metavar="FILE", help="Count only this file's changes.")]


def register(app: typer.Typer) -> None:
    app.command(options_metavar="[OPTIONS] [-- RUNNER ARGUMENTS]")(test)
    app.command(options_metavar="[OPTIONS] [-- RUNNER ARGUMENTS]")(affected)
    app.command()(merge)


def test(
    context: typer.Context,
    only_affected: Annotated[
        bool, typer.Option("--affected", help="Run only the tests that a change reaches.")
    ] = False,
    since: Since = None,
    staged: Staged = False,
    only: Only = None,
    watch: Annotated[bool, typer.Option("--watch", help="Run the affected tests again on each save.")] = False,
    shard: Annotated[str, typer.Option(metavar="I/N", help="Run the I-th of N parts of the suite.")] = "1/1",
    coverage: Annotated[bool, typer.Option("--coverage", help="Measure the lines and branches of each test.")] = False,
    memory: Annotated[bool, typer.Option("--memory", help="Measure the peak memory of each test.")] = False,
    junit_xml: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the results as JUnit XML.")] = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Run the project's suite, and learn what each test depends on."""
    from testcarve.cli import suite_reports
    from testcarve.model.impact import Measures
    from testcarve.workflows import selecting, testing

    project = project_root(root)
    scope = selecting.Scope(since, staged, _paths(project, only))
    is_selective = only_affected or watch or scope != selecting.Scope()
    request = testing.Request(
        scope if is_selective else None, context.obj, _shard(shard), Measures(coverage, memory), junit_xml, as_json
    )
    if not watch:
        raise typer.Exit(suite_reports.report_run(testing.test(project, request), as_json))
    if as_json:
        raise UsageError("--watch makes many runs, and --json prints one object; choose one")
    from testcarve.workflows.watching import watch_and_test

    try:
        for event in watch_and_test(project, request):
            suite_reports.report_watched(event)
    except KeyboardInterrupt:
        output.say()


def affected(
    context: typer.Context,
    since: Since = None,
    staged: Staged = False,
    only: Only = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """List what `test --affected` would run, and why."""
    from testcarve.cli import suite_reports
    from testcarve.workflows import selecting

    project = project_root(root)
    found = selecting.affected(project, selecting.Scope(since, staged, _paths(project, only)), context.obj)
    output.tell_notices(found.notices)
    output.print_json(found) if as_json else suite_reports.show_affected(found)


def merge(
    stores: Annotated[list[Path], typer.Argument(metavar="STORE...", help="A shard's .testcarve folder.")],
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Join the stores of a run's shards into this project's."""
    from testcarve.cli import suite_reports
    from testcarve.workflows import merging

    merged = merging.merge(project_root(root), stores)
    output.tell_notices(merged.notices)
    output.print_json(merged) if as_json else suite_reports.show_merged(merged)


def _paths(root: Path, files: list[Path] | None) -> tuple[str, ...]:
    from testcarve.workflows.targets import inside_project

    for folder in filter(Path.is_dir, files or ()):
        raise UsageError(f"--only {folder} is a folder; name a file, and repeat the option for more")
    return tuple(inside_project(root, file, "--only") for file in files or ())


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise UsageError(f"--shard {text} is not I/N; write it as 2/4, with I from 1 to N")
    return int(found[1]), int(found[2])
