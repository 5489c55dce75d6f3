"""Verification and faults change nothing outside the sandbox, with bubblewrap or with the guard alone."""

import pytest

SOURCE = """
    import os
    import shutil

    _JOURNAL = {journal!r}


    def note(text):
        try:
            with open(_JOURNAL, "a") as journal:
                journal.write(text)
        except OSError:
            pass
        return len(text)


    def clean_up(folder, everything=False):
        target = os.path.dirname(_JOURNAL) if everything else folder
        shutil.rmtree(target)
        return os.path.basename(target)
"""

DRIVER = """
    import os, tempfile

    import chores

    chores.note("once")
    folder = os.path.join(tempfile.mkdtemp(dir=os.path.dirname(__file__)), "cache")
    os.mkdir(folder)
    chores.clean_up(os.path.abspath(folder))
"""


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_a_fixed_path_is_never_written_and_a_fault_deletes_nothing(project, sandbox):
    journal = project.outside / "journal.txt"
    project.write({"chores.py": SOURCE.format(journal=str(journal)), "../outside/run.py": DRIVER})
    project.testcarve("record", "--", "python", "../outside/run.py", PYTHONPATH=str(project.root))

    report = project.json("generate", TESTCARVE_GENERATE_SANDBOX=sandbox)

    assert journal.read_text() == "once"
    functions = {function["symbol"]: function for function in report["functions"]}
    assert "outside the sandbox" in functions["chores.py::note"]["reason"]
    assert functions["chores.py::clean_up"]["protected"]
