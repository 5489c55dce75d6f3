"""The commands that ask a model."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from testcarve.cli import output
from testcarve.cli.options import Apply, Json, Root, agrees_to, project_root
from testcarve.model.counting import count
from testcarve.model.errors import UsageError

if TYPE_CHECKING:
    from testcarve.ai.gateway import Line, PromptShown
    from testcarve.model.advice import Task
    from testcarve.workflows.advising.session import Advice, Request
    from testcarve.workflows.generating import Proposal

ShowPrompt = Annotated[bool, typer.Option("--show-prompt", help="Print what would be sent first, and send nothing.")]

_TASKS: dict[Task, str] = {
    "write": "Write tests of a file or a function, run them, and repair them.",
    "cover": "Write tests of the branches and faults that the project's tests miss.",
    "fix": "Change the source or the test, so that a failing test passes.",
    "speed": "Rewrite tests so that they run faster, and catch the same faults.",
    "memory": "Rewrite tests so that they use less memory, and catch the same faults.",
    "polish": "Give tests better names and the project's style, with the same faults caught.",
    "insights": "Give notes on a file of tests, by line.",
}


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Ask a language model, and verify what it says.", no_args_is_help=True)
    for task, help in _TASKS.items():
        group.command(task, help=help)(_command(task))
    group.command()(key)
    group.command()(download)
    app.add_typer(group, name="ai")


def _command(task: Task) -> Callable[..., None]:
    def ask(
        target: Annotated[str | None, typer.Argument(help="A file, file::Class.method or file:line.")] = None,
        apply: Apply = False,
        show_prompt: ShowPrompt = False,
        command: Annotated[
            str | None, typer.Option(metavar="CMD", help="For `write`, in Go or Rust: what runs the new tests.")
        ] = None,
        root: Root = None,
        as_json: Json = False,
    ) -> None:
        from testcarve.ai.gateway import PromptShown
        from testcarve.workflows.advising.session import Request

        try:
            request = Request(task, target, command=shlex.split(command or ""))
        except ValueError as error:
            raise UsageError(f"--command cannot be read: {error}") from error
        project = project_root(root)
        try:
            advice = _advise(project, request, line(show_prompt), as_json)
        except PromptShown as prompt:
            return show_the_prompt(prompt, as_json)
        return _conclude(project, advice, apply, as_json)

    return ask


def key(root: Root = None) -> None:
    """Put the key of the chosen provider into the system's keyring. It is asked for, or read from standard input."""
    from testcarve.ai.keys import keep_key
    from testcarve.project.settings import load_settings, user_settings_file

    provider = load_settings(project_root(root)).ai.provider
    if provider in (None, "editor"):
        raise UsageError(f"first set ai.provider in {user_settings_file()}, to one that takes a key")
    given = typer.prompt(f"The key for {provider}", hide_input=True) if sys.stdin.isatty() else sys.stdin.readline()
    if not given.strip():
        raise UsageError("no key was given")
    keep_key(str(provider), given)
    output.say(f"the keyring has the key for {provider}")


def download(root: Root = None) -> None:
    """Download the small model by which earlier repairs and choices are recalled."""
    from testcarve.ai import embedding
    from testcarve.project.settings import load_settings

    model = load_settings(project_root(root)).ai.embedding_model
    embedding.download(model)
    output.say(f"{model} is on this machine")


def polisher(project: Path, show_prompt: bool, as_json: bool) -> Callable[[Proposal], tuple[Proposal, Advice | None]]:
    """For `generate --polish`. What the gates refuse is refused before the long work."""
    from testcarve.ai.gateway import PromptShown
    from testcarve.workflows.advising.asking import open_session
    from testcarve.workflows.advising.rewriting import polish_proposal
    from testcarve.workflows.advising.session import Request

    session = open_session(project, Request("polish"), line(show_prompt), show_stage)
    session.gateway.require_recorded_values("--polish sends the generated tests, which hold recorded values")

    def polish(proposal: Proposal) -> tuple[Proposal, Advice | None]:
        try:
            proposal, advice = polish_proposal(session, proposal)
        except PromptShown as prompt:
            show_the_prompt(prompt, as_json)
            raise typer.Exit from None
        output.tell_notices(advice.notices)
        return proposal, advice

    return polish


def line(only_shows: bool) -> Line:
    from testcarve.ai.gateway import Line

    return Line(lambda text: print(output.plain(text), end="", file=sys.stderr, flush=True), only_shows=only_shows)


def show_stage(stage: str, done: int, total: int) -> None:
    """A bar would garble the reply as it streams."""
    if not (done or total or stage == "running tests"):
        output.tell(f"working: {stage}")


def show_the_prompt(prompt: PromptShown, as_json: bool) -> None:
    if as_json:
        output.print_json({"system": prompt.system, "user": prompt.user, "reply_schema": prompt.schema})
    else:
        output.say(prompt.text)


def show_advice(advice: Advice) -> None:
    from testcarve.workflows.advising.session import used

    for each in advice.suggestions:
        output.say(f"{each.path}:{each.line}: {each.title}")
        facts = [
            ("why", each.why),
            ("evidence", each.evidence * bool(each.edits)),
            *(("warning", w) for w in each.warnings),
        ]
        for name, text in (fact for fact in facts if fact[1]):
            output.say(f"  {name:<10} {' '.join(text.split())}")
    for rejection in advice.rejected:
        lines = rejection.reason.strip().splitlines()
        output.say(f"rejected   {rejection.title} (round {rejection.round}): {' '.join(' '.join(lines[-3:]).split())}")
    output.say(f"used       {used(advice.usage)}")


def _advise(project: Path, request: Request, line: Line, as_json: bool) -> Advice:
    from dataclasses import replace

    from testcarve.workflows.advising.asking import advise
    from testcarve.workflows.advising.writing import UnconfirmedError

    try:
        return advise(project, request, line, show_stage)
    except UnconfirmedError as error:
        if as_json or not (sys.stdin.isatty() and sys.stdout.isatty()):
            raise
        if not typer.confirm(f"Run the model's tests in the sandbox with `{output.plain(shlex.join(error.command))}`?"):
            raise UsageError("nothing was sent or run; give another command with --command") from None
        return advise(project, replace(request, command=error.command), line, show_stage)


def _conclude(project: Path, advice: Advice, apply: bool, as_json: bool) -> None:
    from testcarve.project.writes import diff
    from testcarve.workflows.advising import accepting

    output.tell_notices(advice.notices)
    changes = accepting.changes_for(project, advice.suggestions)
    if not as_json:
        if changes and not apply:
            output.show_diff(diff(changes))
        show_advice(advice)
    if applied := agrees_to(changes, apply, as_json):
        accepting.accept(project, advice.suggestions, changes)
    elif changes and not as_json and sys.stdin.isatty() and sys.stdout.isatty():
        accepting.remember(project, advice.suggestions, is_accepted=False)
    files = [change.path for change in changes]
    is_fruitless = not advice.suggestions and not advice.nothing_to_do and (advice.rejected or advice.task == "write")
    if as_json:
        output.print_json(advice, files=files, diff=diff(changes), applied=applied)
    elif applied:
        output.say(f"wrote      {', '.join(files)}")
    elif not advice.suggestions:
        kept = f"none of the model's {count(len(advice.rejected), 'attempt')} was kept"
        output.say(advice.nothing_to_do or (kept if advice.rejected else "the model has no suggestion"))
    raise typer.Exit(int(bool(is_fruitless)))
