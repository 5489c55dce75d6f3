"""`ai write` and `ai cover`: generate, run, feed the errors back, and repair."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from typing import cast

from testcarve.ai.replies import NewTest
from testcarve.languages.javascript.advised.workshop import NodeWorkshop
from testcarve.languages.javascript.detecting import SOURCE
from testcarve.languages.javascript.reading import symbols_of
from testcarve.languages.jvm import detecting as jvm
from testcarve.languages.jvm.advised.workshop import JvmWorkshop
from testcarve.languages.jvm.sources import symbols_in
from testcarve.languages.others.files import language_of
from testcarve.languages.others.workshop import OtherWorkshop, check_can_run
from testcarve.languages.python.advised.gaps import covered_already
from testcarve.languages.python.advised.workshop import PythonWorkshop
from testcarve.model.advice import Draft, Part, Rejection, Suggestion, Tried, Workshop
from testcarve.model.counting import count
from testcarve.model.errors import UsageError
from testcarve.model.trace import Symbol
from testcarve.project.files import project_files
from testcarve.workflows.advising.session import Advice, Request, Session
from testcarve.workflows.targets import check_targets

_MOST_IN_A_ROUND, _MOST_REPAIRED = 12, 5
_LONGEST_FAILURE = 1500
_REPAIR = (
    "Give a corrected version of each test that was not kept, and no other. The source is right as it is, so the line "
    "that fails is wrong: give it the value that the failure shows, or leave it out. The same code would fail again."
)


class UnconfirmedError(UsageError):
    """A front end that can ask the user does so, and tries again with the command."""

    def __init__(self, command: list[str]) -> None:
        super().__init__(command)
        self.command = command

    def __str__(self) -> str:
        line = shlex.join(self.command)
        return f"the tests would be run with `{line}`; to confirm that, or to give another, pass --command {line!r}"


def write(session: Session, request: Request, is_only_shown: bool) -> Advice:
    path, name, line = _place(session, request)
    make = _node if SOURCE.search(path) else _jvm if jvm.SOURCE.search(path) else _python
    with closing(_other(session, request, is_only_shown) or make(session, request, path, name, line)) as workshop:
        return _converse(session, workshop, workshop.brief(), lambda tried: "")


def cover(session: Session, request: Request) -> Advice:
    path, name, line = _place(session, request)
    session.progress("measuring the project's tests", 0, 0)
    if SOURCE.search(path) or jvm.SOURCE.search(path):
        with closing((_node if SOURCE.search(path) else _jvm)(session, request, path, name, line)) as own:
            return _cover(session, own, *own.covered_already())
    workshop, briefing = _python(session, request, path, name, line), session.briefing
    known, missed, notices = covered_already(
        session.project, briefing.sources[path], workshop.symbols, briefing.reader.lines(path)
    )
    session.notices += notices
    return _cover(session, workshop, known, missed)


def _cover(session: Session, workshop: Workshop, known: Tried, missed: Part) -> Advice:
    if not missed.text:
        return session.advice(nothing_to_do="the project's tests take every branch of it, and catch every seeded fault")
    branches, faults = set(known.branches), set(known.faults)

    def why_needless(tried: Tried) -> str:
        if tried.branches <= branches and tried.faults <= faults:
            return "it takes no new branch and catches no new fault"
        branches.update(tried.branches)
        faults.update(tried.faults)
        return ""

    return _converse(session, workshop, [*workshop.brief(), missed], why_needless)


def _place(session: Session, request: Request) -> tuple[str, str, int]:
    if request.target is None:
        raise UsageError(f"`ai {request.task}` needs a TARGET: a file, file::Class.method or file:line")
    (place,) = check_targets(session.root, [request.target])
    if not (session.root / place[0]).is_file():
        raise UsageError(f"{request.target} is a folder, which is too much for one prompt; name a file in it")
    return place


def _python(session: Session, request: Request, path: str, name: str, line: int) -> PythonWorkshop:
    if not path.endswith(".py"):
        known = "Python, JavaScript, Java" + (", Kotlin, Go and Rust" if request.task == "write" else " and Kotlin")
        raise UsageError(f"`ai {request.task}` knows {known}, and {path} is none of that")
    briefing = session.briefing
    if path not in briefing.sources:
        raise UsageError(f"{path} is no module that a test could import; name the code that is to be tested")
    briefing.source(path, None)  # says so if it does not parse
    found = _wanted(briefing.reader.functions(path), request, name, line)
    return PythonWorkshop(session.project, briefing, found, session.evidence)


def _node(session: Session, request: Request, path: str, name: str, line: int) -> NodeWorkshop:
    if path not in session.node_kit.sources:
        raise UsageError(f"{path} is no module that a test could import; name the code that is to be tested")
    session.node_kit.read(path)  # says so if it does not parse
    found = _wanted(symbols_of(session.root, path).symbols, request, name, line)
    return NodeWorkshop(session.node_kit, found, session.evidence)


def _jvm(session: Session, request: Request, path: str, name: str, line: int) -> JvmWorkshop:
    kit = session.jvm_kit
    if path not in kit.sources:
        raise UsageError(f"{path} is none of the program's classes; name the code that is to be tested")
    kit.read(path)  # says so if it does not parse
    found = _wanted(symbols_in(path, kit.project.outline(path)), request, name, line)
    return JvmWorkshop(kit, found, session.evidence)


def _wanted(functions: Iterable[Symbol], request: Request, name: str, line: int) -> list[Symbol]:
    first, last = request.lines or (line or 1, line or 10**9)
    found = [each for each in functions if each.first_line <= last and first <= each.last_line]
    own = {each: each.id.partition("::")[2].partition("#")[0] for each in found}
    found = [each for each in found if not name or f"{own[each]}.".startswith(f"{name}.")]
    if not found:
        raise UsageError(f"there is no function in {request.target}; name one that is there")
    return found


def _other(session: Session, request: Request, is_only_shown: bool) -> OtherWorkshop | None:
    path, name, line = _place(session, request)
    if (language := language_of(path)) is None:
        return None
    plan = language.plan(session.root, path, project_files(session.root))
    if not is_only_shown:
        if not request.command:
            raise UnconfirmedError(plan.command)
        plan = plan._replace(command=list(request.command))
        check_can_run(plan, session.settings, session.root)
    first, last = request.lines or (1, 10**9)
    part = name or (f"lines {first} to {last}" if request.lines else f"the function at line {line}" if line else "")
    target = path, f"{part} of {path}" if part else path, range(first, last + 1)
    return OtherWorkshop(session.root, session.settings, language, plan, target)


def _converse(session: Session, workshop: Workshop, brief: list[Part], why_needless: Callable[[Tried], str]) -> Advice:
    kept: dict[Draft, tuple[Tried, int]] = {}
    failed: dict[str, tuple[Draft, str]] = {}  # by name
    seen: dict[Draft, str] = {}
    follow_up = session.recalled(f"{workshop.path}\n{brief[1].text}")
    for round in session.rounds:
        items, complaint = session.ask([*brief, *follow_up], round, bool(kept))
        drafts = [draft for item in cast(list[NewTest], items) for draft in workshop.drafts(item.code)]
        drafts = [draft for draft in dict.fromkeys(drafts) if draft not in kept][:_MOST_IN_A_ROUND]
        new = [draft for draft in drafts if not draft.objection and draft not in seen]
        session.progress("trying the model's tests", 0, 0)
        tried, failing = dict(zip(new, workshop.try_out(new), strict=True)), []
        for draft in drafts:
            why = seen.get(draft) or draft.objection or tried[draft].failure or why_needless(tried[draft])
            if why:
                seen[draft] = why
                failing.append((draft, why))
                session.rejected.append(Rejection(draft.name, why, round))
                continue
            kept[draft] = tried[draft], round
            if earlier := failed.get(draft.name):
                session.learn_repair(earlier[1], earlier[0].text, draft.text)
        failed |= {draft.name: (draft, why) for draft, why in failing}
        if not (failing or complaint) or round == session.rounds[-1]:
            break
        lessons = session.recalled("\n".join(why for _, why in failing)) if failing else []
        follow_up = [*follow_up, *complaint] if complaint else [*lessons, *_feedback(failing[:_MOST_REPAIRED])]
    return session.advice(_verified_together(session, workshop, kept))


def _feedback(failing: Sequence[tuple[Draft, str]]) -> list[Part]:
    parts = []
    for at, (draft, why) in enumerate(failing):
        parts.append(Part(f"Your test {draft.name}", draft.text, is_needed=not at))
        parts.append(Part(f"Why {draft.name} was not kept", why[-_LONGEST_FAILURE:], "output", is_needed=not at))
    return [*parts, Part("What to do now", _REPAIR)]


def _verified_together(session: Session, workshop: Workshop, kept: dict[Draft, tuple[Tried, int]]) -> list[Suggestion]:
    edits = {draft: workshop.edits(draft, session.gateway.has_sent_recorded_values) for draft in kept}
    session.progress("running the final text", 0, 0)
    while edits and (failures := workshop.try_together(edits)):
        session.rejected += [Rejection(draft.name, why, kept[draft][1]) for draft, why in failures.items()]
        edits = {draft: own for draft, own in edits.items() if draft not in failures}
    session.notices += workshop.notices()
    suggestions = []
    for draft, own in edits.items():
        tried, round = kept[draft]
        branches = f"takes {count(len(tried.branches), 'branch')}, " * bool(tried.branches)
        evidence = f"it passes, {branches}and catches {count(len(tried.faults), 'seeded fault')}"
        warnings = ("it pins what the code does now; read whether that is right",)
        suggestions.append(
            Suggestion(draft.name, workshop.path, workshop.line_of(tried), "", evidence, warnings, own, round)
        )
    return suggestions
