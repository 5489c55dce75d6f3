"""Moves the files that a scenario works on into its temporary folder."""

import posixpath
import re
from collections.abc import Sequence, Set
from typing import Any, TypeVar

from msgspec import UNSET
from msgspec.structs import replace

from testcarve.carve.building import UnbuildableError
from testcarve.model.scenarios import File, Step, Variable, WorkingFolder
from testcarve.model.trace import Effect
from testcarve.model.values import Bytes, Cut, Joined, Known, Temp, Value, rewrite, walk

T = TypeVar("T")

_HOMES = ("HOME", "USERPROFILE")
_TEMPORARY = re.compile(r"/(?:tmp|test_)[^/]*$")
_DRIVE = re.compile(r"(?<![\w/%])([A-Za-z]:)(?:\\|/(?!/))")
_CLIMBING = re.compile(r"(?:^|[/\\])\.\.(?:$|[/\\])")


def slashed(text: str) -> str:
    """Windows's `C:\\a` is worked on as `/C:/a`, so that one set of rules serves every platform."""
    return _DRIVE.sub(r"/\1/", text).replace("\\", "/") if _DRIVE.search(text) else text


def under(path: str, folder: str) -> bool:
    path, folder = slashed(path), slashed(folder)
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def absolute_path(value: Value) -> str | None:
    text = value.args[0] if isinstance(value, Known) and value.kind == "path" and value.args else value
    return text if isinstance(text, str) and slashed(text).startswith("/") and len(text) > 1 else None


def relocate(thing: T, places: dict[str, str]) -> T:
    """Wherever one of the absolute `places` occurs, put its path in the temporary folder."""
    if not places:
        return thing
    places = {slashed(place): inside for place, inside in places.items()}
    pattern = re.compile("(" + "|".join(map(_either_way, sorted(places, key=len, reverse=True))) + r")(?![\w.-])")

    def moved(part: Any) -> Any:
        if isinstance(part, Known) and part.kind == "path" and isinstance(part.args[0], Temp):
            return Temp(part.args[0].path)
        if not isinstance(part, str) or not pattern.search(part):
            return part
        before, place, after, *more = pieces = pattern.split(part)
        place, after = slashed(place), after.replace("\\", "/") if _DRIVE.match(place) else after
        if not before and not more and (not after or (after.startswith("/") and not re.search(r"\s|/$", after))):
            return Temp((places[place] + after).lstrip("/"), as_text=True)
        parts = [Temp(places[slashed(each)], True) if at % 2 else each for at, each in enumerate(pieces) if each]
        return Joined(tuple(parts))

    return rewrite(thing, moved)


def _either_way(place: str) -> str:
    """The pattern of a `slashed` place, as a program may have spelt it."""
    is_on_a_drive = _DRIVE.match(f"{place[1:]}/")
    return r"[\\/]".join(map(re.escape, place[1:].split("/"))) if is_on_a_drive else re.escape(place)


def settle_files(
    steps: list[Step], effects: Sequence[Effect], root: str, written: Set[str]
) -> tuple[list[Step], dict[str, str]]:
    """The steps with their files set up first, and the places that were moved.

    A file moves if the scenario names it or a folder above it, if its path was relative, or if it was found
    through the home folder. The project's own data, under `root`, stays where it is.
    """
    effects = [replace(e, target=slashed(e.target), via=slashed(e.via)) if e.kind == "file" else e for e in effects]
    root, written = slashed(root), set(map(slashed, written))
    states: dict[str, Value] = {}
    folders = []
    for effect in effects:
        if effect.kind == "file" and effect.answer is not UNSET:
            first = states.get(effect.target, UNSET)
            if first is UNSET or (isinstance(first, Known) and first.kind == "file" and effect.answer is not None):
                states[effect.target] = effect.answer
            folders += [(effect.via, effect.target)] if effect.via else []
    texts = [text for part in walk(tuple(steps)) if isinstance(part, str) and "/" in (text := slashed(part))]
    named = {text.rstrip("/") for text in texts if text.startswith("/") and len(text) > 1}
    anchors = {name for name in named if any(under(path, name) for path in states)}
    anchors |= {path for path in states if not _is_folder(states[path]) and any(path in text for text in texts)}
    setup: list[Step] = []
    working = folders[0][0] if folders else None
    anchors |= {path for _, path in folders if working and not under(path, working)}
    homes = (absolute_path(step.value) for step in steps if isinstance(step, Variable) and step.name in _HOMES)
    home = next((slashed(path).rstrip("/") for path in homes if path), None)
    _check_unwritten(effects, written, root, anchors | ({home} if home and under(home, root) else set()))
    if not (anchors or working or home):
        return steps, {}

    tops = [anchor if _is_folder(states.get(anchor)) else posixpath.dirname(anchor) for anchor in anchors]
    # A folder that the scenario names keeps that name, unless it was a temporary one already.
    parents = [posixpath.dirname(top) for top in anchors.intersection(tops) if not _TEMPORARY.search(top)]
    try:
        base = posixpath.commonpath([*tops, *parents, *filter(None, (working, home))])
    except ValueError:
        raise UnbuildableError("its files have no folder in common") from None
    while base in states and states[base] is None:  # a folder that the run itself made
        base = posixpath.dirname(base)

    def inside(path: str) -> str:
        return path.removeprefix(base).lstrip("/")

    roots = [*tops, *filter(None, (working, home))]
    for path, state in states.items():
        is_moved = any(under(path, top) or under(top, path) for top in roots) and under(path, base)
        is_own = under(path, root) and not any(under(path, place) for place in [*anchors, working or "\0"])
        if is_moved and not is_own and state is not None and inside(path):
            setup.append(File(inside(path), _content(state, path)))
    if working:
        setup += [File(inside(working), Known("folder"))] * bool(inside(working)) + [WorkingFolder(inside(working))]
    if home:
        setup += [File(inside(home), Known("folder"))] * bool(inside(home))
    places = {top: inside(top) for top in [*roots, *anchors] if top != "/"}
    moved = relocate((*setup, *steps), places)
    if any(_CLIMBING.search(part.path) for part in walk(moved) if isinstance(part, File | Temp | WorkingFolder)):
        raise UnbuildableError("it names a file by a path with `..`, which could lead out of the temporary folder")
    return list(moved), places


def _check_unwritten(effects: Sequence[Effect], written: Set[str], root: str, moved: Set[str]) -> None:
    """A test may read the project's own data, but not a file that the next run of the program will change."""
    for path in (effect.target for effect in effects if effect.target in written and not effect.via):
        if under(path, root) and not any(under(path, place) for place in moved):
            name = posixpath.basename(path)
            raise UnbuildableError(f"it uses {name}, which the program changes; keep that path in a public variable")


def _is_folder(state: object) -> bool:
    return isinstance(state, Known) and state.kind == "folder"


def _content(state: Value, path: str) -> Value:
    if isinstance(state, Cut):
        raise UnbuildableError(f"it reads {posixpath.basename(path)}, which was not recorded ({state.reason})")
    if isinstance(state, Known) and state.kind == "file":  # it was never read, so at most its size matters
        size = state.args[0] if state.args and isinstance(state.args[0], int) else 0
        return Known("filler", (size,)) if 0 < size < 1_000_000 else ""
    return state if isinstance(state, str | Bytes | Known) else ""
