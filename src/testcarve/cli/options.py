"""The options that many commands take."""

import sys
from collections.abc import Sized
from pathlib import Path
from typing import Annotated

import typer

from testcarve.cli import output
from testcarve.model.counting import count
from testcarve.model.errors import UsageError
from testcarve.project.root import find_root

Root = Annotated[Path | None, typer.Option(help="The project's folder. By default it is found from here upwards.")]
Apply = Annotated[bool, typer.Option("--apply", help="Write the files without asking.")]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Send the project to this Dask scheduler, and work there.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def project_root(given: Path | None) -> Path:
    if given is not None and not given.is_dir():
        raise UsageError(f"--root {given} is no folder")
    return (given or find_root(Path.cwd())).resolve()


def agrees_to(changes: Sized, apply: bool, as_json: bool) -> bool:
    if apply or as_json or not changes:
        return apply and bool(changes)
    if sys.stdin.isatty() and sys.stdout.isatty():
        return typer.confirm(f"Write {count(len(changes), 'file')}?")
    output.say("nothing was written; pass --apply to write these changes")
    return False
