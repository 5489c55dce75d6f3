"""`ai insights`: notes on a file of tests. They are opinions, and change nothing."""

from typing import cast

from testcarve.ai.replies import Note
from testcarve.model.advice import Part, Rejection, Suggestion
from testcarve.workflows.advising.rewriting import tests_place
from testcarve.workflows.advising.session import Advice, Request, Session

_MOST_NOTES, _LONGEST_NOTE = 20, 600


def insights(session: Session, request: Request) -> Advice:
    path, _, _ = tests_place(session, request)
    text = (kit := session.kit_for(path)).read(path)
    if kit.is_marked(text) and not session.gateway.allows_recorded_values:
        if all(test.is_carved for test in kit.tests_in(path, text)):
            session.gateway.require_recorded_values(f"{path} has only generated tests, which hold recorded values")
        session.notices.append("the generated tests are left out, as ai.allow_execution_data is off")
        text = kit.without_recorded_values(path, text)
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    numbered = "\n".join(f"{number}| {line}" for number, line in lines.items())
    brief = [
        kit.stack(),
        Part(path, numbered, "recorded" if kit.is_marked(text) else "source"),
        *kit.imported_by(path),
        *session.recalled(text),
    ]
    complaint, notes = list[Part](), list[Suggestion]()
    for round in session.rounds:
        items, complaint = session.ask([*brief, *complaint], round)
        for item in cast(list[Note], items)[:_MOST_NOTES]:
            note = " ".join(item.note.split())[:_LONGEST_NOTE]
            if note and item.line in lines:
                notes.append(Suggestion(note, path, item.line, evidence="a model's opinion, not verified", round=round))
            else:
                session.rejected.append(
                    Rejection("a note", f"line {item.line} holds no code" if note else "it is empty", round)
                )
        if not complaint:
            break
    return session.advice(sorted(dict.fromkeys(notes), key=lambda each: each.line))
