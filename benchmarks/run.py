"""Measures what recording, generating and running a suite cost, and prints the tables of docs/performance.md."""

import argparse
import json
import os
import platform
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import big_code
import editing
import growing
import on_jvm
import on_node
import serving
import suites
from measuring import Job, Measure, measure, measure_in_turns
from subjects import HERE, TESTCARVE, Subject, environment, subject

WORKLOADS = {"sqlparse": "format_sql.py", "markdown": "render_markdown.py", "flask": "serve_requests.py"}
DRIVERS = ("sqlparse", "tabulate", "semver", "tinydb", "schedule")
RUNS = {"short": 3, "long": 30}  # seconds
REPEATS: dict[float, int] = {3: 5, 30: 3}
PARTS = (*RUNS, "generate", "suite", "service", "editor", "node", "jvm", "size", "big")

RECORDING_COLUMNS = ("Workload", "Bare", "Recorded, cold", "Recorded, warm", "coverage.py", "Extra memory", "Trace")
GENERATING_COLUMNS = ("Package", "Calls", "Functions", "Tests", "Time", "With nothing new")


def rounds_for(seconds: float, project: Subject, workload: Path) -> int:
    def timed(rounds: int) -> float:
        command = [project.python, workload, str(rounds)]
        return median(measure(command, project.root, project.variables).cpu_seconds for _ in range(3))

    start_up, rounds = timed(1), 50
    while (work := timed(rounds) - start_up) < 1:
        rounds *= 3
    return round(rounds * (seconds - start_up) / work)


def one_repeat(project: Subject, fresh: Subject, package: str, program: list[str], elapsed: bool) -> dict[str, Measure]:
    """`project` has been recorded before, and `fresh` is a copy that has not."""
    fresh.forget_recordings()
    bare, recorded = [project.python, *program], [TESTCARVE, "record", "--", project.python, *program]
    covered = [project.python, "-m", "coverage", "run", "--branch", f"--source={package}", *program]
    jobs = {
        "bare": Job(bare, project.root, project.variables),
        "cold": Job(recorded, fresh.root, fresh.variables),
        "warm": Job(recorded, project.root, project.variables),
        "bare beside coverage": Job(bare, project.root, project.variables),
        "coverage": Job(covered, project.root, project.variables),
    }
    if elapsed:
        runs = {way: measure(*job) for way, job in jobs.items()}
    else:
        cores, listed = sorted(os.sched_getaffinity(0)), list(jobs.values())
        with ThreadPoolExecutor(min(2, len(cores))) as threads:
            ours, theirs = threads.map(measure_in_turns, (listed[:3], listed[3:]), (cores[0], cores[-1]))
        runs = dict(zip(jobs, ours + theirs, strict=True))
    if len({run.output for run in runs.values()}) > 1:
        raise SystemExit(f"the output of {package} differs between runs")
    return runs


def recording_row(
    project: Subject, fresh: Subject, package: str, seconds: float, options: argparse.Namespace
) -> Sequence[str]:
    workload, clock = HERE / "workloads" / WORKLOADS[package], "seconds" if options.elapsed else "cpu_seconds"
    rounds = rounds_for(seconds, project, workload)
    measure([fresh.python, workload, "1"], fresh.root, fresh.variables)  # writes the bytecode
    measure([TESTCARVE, "record", "--", project.python, workload, str(rounds)], project.root, project.variables)
    repeats = []
    for _ in range(options.repeats or REPEATS[seconds]):
        repeats.append(one_repeat(project, fresh, package, [str(workload), str(rounds)], options.elapsed))
        rounds = round(rounds * seconds / getattr(repeats[-1]["bare"], clock))

    def slowdown(way: str, bare: str = "bare") -> str:
        return f"{median(getattr(runs[way], clock) / getattr(runs[bare], clock) for runs in repeats):.2f}×"

    memory = {way: median(runs[way].megabytes for runs in repeats) for way in repeats[0]}
    last = max((project.root / ".testcarve" / "traces").iterdir())
    return (
        package,
        f"{median(getattr(runs['bare'], clock) for runs in repeats):.1f} s",
        slowdown("cold"),
        slowdown("warm"),
        slowdown("coverage", "bare beside coverage"),
        f"{max(memory['cold'], memory['warm']) - memory['bare']:.0f} MB",
        f"{sum(file.stat().st_size for file in last.iterdir()) / 2**20:.1f} MB",
    )


def generating_row(project: Subject, package: str) -> Sequence[str]:
    command = [TESTCARVE, "record", "--json", "--", project.python, HERE / "drivers" / f"use_{package}.py"]
    recorded = json.loads(measure(command, project.root, project.variables).output)
    run = measure([TESTCARVE, "generate", "--json", "--apply"], project.root, project.variables)
    tests = json.loads(run.output)["tests"]
    again = measure([TESTCARVE, "generate", "--json", "--apply"], project.root, project.variables)
    return (
        package,
        f"{recorded['calls']:,}",
        str(recorded["functions"]),
        str(len(tests)),
        f"{run.seconds:.1f} s",
        f"{again.seconds:.1f} s",
    )


def rows(part: str, python: Path, options: argparse.Namespace) -> Iterator[Sequence[str]]:
    for package in DRIVERS if part == "generate" else WORKLOADS:
        if options.package and package not in options.package:
            continue
        with tempfile.TemporaryDirectory() as folder:
            project = subject(python, package, Path(folder))
            if part == "generate":
                yield generating_row(project, package)
            else:
                yield recording_row(
                    project, subject(python, package, Path(folder, "fresh")), package, RUNS[part], options
                )


def machine() -> str:
    facts = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", facts.read_text()) if facts.exists() else None
    return f"{platform.system()}, {os.cpu_count()} cores of {named[1] if named else platform.machine()}"


def print_table(title: str, columns: Sequence[str], found: Iterator[Sequence[str]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}", flush=True)
    for row in found:
        print(f"| {' | '.join(row)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="the interpreter of the measured programs")
    parser.add_argument("--part", action="append", choices=PARTS, help="run only this part; may be repeated")
    parser.add_argument(
        "--package",
        action="append",
        choices=sorted({*WORKLOADS, *DRIVERS, *suites.VERSIONS, *serving.SERVERS, *on_node.VERSIONS, *big_code.SUITES}),
        help="likewise",
    )
    parser.add_argument("--repeats", type=int, help="runs of each command (default: 5 short, 3 long, 5 suite)")
    parser.add_argument("--elapsed", action="store_true", help="run one command at a time, and use elapsed time")
    options = parser.parse_args()
    parts = options.part or PARTS
    python, version = environment(options.python, *(parts[:1] if set(parts) <= {"suite", "service"} else []))
    print(f"CPython {version} on {machine()}; recording in {'elapsed' if options.elapsed else 'CPU'} time.")
    for part in parts:
        if part == "suite":
            found = suites.rows(options.python, options.package, options.repeats)
            print_table("Running a suite", suites.COLUMNS, found)
        elif part == "service":
            print_table("Recording a service", serving.COLUMNS, serving.rows(options.python, options.package))
        elif part == "editor":
            print_table("Serving an editor", editing.COLUMNS, editing.rows())
        elif part == "node":
            print_table("Recording Node", on_node.COLUMNS, on_node.rows(options.package, options.repeats))
        elif part == "jvm":
            print_table("Recording Spring Boot", on_jvm.COLUMNS, on_jvm.rows())
        elif part == "big":
            print_table("Large projects", big_code.COLUMNS, big_code.rows(options.python, options.package))
        elif part == "size":
            print_table("Ten times the size", growing.COLUMNS, growing.rows(python))
        elif part == "generate":
            print_table("Generating", GENERATING_COLUMNS, rows(part, python, options))
        else:
            print_table(f"Recording a run of {RUNS[part]} s", RECORDING_COLUMNS, rows(part, python, options))


if __name__ == "__main__":
    main()
