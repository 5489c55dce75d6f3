"""Write, validate and repair through a real model. It prints the table of docs/models.md."""

import json
import os
from collections import Counter

import pytest

from projects import Project
from real_model.ollama import serving

pytestmark = pytest.mark.model

MODEL = os.environ.get("TESTCARVE_TEST_MODEL", "HuggingFaceTB/SmolLM2-1.7B-Instruct")
FUNCTIONS = {
    "area": "def area(width, height):\n    return width * height\n",
    "clamp": "def clamp(value, low, high):\n    return max(low, min(value, high))\n",
    "shout": "def shout(text):\n    return text.strip().upper() + '!'\n",
    "initials": "def initials(name):\n    return ''.join(word[0].upper() + '.' for word in name.split())\n",
    "late_fee": "def late_fee(days):\n    if days <= 2:\n        return 0\n    return days * 50\n",
    "minutes": "def minutes(text):\n    hours, rest = text.split(':')\n    return int(hours) * 60 + int(rest)\n",
}
_LIMITS = {"TESTCARVE_AI_MAX_TOKENS": "700", "TESTCARVE_AI_TIMEOUT": "900", "TESTCARVE_AI_MAX_ROUNDS": "3"}


def test_what_is_kept_passes_and_the_rest_is_sent_back(tmp_path, capsys):
    """Each function has a project of its own, so that no answer depends on an earlier one."""
    reports = {}
    with serving(MODEL, tmp_path) as variables:
        for name, source in FUNCTIONS.items():
            (tmp_path / name).mkdir()
            project = Project(tmp_path / name).write({f"{name}.py": source})
            project.patience = 3600
            done = project.testcarve(
                "ai", "write", f"{name}.py", "--apply", "--json", status=None, **variables | _LIMITS
            )
            (tmp_path / f"{name}.log").write_text(done.stderr + done.stdout)
            reports[name] = json.loads(done.stdout)
            assert done.returncode in (0, 1) or reports[name]["error"]["kind"] == "model"
            if number := len(reports[name].get("suggestions", ())):
                assert f"{number} passed" in project.pytest().stdout

    kept = [(name, each["round"]) for name, report in reports.items() for each in report.get("suggestions", ())]
    rejected = Counter(each["round"] for report in reports.values() for each in report.get("rejected", ()))
    with capsys.disabled():
        print(f"\n\n{MODEL}\n\n| | Tests kept | Of those tried | Functions with a test |\n|---|--:|--:|--:|")
        for title, rounds in (("Without repair", {1}), ("With repair", {1, 2, 3})):
            names = [name for name, round in kept if round in rounds]
            tried = len(names) + sum(rejected[round] for round in rounds)
            print(f"| {title} | {len(names)} | {tried} | {len(set(names))} of {len(FUNCTIONS)} |")
        print(f"\nno usable reply: {[name for name, report in reports.items() if 'error' in report]}")
    assert kept, "the model wrote no test that passes"
    assert any(report.get("usage", {}).get("requests", 0) > 1 for report in reports.values()), "nothing was repaired"
