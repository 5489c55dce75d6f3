"""What recording costs a Node program, beside c8."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from measuring import Job, measure, measure_in_turns
from subjects import HERE, TESTCARVE

COLUMNS = ("Workload", "Bare", "Recorded, cold", "Recorded, warm", "c8", "Trace")
VERSIONS = {"js-yaml": "4.1.0", "semver": "7.7.2", "esprima": "4.0.1"}
_C8 = "10.1.3"
_INSTALLED = HERE.parent / ".cache" / "bench" / "node"
_REPEATS = {3: 5, 30: 1}


def rows(packages: Sequence[str] | None, repeats: int | None) -> Iterator[Sequence[str]]:
    _INSTALLED.mkdir(parents=True, exist_ok=True)
    wanted = [f"{name}@{version}" for name, version in (VERSIONS | {"c8": _C8}).items()]
    subprocess.run(["npm", "install", "--silent", "--no-audit", "--prefix", _INSTALLED, *wanted], check=True)
    for package in (name for name in VERSIONS if not packages or name in packages):
        for seconds, usual in _REPEATS.items():
            with tempfile.TemporaryDirectory() as folder:
                yield _row(package, Path(folder), seconds, repeats or usual)


def _row(package: str, folder: Path, seconds: int, repeats: int) -> Sequence[str]:
    cold, warm = (shutil.copytree(_INSTALLED / "node_modules" / package, folder / name) for name in ("cold", "warm"))

    def bare(rounds: int) -> list[str | Path]:
        return ["node", HERE / "workloads" / "node.cjs", package, str(rounds)]

    rounds = 20
    while (taken := measure(bare(rounds), warm, os.environ).cpu_seconds) < seconds / 2:
        rounds = round(rounds * min(10, seconds / taken))
    measure([TESTCARVE, "record", "--", *bare(1)], warm, os.environ)
    turns = []
    for _ in range(repeats):
        # Each time anew, since the machine's speed drifts and most of the cost is fixed.
        program = bare(rounds := round(rounds * seconds / taken))
        commands = {
            "bare": (program, warm),
            "cold": ([TESTCARVE, "record", "--", *program], cold),
            "warm": ([TESTCARVE, "record", "--", *program], warm),
            "c8": ([_INSTALLED / "node_modules" / ".bin" / "c8", "--reporter=none", *program], warm),
        }
        shutil.rmtree(cold / ".testcarve", ignore_errors=True)
        runs = measure_in_turns([Job(*each, os.environ) for each in commands.values()])
        taken = runs[0].cpu_seconds
        if len({run.output for run in runs}) > 1:
            raise SystemExit(f"the output of {package} differs between runs")
        turns.append([run.cpu_seconds for run in runs])
    trace = sum(file.stat().st_size for file in (cold / ".testcarve" / "traces").rglob("*.jsonl"))
    ratios = (f"{median(turn[at] / turn[0] for turn in turns):.2f}×" for at in range(1, len(commands)))
    return package, f"{median(turn[0] for turn in turns):.1f} s", *ratios, f"{trace / 2**20:.1f} MB"
