"""The secrets that a project's files spell out, for a redactor that cannot look into the running program."""

import os
import re
from contextlib import suppress
from pathlib import Path

from testcarve.languages.python.borrowing import Redactor
from testcarve.project.files import is_foreign_folder

_ASSIGNED = re.compile(
    r"""^[ \t]*(\w+)[ \t]*(?::[^=\n]+)?=[ \t]*(?:\(\s*)?[rbu]?(["'])\2{0,2}((?:(?!\2)[^\n\\]){6,})\2""", re.MULTILINE
)
_VARIABLES = re.compile(r"^\.env|\.env$")
_LARGEST = 2**20


def learn_from_files(redactor: Redactor, root: Path) -> None:
    """Of modules and .env files, also those that git ignores, as those are the likeliest to hold one."""
    for parent, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not is_foreign_folder(Path(parent, name))]
        for file in (Path(parent, name) for name in names if name.endswith(".py") or _VARIABLES.search(name)):
            with suppress(OSError):
                text = (
                    file.read_text("utf-8-sig", "replace") if file.is_file() and file.stat().st_size < _LARGEST else ""
                )
                if file.suffix != ".py":
                    redactor.text(text)
                for name, _, value in _ASSIGNED.findall(text):
                    if value.lower() not in name.lower():  # a label, as in FIELD_PASSWORD = "password"
                        redactor.text(value, name)
