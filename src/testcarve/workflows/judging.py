"""Gathers what the verdicts rest on. Nothing here runs a test."""

from collections.abc import Sequence
from pathlib import Path

from testcarve.impact.links import call_path
from testcarve.project.settings import Settings
from testcarve.protect.completeness import why_incomplete
from testcarve.protect.reach import Reach
from testcarve.protect.verdicts import Judge, Knowledge
from testcarve.store import Store
from testcarve.store.proofs import ProofStore
from testcarve.workflows.selecting import Situation, arguments_digest, runner_for

# They differ between a terminal and an editor that look at the same code, and so make no verdict stale.
_OF_THE_LAUNCH = ("variable:", "variables:", "condition:")


class Inquiry:
    def __init__(self, root: Path, settings: Settings, store: Store, arguments: Sequence[str] = ()) -> None:
        self.runner = runner_for(root, settings, store, arguments)
        self.situation = situation = Situation(root, store, self.runner)
        self.proofs = ProofStore(store)
        situation.differences = [each for each in situation.differences if not each.node.startswith(_OF_THE_LAUNCH)]
        if not situation.baseline.run:
            self.runner.prepare(situation.now.files)
        changed = situation.reached
        has_changed = bool(changed) or (bool(situation.differences) and situation.ripples.may_add_tests)
        self.code = self.runner.code(situation.ripples, situation.now.files, situation.tests)
        is_listed = situation.baseline.arguments == arguments_digest(())
        incomplete = why_incomplete(situation.tests, situation.suite.runs(), self.code, has_changed, is_listed)
        knowledge = Knowledge(
            situation.tests, changed, incomplete, self.proofs.proofs.all(), self.proofs.footings.all()
        )
        self.judge = Judge(knowledge, self.code, Reach(situation.map, situation.tests, self.code, call_path))
