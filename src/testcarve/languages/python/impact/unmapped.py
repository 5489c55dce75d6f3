"""Selects files of tests before any run has learnt a map."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from testcarve.impact.inputs import what_happened
from testcarve.languages.python.impact.editing import doc_edits, edits, reordered_imports
from testcarve.languages.python.impact.importing import ImportGraph
from testcarve.languages.python.impact.outlining import Outlines
from testcarve.languages.python.impact.units import Outline
from testcarve.languages.python.project import PythonProject
from testcarve.model.impact import Difference, Stamp
from testcarve.model.suite import Reason


def test_files_reached(
    project: PythonProject, outlines: Outlines, files: Mapping[str, Stamp], differences: Sequence[Difference]
) -> dict[str, list[Reason]]:
    """Without a map it is not known who reads a docstring or a data file, so those select too."""

    @cache
    def is_installed(top: str) -> bool:
        folders = (folder for folder in project.interpreter.sys_path if top and folder.is_dir())
        return any((folder / top).exists() or any(folder.glob(f"{top}.*")) for folder in folders)

    changed = {difference.node.removeprefix("file:"): difference for difference in differences}
    present = outlines.of_files(files)
    graph = ImportGraph({path: Outline() for path in changed if path.endswith(".py")} | present, is_installed)
    is_django = any(path.endswith("manage.py") for path in present)
    tests = [p for p in present if project.stack.discovery.collects_file(p) or p.rpartition("/")[2] == "tests.py"]
    reasons: dict[str, list[Reason]] = defaultdict(list)
    for path, difference in changed.items():
        happened = f"{path} {what_happened(difference)}"
        ways: Mapping[str, tuple[str, ...]] = dict.fromkeys(tests, ("it is not known yet which tests read it",))
        if path.endswith(".py"):
            before, after = (outlines.of_digest(each) if each else Outline() for each in difference[1:])
            if not (
                None in difference
                or before.error
                or after.error
                or any(edits(before, after))
                or any(reordered_imports(before, after))
            ):
                ways = graph.reached(path, tests) if _may_be_read(before, after, present) else {}
            elif is_django and path not in tests:
                ways = dict.fromkeys(tests, ("Django loads modules by their names",)) | graph.reached(path, tests)
            else:
                ways = graph.reached(path, tests)
        for test, steps in ways.items():
            reasons[test].append(Reason((happened, *steps), path))
    return dict(sorted(reasons.items()))


def _may_be_read(before: Outline, after: Outline, outlines: Mapping[str, Outline]) -> bool:
    docs = [new for _, new in doc_edits(before, after)]
    names = (
        name for outline in outlines.values() for unit in outline.units for name in (*unit.attributes, *unit.reads)
    )
    return bool(docs) and (any(doc.has_examples for doc in docs) or not {"__doc__", "getdoc"}.isdisjoint(names))
