"""Run the affected tests, and again whenever a file is saved."""

from collections.abc import Iterator
from pathlib import Path

import watchfiles

from testcarve.model.errors import TestcarveError
from testcarve.project.files import is_foreign_folder
from testcarve.workflows.testing import Request, Tested, is_up_to_date, test

_QUIET_MILLISECONDS = 100


def watch_and_test(root: Path, request: Request) -> Iterator[Tested | TestcarveError]:
    """It goes on until a run is cancelled. An error does not end it, as the next save may mend that."""

    def is_own(_: object, path: str) -> bool:
        return not any(is_foreign_folder(each) for each in Path(path).parents if root in each.parents)

    # It yields when nothing happens too, which shows that it has started and so will miss no save.
    saves = watchfiles.watch(
        root,
        watch_filter=is_own,
        step=_QUIET_MILLISECONDS,
        rust_timeout=_QUIET_MILLISECONDS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    for number, saved in enumerate(saves):
        try:
            if number and (not saved or is_up_to_date(root, request)):  # what a run writes is no save
                continue
            tested = test(root, request)
        except TestcarveError as error:
            yield error
            continue
        yield tested
        if tested.run.ending == "cancelled":
            return
