"""Records a command where testcarve is not installed. `testcarve record --export` writes it, as record.py."""

import argparse
import json
import os
import sys
from collections import Counter
from typing import Any

_KIT = os.path.dirname(os.path.realpath(__file__))


def main() -> None:
    parser = argparse.ArgumentParser(description="Run CMD and record its calls, for `testcarve record --import`.")
    parser.add_argument("--out", required=True, metavar="FOLDER", help="where the recording goes")
    parser.add_argument("--root", default=".", metavar="FOLDER", help="the project's folder here; by default this one")
    parser.add_argument("command", nargs="+", metavar="-- CMD")
    options = parser.parse_args()
    root, out = os.path.realpath(options.root), os.path.realpath(options.out)
    settings = kit_settings()
    part, found = part_at(root, settings["files"])
    if not found:
        parser.error(f"none of the project's files is in {root}; run it from the project's folder, or pass --root")
    try:
        write_settings(settings, root, part, out)
    except OSError as error:
        parser.error(f"cannot write to {out} ({error.strerror}); give --out a folder that this user can write to")
    path = [os.path.join(_KIT, "python", "boot"), *filter(None, [os.environ.get("PYTHONPATH")])]
    os.environ["PYTHONPATH"] = os.pathsep.join(path)
    os.environ["TESTCARVE_RECORDING"] = os.path.join(out, "recorder.json")
    os.environ.setdefault("TESTCARVE_RECORDING_SALT", os.urandom(16).hex())
    _become(options.command)


def kit_settings() -> dict[str, Any]:
    with open(os.path.join(_KIT, "settings.json"), encoding="utf-8") as file:
        return dict(json.load(file))


def write_settings(settings: dict[str, Any], root: str, part: str, out: str) -> None:
    settings["files"] = [path.removeprefix(part) for path in settings["files"] if path.startswith(part)]
    settings["targets"] = [["" if f"{p}/" == part else p.removeprefix(part), name] for p, name in settings["targets"]]
    if settings["through"]:
        settings["through"][0] = settings["through"][0].removeprefix(part)
    settings.update(root=os.path.join(root, ""), cache=os.path.join(out, "cache"))
    os.makedirs(settings["cache"], exist_ok=True)
    with open(draft := os.path.join(out, f"recorder.{os.urandom(4).hex()}"), "w", encoding="utf-8") as file:
        json.dump(settings, file)
    os.replace(draft, os.path.join(out, "recorder.json"))  # another process may be reading it


def part_at(root: str, files: list[str]) -> tuple[str, int]:
    """Which folder of the project lies here, as a prefix, and how many of its files. An image often holds only one."""
    found: Counter[str] = Counter()
    for path in files:
        for start in (0, *(at + 1 for at, character in enumerate(path) if character == "/")):
            found[path[:start]] += os.path.isfile(os.path.join(root, path[start:]))
    return max(found.items(), key=lambda each: (each[1], -len(each[0])), default=("", 0))


def _become(command: list[str]) -> None:
    """So that it gets the signals and is the container's first process, as it was without us."""
    import signal

    for name in {"SIGPIPE", "SIGXFSZ"}.intersection(dir(signal)):  # Python has ignored them
        signal.signal(getattr(signal, name), signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
