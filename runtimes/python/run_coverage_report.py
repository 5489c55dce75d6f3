"""Entry point: `run_coverage_report.py SPARE REPORT` reads the arcs of each file, and writes coverage.py's JSON report.

It runs in the project's root, so the project's own exclusions hold.
"""

import json
import os
import sys
from contextlib import suppress

from testcarve_runtime.suite.borrowing import import_coverage

if __name__ == "__main__":
    coverage = import_coverage(sys.argv[1])
    arcs = {os.path.realpath(path): list(map(tuple, found)) for path, found in json.load(sys.stdin).items()}
    reporter = coverage.Coverage(data_file=None, branch=True, config_file=False)
    with suppress(coverage.CoverageException):
        theirs = coverage.Coverage(data_file=None)
        for option in ("exclude_lines", "partial_branches", "include"):
            reporter.set_option(f"report:{option}", theirs.get_option(f"report:{option}"))
        reporter.set_option("report:omit", theirs.get_option("report:omit") or theirs.get_option("run:omit"))
    reporter.get_data().add_arcs({file: found or [(0, 0)] for file, found in arcs.items()})
    with suppress(coverage.exceptions.NoDataError):
        reporter.json_report(outfile=sys.argv[2], ignore_errors=True)
