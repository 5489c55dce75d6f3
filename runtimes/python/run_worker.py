"""Entry point in the sandbox: `run_worker.py serve|suite SETTINGS`."""

import json
import sys

from testcarve_runtime.worker import listing, serve, suite

if __name__ == "__main__":
    with open(sys.argv[2], encoding="utf-8") as file:
        settings = json.load(file)
    listing.backwards = settings["shift"] > 0
    entry = {"serve": serve.main, "suite": suite.main}[sys.argv[1]]
    del sys.path[0], sys.argv[1:]
    entry(settings)
