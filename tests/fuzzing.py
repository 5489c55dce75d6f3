"""Feeds mangled input to one of our readers: `fuzzing.py READER SEED ROUNDS [ROOT]`. It prints each kind of failure.

It runs under a cap on memory, and each input under one on processor time.
"""

import copy
import itertools
import json
import random
import re
import resource
import shutil
import signal
import sys
import tempfile
import traceback
from contextlib import contextmanager, suppress
from dataclasses import replace as replace_fields
from pathlib import Path

from msgspec.structs import replace

from testcarve.ai import replies
from testcarve.carve.building import UnbuildableError
from testcarve.carve.drafting import Drafter
from testcarve.carve.ranking import rank_calls
from testcarve.carve.requests.visits import find_visits
from testcarve.choose.naming import name_tests
from testcarve.languages.python.layout import Destination
from testcarve.model.errors import TestcarveError
from testcarve.model.outcomes import Chosen, Verified
from testcarve.model.scenarios import RESULT, Check, File, Replay, WorkingFolder
from testcarve.model.values import Temp, Var, walk
from testcarve.project.settings import load_settings
from testcarve.record.flows import summarise_flows
from testcarve.record.reading import read_evidence
from testcarve.record.unpacking import RefusedError
from testcarve.record.usage import Usage, summary_of
from testcarve.workflows.benches import LANGUAGES, Job
from testcarve.workflows.importing import Importer
from testcarve.workflows.progress import silent
from testcarve.workflows.reproducing import failures_in

MOST_BYTES, MOST_SECONDS = 3 * 2**30, 5

STACK_TRACES = [
    'Traceback (most recent call last):\n  File "app.py", line 3, in <module>\n    main(1)\n    ^^^^\n    n = 1\n'
    "ValueError: bad\n\nThe above exception was the direct cause of the following exception:\n",
    "=== FAILURES ===\n___ test_a[1] ___\n\na = 1, b = 'x, c = 2'\n\n    def test_a():\n>       assert f(1) == 2\n"
    "E       assert 1 == 2\n\ntests/test_a.py:4: AssertionError\nFAILED tests/test_a.py::test_a[1] - assert 1\n",
    '2026-01-01 12:00:00 \x1b[31m{"error": "Traceback (most recent call last):\\n'
    '  File \\"a.py\\", line 1, in f\\nE: x"}\n',
    "TypeError [E]: x\n    at async new Cart.add (file:///app/a.js:3:4)\n    at /app/b.js:1:2 {\n  [cause]: Error: y\n"
    " \u276f total src/a.ts:1:2\n    at Array.map (<anonymous>)\n",
    "java.lang.IllegalStateException: no\n\tat app//shop.Cart.add(Cart.java:12)\n\tat a.B.c(Native Method)\n"
    "Caused by: a.b.C$D: x\n\tat shop.Kt.f(Kt.kt:3)\n\t... 3 more\n",
]
REPLIES = [
    '<think>{"a": [</think>Here:\n```json\n'
    '{"tests": [{"name": "a", "code": "```python\\ndef test(): pass\\n```"}]}\n```',
    '[{"why": "w", "wrong": "source", "edits": [{"path": "a.py", "old": "x", "new": "\\ud800"}]}, '
    '{"line": 1, "note": ""}]',
]
# Each would be a call if it got out of its quotes or its comment.
PAYLOADS = [
    *(f"{end};BOOM();{end}" for end in ('"', "'", "`", '"""', '\\"', "\\u0022", "*/", "/", "\n", "\r", "\u2028")),
    *(
        "${BOOM()}",
        "{BOOM()}",
        "BOOM()",
        "a.BOOM()",
        "a:BOOM()",
        "a);BOOM(",
        "1+BOOM()",
        "\\u000aBOOM();",
        "\0BOOM()\1",
    ),
]
PATHS = ["../../out", "/../../out", "/tmp/a/../../../out", "..\\..\\out", "/", "C:\\out"]
ODD = [
    None,
    True,
    0,
    -1,
    2**31,
    10**18,
    1.5,
    "",
    "x" * 70_000,
    ":",
    "::",
    "@",
    [],
    {},
    [[]],
    {"t": "cut", "reason": ""},
]
_QUOTED = {
    "python": r'''\#[^\n\r]*|"""(?:\\.|[^\\])*?"""|"(?:\\.|[^"\\\n\r])*"|'(?:\\.|[^'\\\n\r])*\'''',
    "javascript": r"""//[^\n\r\u2028]*|"(?:\\.|[^"\\\n\r])*"|'(?:\\.|[^'\\\n\r])*'|`(?:\\.|\$(?!\{)|[^`\\$])*`"""
    r"|(?:(?<=[:,=] )|(?<=[(\[]))/(?:\\.|[^/\\\n\r\u2028])+/",
    "jvm": r'''//[^\n\r]*|"""\n(?:\\.|[^\\])*?"""|"(?:\\.|[^"\\\n\r])*"|'(?:\\.|[^'\\\n\r])*\'''',
}


class OverdueError(BaseException):
    pass


def mangled(chance, seeds):
    """Pieces are dropped, swapped in, and repeated until a pattern that backtracks would show it."""
    text = "".join(chance.sample(seeds, chance.randint(1, 2)))
    for _ in range(chance.randint(1, 4)):
        start = chance.randrange(len(text) + 1)
        end, other = start + chance.choice([1, 1, 2, 4, 12, 60]), chance.choice(seeds)
        piece, at = text[start:end], chance.randrange(len(other))
        repeated = piece * (200_000 // max(len(piece), 1)) if len(text) < 100_000 else piece
        new = chance.choice(["", other[at : at + 20], chr(chance.randrange(0xD000)), "9" * 5000, repeated, repeated])
        text = text[:start] + new + text[end:]
    return text


@contextmanager
def stack_traces(root):
    yield lambda chance: failures_in(mangled(chance, STACK_TRACES).encode(chance.choice(["utf-8"] * 9 + ["utf-16"])))


@contextmanager
def model_replies(root):
    def read(chance):
        text = mangled(chance, REPLIES)
        replies.unfenced(text)
        replies.read_items(text, "tests", chance.choice([replies.NewTest, replies.Fix, replies.Note]))

    yield read


@contextmanager
def repetitions(root):
    """Each word and sign of each text in turn, over and over."""
    found = ((text, each) for text in (*STACK_TRACES, *REPLIES) for each in re.finditer(r"(?=(\b\w+\W\W?|\W))", text))
    cases = itertools.cycle({(text, each[1]): each.start() for text, each in found}.items())

    def read(chance):
        (text, piece), at = next(cases)
        text = f"{text[:at]}{piece * (100_000 // len(piece))}!\n{text[at:]}"
        failures_in(text.encode())
        replies.read_items(replies.unfenced(text), "tests", replies.NewTest)

    yield read


def places_in(thing):
    for key, part in list(thing.items() if isinstance(thing, dict) else enumerate(thing)):
        yield thing, key
        yield from places_in(part) if isinstance(part, dict | list) else ()


def mangled_trace(chance, records):
    """Mostly such that it still parses. A text is changed in one place, or wherever it stands."""
    records = copy.deepcopy(records)
    for _ in range(chance.randint(1, 3)):
        places = list(places_in(chance.choice([each for each in records if each and each.get("r") != "counts"])))
        holder, key = chance.choice(places)
        old, way = holder[key], chance.randrange(10)
        if isinstance(old, str) and way < 7:
            bad = chance.choice(PATHS if "/" in old and way % 2 else PAYLOADS)
            new = chance.choice([bad, old + bad, f"{old}/{bad}" if "/" in old else old[: len(old) // 2] + bad])
            for other, name in places_in(records) if way < 4 else [(holder, key)]:
                other[name] = new if other[name] == old else other[name]
        elif way < 3:
            del holder[key]
        elif way < 6:
            other, name = chance.choice(list(places_in(chance.choice(records))) or places)
            holder[key] = copy.deepcopy(other[name])
        elif way == 6:
            for _ in range(chance.choice([20, 45, 200])):
                holder[key] = {"t": "items", "kind": "list", "items": [holder[key]]}
        else:
            holder[key] = copy.deepcopy(chance.choice(ODD))
    content = "".join(f"{json.dumps(record)}\n" for record in records).encode()
    return content[: chance.randrange(len(content))] if chance.random() < 0.05 else content


@contextmanager
def traces(root):
    """From the file to the text of a test, but for running it."""
    (file,) = (each for each in root.glob(".testcarve/traces/*/*.jsonl") if ".counts" not in each.name)
    records, sound = list(map(json.loads, file.read_bytes().splitlines())), read_evidence(root, [file.parent])
    language, folder = records[0]["language"], Path(tempfile.mkdtemp())
    job = Job(
        root,
        load_settings(root),
        replace_fields(sound, symbols=dict(sound.symbols)),
        {},
        set(sound.symbols),
        Destination(None, None),
        silent,
    )

    def read(chance):
        content = mangled_trace(chance, records)
        shutil.rmtree(folder), folder.mkdir()
        with suppress(RefusedError):
            Importer(root, {}).write({file.name: content}, folder)
        (folder / file.name).write_bytes(content)
        usage, evidence = Usage(root, [summary_of(folder, None)]), read_evidence(root, [folder])
        list(map(usage.is_recorded, sound.symbols)), summarise_flows(evidence, {}), find_visits(evidence)
        symbols.update(evidence.symbols)
        drafter = Drafter(evidence, catalog)
        for candidate in (c for group in rank_calls(evidence, drafter, lambda *_: True)[0].values() for c in group):
            with suppress(UnbuildableError):
                for draft in drafter.drafts(candidate.process, candidate.call):
                    write(draft.scenario, candidate.call)

    def write(scenario, call):
        if (mark := repr(scenario)) in written:
            return
        written.add(mark)
        for path in (part.path for part in walk(scenario.steps) if isinstance(part, File | Temp | WorkingFolder)):
            assert not re.search(r"^/|(^|[/\\])\.\.($|[/\\])", path), f"a path leads outside: {path[:80]!r}"
        scenario = replace(scenario, checks=() if scenario.act.raises else (Check(Var(RESULT), "a"),))
        test = Verified(
            Replay(reached=frozenset(f"{call.symbol}@{n}" for n in call.branches)), scenario, call, "abcdef"
        )
        try:
            files = bench.lay_out([Chosen(test, scenario, name_tests({test: scenario}, symbols)[test], (), 0)]).files
        except Exception as error:
            if type(error).__name__ != "UnwritableError":
                raise
            return
        for path, content in files.items():
            assert (root / path).resolve().is_relative_to(root), f"a file lies outside: {path!r}"
            text = content.decode() if LANGUAGES[language].is_source(path) else ""
            if language == "jvm":  # which reads these before anything else
                text = re.sub(r"\\\\|\\u([0-9a-f]{4})", lambda m: chr(int(m[1], 16)) if m[1] else m[0], text)
            code = re.sub(_QUOTED[language], "", text, flags=re.DOTALL)
            assert "BOOM(" not in code, f"a text became code: {re.findall('.*BOOM.*', code)[0][:150]}"
            read.tests += 1

    with LANGUAGES[language].set_up(job) as (bench, _, known, _, services, *_):
        catalog, symbols, written, read.tests = services.prepare(), known.symbols, set(), 0
        yield read
    shutil.rmtree(folder)
    assert read.tests > len(sound.symbols), "too few inputs got as far as a test"


def main(reader, seed, rounds, root="."):
    def overdue(*_):
        raise OverdueError

    signal.signal(signal.SIGPROF, overdue)
    failures = {}
    with globals()[reader](Path(root).resolve()) as read:
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, resource.RLIM_INFINITY))
        for number in range(int(seed), int(seed) + int(rounds)):
            signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
            try:
                with suppress(TestcarveError):
                    read(random.Random(number))
            except (Exception, OverdueError) as error:
                frames = traceback.extract_tb(error.__traceback__)
                place = [each for each in frames if "testcarve" in Path(each.filename).parts or each is frames[1]][-1]
                kind = f"{type(error).__name__} at {'/'.join(Path(place.filename).parts[-2:])}:{place.lineno}"
                print(traceback.format_exc()[-3000:], file=sys.stderr)
                failures.setdefault((kind, str(error)[:12]), f"seed {number}: {kind}: {str(error)[:200]!r}")
        signal.setitimer(signal.ITIMER_PROF, 0)
    print(*failures.values(), sep="\n", end="\n" * bool(failures))


if __name__ == "__main__":
    main(*sys.argv[1:])
