"""Runs verified tests as their compiled text, also after the sandbox in which they were made has gone."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, replace

from testcarve.languages.jvm.lab import Compiled, Lab
from testcarve.languages.jvm.layout import Placer
from testcarve.languages.jvm.markers import code_of, marked_tests
from testcarve.languages.jvm.outlines import outline_of
from testcarve.languages.jvm.project import JvmProject
from testcarve.languages.outlined import unit_mark
from testcarve.languages.rewriting import failure_of
from testcarve.model.digests import content_digest
from testcarve.model.outcomes import Fault, Layout, Verified
from testcarve.model.protection import Proof, Proofs, Witness
from testcarve.verify.sandbox import Sandbox


@dataclass(frozen=True)
class JvmRehearsal:
    """It can be pickled."""

    project: JvmProject
    placer: Placer

    def run(self, layout: Layout, thoroughly: bool = False) -> dict[str, str | None]:
        """Why each test fails, if it does, on the project as it is now."""
        project = replace(self.project)  # which lists its files and builds anew
        with (
            Sandbox(project.root, project.files, project.settings.generate.sandbox) as sandbox,
            closing(Lab(project, sandbox)) as lab,
        ):
            compiled = lab.compile(layout.files)
            failures = failures_in(lab, layout, compiled, thoroughly)
        return {
            id: failures.get(id, "its file does not compile" if compiled.errors else None)
            for id in layout.tests.values()
        }

    def code_of(self, path: str, content: bytes, key: str) -> str:
        return code_of(path, content, key)

    def proofs_of(
        self, catchers: Iterable[tuple[str, Verified, Iterable[Fault]]], read: Callable[[str], bytes | None]
    ) -> Proofs:
        """Each catcher is a test's file, the test, and the faults it catches. `read` gives a file as it will be."""
        proofs: dict[str, Proof] = {}
        footings: dict[str, list[str]] = {}
        for path, test, faults in catchers:
            own = next(each.unit for each in marked_tests(path, read(path) or b"") if each.key == test.key)
            ran = {spot.rpartition("@")[0].partition(".<")[0] for spot in test.replay.reached}
            files = {symbol.partition("::")[0] for symbol in ran}
            units = {
                f"{file}::{unit.name}": unit for file in files for unit in outline_of(file, read(file) or b"").units
            }
            footing = (
                unit_mark(symbol.partition("::")[0], unit)
                for symbol, unit in units.items()
                if symbol in ran or unit.kind == "module"
            )
            marks = sorted({unit_mark(path, own), *footing})
            footings[name := content_digest("".join(marks).encode())] = marks
            witness = Witness(f"{path}::{own.name}", footing=name)
            for fault, symbol in ((fault, fault.symbol.partition(".<")[0]) for fault in faults):
                if symbol in units and units[symbol].runs:
                    reason = f"{witness.test} fails with a fault in it ({fault.description})"
                    known = proofs.get(symbol) or Proof(units[symbol].digest, "caught", reason)
                    proofs[symbol] = Proof(
                        known.digest, "caught", known.reason, tuple(dict.fromkeys((*known.witnesses, witness)))
                    )
        return Proofs(proofs, footings)


def failures_in(lab: Lab, layout: Layout, compiled: Compiled, thoroughly: bool) -> dict[str, str]:
    """Of the tests that do not compile, or else of those that fail: forwards, or backwards under another clock."""
    ids, failures = list(layout.tests.values()), dict[str, str]()
    for path, line, error in compiled.errors:
        around = (
            unit for unit in outline_of(path, layout.files.get(path, b"")).functions if unit.first <= line <= unit.last
        )
        failures |= {id: f"it does not compile: {error}" for unit in around if (id := f"{path}::{unit.name}") in ids}
    lineup = [(id, lab.project.settings.generate.timeout) for id in ids]
    for is_elsewhere in (False, True)[: 0 if compiled.errors else 1 + thoroughly]:
        endings = lab.run(
            lineup[:: -1 if is_elsewhere else 1], None, compiled, is_elsewhere, are_generated=True
        ).endings
        failures |= {each.test: failure_of(each).partition("\n")[0] for each in endings if each.status != "passed"}
    return failures
