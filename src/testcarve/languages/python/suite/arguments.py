"""What the user's arguments to the runner mean for the stored results."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple


class Arguments(NamedTuple):
    words: list[str]  # as the runner gets them, in the folder where it runs
    settings: list[str]  # those that may change a result
    narrows: bool  # some tests may not be collected


class _Dialect(NamedTuple):
    """Options that pick tests, and those that only shape the run or its report. Any other may change a result."""

    picking: str
    shaping: str
    with_value: str  # of all three kinds
    alone: str = ""  # those that may change a result, and take no value
    takes_ids: bool = False


_DIALECTS = {
    "pytest": _Dialect(
        picking="-k -m --deselect --ignore --ignore-glob --lf --last-failed --sw --stepwise --pyargs --co "
        "--collect-only",
        shaping="-n --numprocesses --dist --maxfail --tb -r --color --durations --junitxml --junit-xml --cov-report "
        "--cov-config --cov-fail-under --basetemp --verbosity --show-capture -q -v -x -l -f --quiet --verbose "
        "--exitfirst --ff --failed-first --nf --no-header --no-summary --showlocals --disable-warnings --no-cov --cov "
        "--cov-branch --cov-append",
        with_value="-k -m --deselect --ignore --ignore-glob -n --numprocesses --dist --maxfail --tb -r --color "
        "--durations --junitxml --junit-xml --cov-report --cov-config --cov-fail-under --basetemp --verbosity "
        "--show-capture --cov -p -c -o -W --rootdir --confcutdir",
        alone="-s",
        takes_ids=True,
    ),
    "unittest": _Dialect(
        picking="-k -s --start-directory -p --pattern",
        shaping="discover -v --verbose -q --quiet --locals -f --failfast -c --catch -b --buffer --durations",
        with_value="-k -s --start-directory -p --pattern -t --top-level-directory --durations",
    ),
    # --keepdb may change a result: a migration that has been edited is not applied again.
    "django": _Dialect(
        picking="-k -p --pattern --tag --exclude-tag",
        shaping="-q -v --verbosity --failfast --noinput --no-input --parallel -b --buffer -d --debug-sql --pdb "
        "--timing --durations --no-faulthandler --no-color --force-color --traceback",
        with_value="-k -p --pattern --tag --exclude-tag -v --verbosity --parallel --durations -t --top-level-directory "
        "--settings --pythonpath --testrunner --shuffle",
        alone="--keepdb -r --reverse --debug-mode",
    ),
}
_NEVER_PATHS = frozenset({"-k", "-m", "-p", "--pattern", "--tag", "--exclude-tag", "--settings", "--testrunner"})
_WITH_PATHS = ("--ignore=", "--start-directory=", "--top-level-directory=", "--pythonpath=")


def read_arguments(given: Sequence[str], folder: Path, runner: str) -> Arguments:
    """Paths are given from the working directory, and `folder` is the runner's."""
    dialect = _DIALECTS[runner]
    picking, shaping, with_value = (set(names.split()) for names in dialect[:3])
    words, settings, narrows, labels = [], [], False, 0
    for options, group in _groups(given, dialect):
        has_paths, keeps_paths = _NEVER_PATHS.isdisjoint(options), bool(options) or dialect.takes_ids
        passed = [_from(folder, word, keeps_paths) if has_paths else word for word in group]
        words += passed
        labels += not options
        is_top_level = not options and labels == 3 and given[0] == "discover"  # START PATTERN TOP
        may_be_label = len(group) > 1 and options[-1] not in with_value
        is_path = may_be_label and os.path.exists(group[1].partition("::")[0])
        narrows |= not options or not picking.isdisjoint(options) or is_path or (may_be_label and not dialect.takes_ids)
        if is_top_level or not (picking | shaping).issuperset(options):
            settings += passed[:1] if is_path and dialect.takes_ids and _is_of_tests(group[1]) else passed
    return Arguments(words, settings, narrows)


def settings_among(given: Sequence[str], root: Path, runner: Callable[[], str]) -> list[str]:
    """It takes time to find the `runner`, so that is asked for only where it matters."""
    readings = {name: read_arguments(given, root, name).settings for name in _DIALECTS}
    return readings[runner() if len(set(map(tuple, readings.values()))) > 1 else "pytest"]


def _groups(given: Sequence[str], dialect: _Dialect) -> Iterator[tuple[list[str], list[str]]]:
    """Each option with its value, and each label with no option. What follows an unknown option may be either."""
    with_value = dialect.with_value.split()
    alone = set(f"{dialect.picking} {dialect.shaping} {dialect.alone}".split()).difference(with_value)
    waiting = list(given)
    while waiting:
        word = waiting.pop(0)
        options, has_value = _options_in(word, with_value) if word.startswith("-") or word in alone else ([], True)
        takes_next = not has_value and options[-1] not in alone and waiting and not waiting[0].startswith("-")
        yield options, [word, waiting.pop(0)] if takes_next else [word]


def _options_in(word: str, with_value: list[str]) -> tuple[list[str], bool]:
    """And whether the word holds a value too. `-vkcart` is `-v -k cart`."""
    if not re.match(r"-\w", word):
        return [word.partition("=")[0]], "=" in word
    options = [f"-{letter}" for letter in word[1:]]
    count = next((n for n, option in enumerate(options, 1) if option in with_value), len(options))
    return options[:count], count < len(options)


def _is_of_tests(path: str) -> bool:
    return os.path.isdir(path) or path.partition("::")[0].endswith(".py")


def _from(folder: Path, word: str, keeps_path: bool) -> str:
    """Without `keeps_path`, a file or a test's id becomes a dotted label."""
    option, equals, value = word.partition("=") if word.startswith(_WITH_PATHS) else ("", "", word)
    path, *names = value.split("::")
    if value.startswith("-") or not os.path.exists(path):
        return word
    path = os.path.relpath(path, folder)
    if keeps_path or not path.endswith(".py"):
        return option + equals + "::".join([path, *names])
    return ".".join([*path.removesuffix(".py").split(os.sep), *names])
