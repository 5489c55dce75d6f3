"""Measures what recording and generating cost, and prints the tables of docs/performance.md."""

import argparse
import json
import os
import platform
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from measuring import Measure, measure
from subjects import HERE, TESTCARVE, Subject, environment, subject

WORKLOADS = {"sqlparse": "format_sql.py", "markdown": "render_markdown.py", "flask": "serve_requests.py"}
DRIVERS = ("sqlparse", "tabulate", "semver", "tinydb", "schedule")
RUNS = {"short": (3, 5), "long": (30, 3)}  # seconds, and repeats
PARTS = (*RUNS, "generate")

RECORDING_COLUMNS = ("Workload", "Bare", "Recorded, cold", "Recorded, warm", "coverage.py", "Extra memory", "Trace")
GENERATING_COLUMNS = ("Package", "Calls", "Functions", "Tests", "Time")


def rounds_for(seconds: float, project: Subject, workload: Path, clock: str) -> int:
    def timed(rounds: int) -> float:
        return float(getattr(measure([project.python, workload, str(rounds)], project.root, project.variables), clock))

    timed(1)  # writes the bytecode
    start_up, rounds = timed(1), 50
    while (work := timed(rounds) - start_up) < 0.7:
        rounds *= 3
    return round(rounds * (seconds - start_up) / work)


def recording_row(project: Subject, package: str, seconds: float, repeats: int, clock: str) -> Sequence[str]:
    workload = HERE / "workloads" / WORKLOADS[package]
    program = [str(workload), str(rounds_for(seconds, project, workload, clock))]
    recorded = [TESTCARVE, "record", "--", project.python, *program]
    commands = {
        "bare": [project.python, *program],
        "cold": recorded,
        "warm": recorded,
        "coverage": [project.python, "-m", "coverage", "run", "--branch", f"--source={package}", *program],
    }
    runs: dict[str, list[Measure]] = {way: [] for way in commands}
    for _ in range(repeats):
        project.forget_recordings()
        for way, command in commands.items():
            runs[way].append(measure(command, project.root, project.variables))
    if len({run.output for way in runs.values() for run in way}) > 1:
        raise SystemExit(f"the output of {workload.name} differs between runs")

    def slowdown(way: str) -> str:
        pairs = zip(runs[way], runs["bare"], strict=True)
        return f"{median(getattr(run, clock) / getattr(bare, clock) for run, bare in pairs):.2f}×"

    memory = {way: median(run.megabytes for run in runs[way]) for way in runs}
    last = max((project.root / ".testcarve" / "traces").iterdir())
    return (
        package,
        f"{median(getattr(run, clock) for run in runs['bare']):.1f} s",
        *map(slowdown, ("cold", "warm", "coverage")),
        f"{max(memory['cold'], memory['warm']) - memory['bare']:.0f} MB" if memory["bare"] else "unknown",
        f"{sum(file.stat().st_size for file in last.iterdir()) / 2**20:.1f} MB",
    )


def generating_row(project: Subject, package: str, clock: str) -> Sequence[str]:
    command = [TESTCARVE, "record", "--json", "--", project.python, HERE / "drivers" / f"use_{package}.py"]
    recorded = json.loads(measure(command, project.root, project.variables).output)
    run = measure([TESTCARVE, "generate", "--json", "--apply"], project.root, project.variables)
    tests = json.loads(run.output)["tests"]
    return (
        package,
        f"{recorded['calls']:,}",
        str(recorded["functions"]),
        str(len(tests)),
        f"{getattr(run, clock):.1f} s",
    )


def rows(part: str, python: Path, options: argparse.Namespace) -> Iterator[Sequence[str]]:
    for package in DRIVERS if part == "generate" else WORKLOADS:
        if options.package and package not in options.package:
            continue
        with tempfile.TemporaryDirectory() as folder:
            project = subject(python, package, Path(folder))
            if part == "generate":
                yield generating_row(project, package, options.clock)
            else:
                seconds, repeats = RUNS[part]
                yield recording_row(project, package, seconds, options.repeats or repeats, options.clock)


def machine() -> str:
    facts = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", facts.read_text()) if facts.exists() else None
    return f"{platform.system()}, {os.cpu_count()} cores of {named[1] if named else platform.machine()}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="the interpreter of the measured programs")
    parser.add_argument("--part", action="append", choices=PARTS, help="run only this part; may be repeated")
    parser.add_argument("--package", action="append", choices=sorted({*WORKLOADS, *DRIVERS}), help="likewise")
    parser.add_argument("--repeats", type=int, help="runs of each command (default: 5 short, 3 long)")
    parser.add_argument(
        "--cpu", dest="clock", action="store_const", const="cpu_seconds", default="seconds", help="use CPU time"
    )
    options = parser.parse_args()
    python, version = environment(options.python)
    print(f"CPython {version} on {machine()}; {'elapsed' if options.clock == 'seconds' else 'CPU'} time.")
    for part in options.part or PARTS:
        columns = GENERATING_COLUMNS if part == "generate" else RECORDING_COLUMNS
        print("\n### Generating" if part == "generate" else f"\n### Recording a run of {RUNS[part][0]} s")
        print(f"\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")
        for row in rows(part, python, options):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
