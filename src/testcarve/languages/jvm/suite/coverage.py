"""Has JaCoCo turn the probes that the tests have hit into lines and branches."""

import subprocess
from collections import defaultdict
from collections.abc import Mapping

import msgspec

from testcarve.languages.jvm import runtime
from testcarve.languages.jvm.project import JvmProject
from testcarve.languages.jvm.sources import source_index
from testcarve.model.coverage import FileArcs, FileCoverage
from testcarve.model.errors import TestcarveError
from testcarve.project.temporary import temporary_folder


def reported(project: JvmProject, files: Mapping[str, FileArcs]) -> list[FileCoverage]:
    """JaCoCo only counts a line's branches, so the n-th is `(line, -n)` and the covered ones come first."""
    if not files:
        return []
    request = {
        "classes": project.build.folders,
        "sources": source_index(project.root, files)[0],
        "arcs": {path: file.arcs for path, file in files.items()},
    }
    with temporary_folder() as temp:
        (file := temp / "request.json").write_bytes(msgspec.json.encode(request))
        java = project.build.java_home / "bin" / "java"
        command = [str(java), "-cp", str(runtime.AGENT), "testcarve.suite.Covering", str(file)]
        done = subprocess.run(command, capture_output=True)
    if done.returncode:
        raise TestcarveError(f"JaCoCo gave no coverage: {done.stderr.decode(errors='replace').strip()[:300]}")
    found = msgspec.json.decode(done.stdout, type=dict[str, list[tuple[int, int, int, int]]])
    return [_of_file(path, files[path].digest, lines) for path, lines in found.items() if lines]


def _of_file(path: str, digest: str, rows: list[tuple[int, int, int, int]]) -> FileCoverage:
    """Several classes may have code on one line."""
    lines: dict[int, list[int]] = defaultdict(lambda: [0, 0, 0])
    for line, *counts in sorted(rows):
        lines[line] = [one + other for one, other in zip(lines[line], counts, strict=True)]
    return FileCoverage(
        path,
        digest,
        tuple(lines),
        tuple(line for line, (instructions, _, _) in lines.items() if not instructions),
        tuple((line, -n - 1) for line, (_, covered, missed) in lines.items() for n in range(covered + missed)),
        tuple((line, -n - 1) for line, (_, covered, missed) in lines.items() for n in range(covered, covered + missed)),
    )
