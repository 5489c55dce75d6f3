"""What has been learnt in this project, and the recall of what is like the work at hand."""

import time
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from testcarve.ai.embedding import Embed
from testcarve.model.advice import Part
from testcarve.model.digests import content_digest
from testcarve.store import Store

_MOST_KEPT, _MOST_RECALLED, _LONGEST = 300, 3, 1500
_LEAST_SIMILARITY = 0.4
_TITLES = {
    "repair": "A repair that worked in this project",
    "accepted": "Something that the user has accepted",
    "rejected": "Something that the user has rejected",
}


class Lesson(Struct, frozen=True):
    kind: Literal["repair", "accepted", "rejected"]
    about: str  # by which it is recalled
    text: str
    holds_recorded_values: bool
    learnt: float = 0
    model: str = ""  # that made the vector
    vector: tuple[float, ...] = ()


def learn(store: Store, lesson: Lesson) -> None:
    """It must hold no secret. The last word on a text replaces an earlier one."""
    shelf = store.shelf("lessons", Lesson)
    kept = replace(lesson, about=lesson.about[:_LONGEST], text=lesson.text[:_LONGEST], learnt=time.time())
    shelf.put({content_digest(kept.text.encode()): kept})
    lessons = shelf.all()
    shelf.drop(sorted(lessons, key=lambda key: lessons[key].learnt)[:-_MOST_KEPT])


def has_lessons(store: Store) -> bool:
    return bool(store.shelf("lessons", Lesson).names())


def recall(store: Store, embed: Embed, model: str, about: str) -> list[Part]:
    """The most alike come first."""
    shelf = store.shelf("lessons", Lesson)
    lessons = shelf.all()
    new = [key for key, lesson in lessons.items() if lesson.model != model]
    wanted, *vectors = embed([about[:_LONGEST], *(lessons[key].about for key in new)])
    embedded = {key: replace(lessons[key], model=model, vector=tuple(v)) for key, v in zip(new, vectors, strict=True)}
    shelf.put(embedded)
    alike = {
        each: sum(a * b for a, b in zip(each.vector, wanted, strict=True)) for each in (lessons | embedded).values()
    }
    best = sorted((each for each in alike if alike[each] >= _LEAST_SIMILARITY), key=alike.__getitem__, reverse=True)
    return [
        Part(_TITLES[each.kind], each.text, "recorded" if each.holds_recorded_values else "source", is_needed=False)
        for each in best[:_MOST_RECALLED]
    ]
