"""The commands that serve an editor or a coding agent, over standard input and output."""

from typing import Annotated

import typer

from testcarve.cli import output
from testcarve.cli.options import Root, project_root
from testcarve.model.errors import UsageError


def register(app: typer.Typer) -> None:
    app.command()(lsp)
    app.command()(mcp)


def lsp(
    describe: Annotated[bool, typer.Option("--describe", help="Print what a client needs to know, as JSON.")] = False,
    stdio: Annotated[bool, typer.Option("--stdio", hidden=True)] = False,  # many clients add it unasked
    root: Root = None,
) -> None:
    """Serve an editor, by the Language Server Protocol."""
    if describe:
        from testcarve.lsp import description

        output.print_json(description())
        return
    from testcarve.lsp.server import serve

    serve(root and project_root(root))


def mcp(root: Root = None) -> None:
    """Serve a coding agent, by the Model Context Protocol."""
    from importlib.util import find_spec

    if find_spec("mcp") is None:
        raise UsageError(
            "`testcarve mcp` needs the extra of that name; in testcarve's folder, run `pipx install '.[mcp]'`"
        )
    from testcarve.mcp.server import serve

    serve(project_root(root))
