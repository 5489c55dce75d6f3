"""What the user's arguments to the runner mean for the stored results."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

# Options that pick tests, and those that only shape the run or its report. Any other may change a result.
_PICKING = frozenset({"-k", "-m", "--deselect", "--ignore", "--ignore-glob", "--tag", "--exclude-tag", "--pattern"})
_PICKING_ALONE = frozenset({"--lf", "--last-failed", "--sw", "--stepwise", "--pyargs", "--co", "--collect-only"})
_SHAPING = frozenset({
    "-n", "--numprocesses", "--dist", "--maxfail", "--tb", "-r", "--color", "--durations", "--junitxml", "--junit-xml",
    "--cov-report", "--cov-config", "--cov-fail-under", "--basetemp", "--verbosity", "--show-capture",
})  # fmt: skip
_SHAPING_ALONE = re.compile(
    r"-[qvxlfb]+$|-[rn]\w+$|--(quiet|verbose|exitfirst|failfast|ff|failed-first|nf|no-header|no-summary|showlocals"
    r"|disable-warnings|no-cov|cov|cov-branch|cov-append|keepdb|noinput|parallel)$"
)


class Arguments(NamedTuple):
    words: list[str]  # as the runner gets them, in the project's root
    settings: list[str]  # those that may change a result
    narrows: bool  # some tests may not be collected


def read_arguments(given: Sequence[str], root: Path) -> Arguments:
    """Paths are given from the working directory."""
    words, settings, narrows = [], [], False
    before = ""
    for word in given:
        path, colons, rest = word.partition("::")
        option, _, value = word.partition("=")
        is_value = before in _PICKING or before in _SHAPING
        is_path = not word.startswith("-") and os.path.exists(path) and before not in ("-k", "-m")
        words.append(os.path.relpath(path, root) + colons + rest if is_path else word)
        if is_value or (before in ("--cov", "--parallel", "-v") and not word.startswith("-") and not is_path):
            pass
        elif option in _PICKING or option in _PICKING_ALONE or re.match(r"-[km]\w", word):
            narrows = True
        elif not word.startswith("-") and (is_path or not before.startswith("-") or _SHAPING_ALONE.match(before)):
            narrows = narrows or before != "--cov"
        elif not (option in _SHAPING or _SHAPING_ALONE.match(option)):
            settings.append(word)
        before = "" if value else word
    return Arguments(words, settings, narrows)
