"""A script's functions are tested without the script ever running again."""

import pytest

SCRIPT = """
    import re
    from datetime import date
    from pathlib import Path

    WORD = re.compile(r"[a-z]+")
    limit = 3
    seen = []


    def longest(text):
        seen.append(text)
        return sorted(WORD.findall(text), key=len)[-limit:]


    with Path("../outside/runs.txt").open("a") as runs:
        runs.write("ran\\n")
    first = longest("a bb ccc dddd")


    def age(born):
        return date.today().year - born


    print(first, longest("x"), age(2000))
"""


@pytest.mark.slow
def test_a_script_without_a_main_guard_is_tested_but_not_run(project):
    name = "bin/report.py"
    project.write({name: SCRIPT}).testcarve("generate", "--apply", "--", "python", name)

    project.pytest()
    assert not project.misses(
        name, ("[-limit:]", "[:limit]"), ("year - born", "year + born"), ("limit = 3", "limit = 2")
    )
    assert (project.outside / "runs.txt").read_text() == "ran\n"
    assert project.json("generate")["tests"] == []


@pytest.mark.slow
def test_a_script_whose_name_cannot_be_imported_is_tested(project):
    script = "def double(n):\n    return 2 * n\n\n\nif __name__ == '__main__':\n    print(double(21))\n"
    project.write({"make-report.py": script}).testcarve("generate", "--apply", "--", "python", "make-report.py")

    project.hand_over().pytest()
    assert not project.misses("make-report.py", ("2 * n", "3 * n"))
