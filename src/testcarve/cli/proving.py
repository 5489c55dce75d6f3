"""Runs `prove`, at a terminal."""

import gc
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from testcarve.cli import output


def prove_and_exit(
    root: Path, targets: Sequence[str], again: bool, arguments: list[str], as_json: bool, cluster: str | None = None
) -> NoReturn:
    gc.set_threshold(500_000)  # it makes many records and few cycles
    from testcarve.cli import protection_reports
    from testcarve.workflows import proving

    request = proving.Request(targets, again, arguments, cluster)
    tested = proving.bring_up_to_date(root, request)
    with output.progress_bar() as progress:
        proved = proving.prove(root, request, tested, progress)
    output.tell_notices(proved.notices)
    output.print_json(proved) if as_json else protection_reports.show_proved(proved)
    gc.freeze()  # or all would be collected on the way out
    sys.exit(int(bool(proved.failing)))
