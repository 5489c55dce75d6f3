"""Selects files by the user's globs. Import it only where there are some: pathspec is slow to load."""

import re
from collections.abc import Iterable, Set

from pathspec import GitIgnoreSpec

from testcarve.model.errors import UsageError


def select_files(
    paths: Iterable[str], include: Iterable[str], exclude: Iterable[str], excluded: Set[str] = frozenset()
) -> list[str]:
    """The paths that match `include` (all, if it is empty) and not `exclude`. Globs are as in .gitignore.

    Those that are `excluded` already stay out, unless a glob that starts with `!` brings them back.
    """
    wanted, unwanted = compile_globs(tuple(include) or ("*",)), compile_globs(exclude)

    def is_excluded(path: str) -> bool:
        verdict = unwanted.check_file(path).include
        return path in excluded if verdict is None else verdict

    return [path for path in paths if wanted.match_file(path) and not is_excluded(path)]


def compile_globs(globs: Iterable[str]) -> GitIgnoreSpec:
    try:
        # To git, "./src" matches nothing. To a person it means "/src".
        return GitIgnoreSpec.from_lines([re.sub(r"^(!?)\./", r"\1/", glob) for glob in globs])
    except (ValueError, re.error) as error:
        raise UsageError(f"a glob is not valid ({error}); write it as in .gitignore") from error
