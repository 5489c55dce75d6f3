"""The options that every command takes."""

from pathlib import Path
from typing import Annotated

import typer

from testcarve.model.errors import UsageError
from testcarve.project.root import find_root

Root = Annotated[Path | None, typer.Option(help="The project's folder. By default it is found from here upwards.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def project_root(given: Path | None) -> Path:
    if given is not None and not given.is_dir():
        raise UsageError(f"--root {given} is no folder")
    return (given or find_root(Path.cwd())).resolve()
