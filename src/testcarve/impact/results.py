"""Brings a run's results into the picture of the whole suite."""

from collections.abc import Collection, Iterator, Mapping

from msgspec.structs import replace

from testcarve.model.impact import Observed
from testcarve.model.suite import FAILING, KnownTest, Reason, Result, count_standings

_MOST_REASONS = 12


def vanished(tests: Mapping[str, KnownTest], observed: Observed, files: Collection[str]) -> set[str]:
    """The known tests that no longer exist. Those in a file that could not be collected may."""
    present = {*observed.found, *observed.left_out, *observed.results}
    read = {id.partition("::")[0] for id in present} if observed.has_collected else set()
    unread = {id for id, result in observed.results.items() if "::" not in id and result.status != "skipped"}

    def is_gone(id: str, path: str) -> bool:
        if id in present or any(path == broken or path.startswith(f"{broken}/") for broken in unread):
            return False
        was_read = path in read and (observed.whole_files or id == path)
        return was_read or (observed.whole_suite and observed.has_collected) or path not in files

    return {id for id, test in tests.items() if is_gone(id, test.result.path)}


def after_run(
    tests: Mapping[str, KnownTest],
    reached: Mapping[str, list[Reason]],
    results: Mapping[str, Result],
    run: int,
    measured: set[str],
) -> Iterator[tuple[str, KnownTest]]:
    """The records that change. A test that a change `reached` starts a new revision, and is due until it has run."""
    for id in {**reached, **results}:
        known, result = tests.get(id), results.get(id)
        if known is not None and id in reached:
            by_path = {reason.path: reason for reason in (*known.due, *reached[id])}
            known = replace(
                known, revision=run, due=tuple(by_path.values())[-_MOST_REASONS:], passes=0, failures=0, measured=()
            )
        if result is not None and (result.status != "cancelled" or known is None or known.result.status not in FAILING):
            known = _with_result(known or KnownTest(result, run, run), result, run, measured)
        if known is not None:
            yield id, known


def never_run(tests: Collection[str], observed: Observed, run: int) -> dict[str, KnownTest]:
    """Records for the tests that were collected and passed over, and are not among the known `tests`."""
    new = (id for id in observed.found if id not in observed.results and id not in tests)
    return {id: KnownTest(observed.found[id], run=0, revision=run) for id in new}


def totals(tests: Collection[KnownTest], run: int) -> dict[str, int]:
    """By standing. A test that has never run is due."""
    counts = count_standings((test for test in tests if test.run), run)
    return counts | {"due": counts["due"] + sum(not test.run for test in tests)}


def _with_result(known: KnownTest, result: Result, run: int, measured: set[str]) -> KnownTest:
    if result.peak_bytes is None:
        result = replace(result, peak_bytes=known.result.peak_bytes)
    if result.status == "cancelled":
        return replace(known, result=replace(result, seconds=known.result.seconds), run=run)
    has_passed, has_failed = result.status == "passed", result.retried or result.status in ("failed", "timed-out")
    passes, failures = known.passes + has_passed, known.failures + has_failed
    is_flaky = (has_passed and failures) or (has_failed and passes)
    flaked_in, by_now = run if is_flaky else known.flaked_in, tuple(sorted(measured.union(known.measured)))
    return KnownTest(result, run, known.revision, (), passes, failures, flaked_in, by_now)
