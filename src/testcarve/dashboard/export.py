"""A report in each of its formats, and the file that it goes to."""

from pathlib import Path

import msgspec

from testcarve.dashboard.page import standalone_page
from testcarve.health.history import Period
from testcarve.health.markdown import markdown
from testcarve.health.overview import Overview
from testcarve.health.protection import Protection
from testcarve.model import SCHEMA
from testcarve.model.errors import UsageError
from testcarve.workflows import reporting


def export(root: Path, format: str, top: int, period: Period) -> tuple[bytes, tuple[str, ...]]:
    """The report, and the notices to go with it."""
    if format == "lcov":
        tracefile = reporting.tracefile(root)
        return tracefile.text.encode(), tracefile.notices
    overview = reporting.overview(root, top, period)
    render = {"json": _json, "markdown": markdown, "html": standalone_page}[format]
    return render(overview, reporting.protection(root)).encode(), overview.notices


def write(file: Path, content: bytes) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    except OSError as error:
        raise UsageError(f"cannot write {file} ({error}); name a file that you may write") from error


def _json(overview: Overview, protection: Protection) -> str:
    fields = {"schema": SCHEMA, **msgspec.structs.asdict(overview), "protection": protection}
    return msgspec.json.format(msgspec.json.encode(fields)).decode() + "\n"
