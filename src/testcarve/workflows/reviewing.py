"""Read the recordings, and list what they hold."""

import dataclasses
from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from testcarve.model.evidence import Evidence
from testcarve.project.settings import load_settings
from testcarve.record.flows import FlowSummary, summarise_flows
from testcarve.record.reading import read_evidence
from testcarve.store import Store


class Flows(Struct, frozen=True):
    flows: list[FlowSummary]
    notices: tuple[str, ...]


def load_evidence(root: Path, store: Store, only: Collection[str] = (), language: str | None = None) -> Evidence:
    """Of all the recordings, or `only` of some; and of one language's processes, or of all."""
    ids = [recording.id for recording in store.recordings() if not only or recording.id in only]
    evidence = read_evidence(root, map(store.trace_folder, ids), language)
    return dataclasses.replace(evidence, notices=(*store.take_notices(), *evidence.notices))


def flows(root: Path) -> Flows:
    load_settings(root)
    with Store.reading(root) as store:
        evidence = load_evidence(root, store)
        statuses = {recording.id: recording.exit_status for recording in store.recordings()}
    return Flows(summarise_flows(evidence, statuses), evidence.notices + changed_code_notice(evidence))


def changed_code_notice(evidence: Evidence) -> tuple[str, ...]:
    if not evidence.changed:
        return ()
    first, more = min(evidence.changed), len(evidence.changed) - 1
    return (
        f"{first}{f' and {more} more' if more else ''} changed after being recorded; record again to test that code",
    )
