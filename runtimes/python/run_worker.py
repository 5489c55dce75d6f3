"""Entry point in the sandbox: `run_worker.py serve|suite|prove SETTINGS [--once]`."""

import importlib
import json
import sys

_JOBS = {"serve": "worker.serve", "suite": "worker.suite", "prove": "proving.serve"}

if __name__ == "__main__":
    with open(sys.argv[2], encoding="utf-8") as file:
        settings = json.load(file)
    settings |= {"command": [sys.executable, *sys.argv[:3]], "once": sys.argv[3:] == ["--once"]}
    if sys.argv[1] != "prove":  # the project's own tests list folders as they do at home
        from testcarve_runtime.worker import listing

        listing.backwards = settings["shift"] > 0
    entry = importlib.import_module(f"testcarve_runtime.{_JOBS[sys.argv[1]]}").main
    del sys.path[0], sys.argv[1:]
    entry(settings)
