"""Finds how a project's `test` script starts its runner."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby

from testcarve.languages.javascript.detecting import NATIVE

_PROGRAM = re.compile(r"(?:.*/)?_?(vitest|jest|mocha)(?:\.[cm]?js)?")
_ASSIGNMENT = re.compile(r"([A-Z_][A-Z0-9_]*)=(.*)", re.DOTALL)
_WITH_A_MODULE = ("--import", "--require", "-r", "--loader", "--experimental-loader")
_MANAGERS = ("npm", "pnpm", "yarn", "run-s", "npm-run-all")
_NEVER_ENDING = re.compile(r"--watch(All)?(=.*)?|--ui")


@dataclass(frozen=True)
class Script:
    framework: str
    variables: dict[str, str] = field(default_factory=dict)
    node_options: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()

    def loaders(self) -> list[str]:
        """The options with which it loads the project's code."""
        words = [*self.node_options, *self.arguments]
        return [
            word
            for before, word in zip(["", *words], words, strict=False)
            if before in _WITH_A_MODULE or word.partition("=")[0] in _WITH_A_MODULE or word.startswith("--experimental")
        ]


def read_script(scripts: Mapping[str, str], framework: str | None = None) -> Script | None:
    """The first command that starts a runner, or that one. The others, such as a build or a linter, are left out."""
    found = filter(None, map(_starting, _commands(scripts, "test", ())))
    return next((script for script in found if framework in (None, script.framework)), None)


def _commands(scripts: Mapping[str, str], name: str, entered: tuple[str, ...]) -> Iterator[list[str]]:
    lexer = shlex.shlex(scripts.get(name, "") if name not in entered else "", posix=True, punctuation_chars="&|;>")
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        return
    for is_joint, group in groupby(words, lambda word: not word.strip("&|;>")):
        command = [] if is_joint else list(group)
        at = next((at for at, word in enumerate(command) if word in _MANAGERS), -1)
        named = [word for word in command[at + 1 :] if word in scripts] if at >= 0 else []
        for other in named:
            more = command[command.index("--") + 1 :] if "--" in command else []
            yield from ([*command[:at], *inner, *more] for inner in _commands(scripts, other, (*entered, name)))
        if not named:
            yield command


def _starting(words: list[str]) -> Script | None:
    node = next((at for at, word in enumerate(words) if word in ("node", "tsx")), None)
    program = next((at for at, word in enumerate(words) if _PROGRAM.fullmatch(word)), None)
    start = program if program is not None else node if "--test" in words else None
    if start is None:
        return None
    variables = {found[1]: found[2] for found in map(_ASSIGNMENT.fullmatch, words[:start]) if found}
    rest = [word for word in words[start + 1 :] if not _NEVER_ENDING.fullmatch(word) and word != "--test"]
    options: tuple[str, ...] = ("--import", "tsx") if node is not None and words[node] == "tsx" else ()
    if program is None:
        return Script(NATIVE, variables, options, tuple(rest))
    framework = _PROGRAM.sub(r"\1", words[program])
    options += tuple(words[node + 1 : program]) if node is not None and node < program else ()
    has_mode = framework == "vitest" and rest[:1] in (["run"], ["watch"], ["dev"])
    return Script(framework, variables, options, tuple(rest[has_mode:]))
