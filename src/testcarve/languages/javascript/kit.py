"""What recording Node on another machine needs: the files of the kit, and what may come back."""

import re
from pathlib import Path

from testcarve.languages.javascript import runtime
from testcarve.record.vetting import Rules

RUNNER, SETTINGS, VISITOR = "record.cjs", "node/settings.json", "node/visit.cjs"
_PARTS = ("record.cjs", "visit.cjs", "instrumenter.cjs", "THIRD-PARTY-NOTICES.txt")


def files() -> dict[str, Path]:
    """By their places in the kit."""
    return {f"node/{name}": runtime.ADAPTERS / name for name in _PARTS} | {RUNNER: runtime.ADAPTERS / "kit.cjs"}


RULES = Rules(
    name=re.compile(r".*:.*"),  # any text can be a key, and the renderer quotes those
    dotted=re.compile(r"node:(https?|child_process\.(exec|execFile|spawn)Sync)|(?!node:).*"),
    is_identifier=lambda name: name.replace("$", "_").isidentifier(),
    modules=lambda source: (source["path"],),
    # No test can name what is neither the project's own nor one of these.
    runs_on_import=re.compile(r"(?!globalThis:|library:|node:|[\w$#.-]*$)"),
    runs_things=re.compile(r"node:|globalThis:(eval|Function|process|require)\b"),
    plainest={"foreign": "library:Object", "error": "globalThis:Error"},
    separator=":",
)
