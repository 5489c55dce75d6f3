"""What is generated for published packages, kept as files so that a change in its looks shows in a diff.

Each folder in tests/golden has a driver and the tests that it gives. To accept a change, run with UPDATE_GOLDEN=1.
The packages are fetched from PyPI, and none of their code is kept here.
"""

import os
import re
import shutil

import pytest

from projects import REPOSITORY

GOLDEN = REPOSITORY / "tests" / "golden"
PACKAGES = {"dotenv": "python-dotenv==1.1.0", "humanize": "humanize==4.12.3", "cachetools": "cachetools==5.5.2"}
FROM_THIS_RUN = re.compile(r"(?<=# carved )\w+|(?<=, datetime\()[\d, ]+(?=\)\):)")


@pytest.mark.slow
@pytest.mark.parametrize("package", PACKAGES)
def test_the_tests_read_as_they_did(project, package):
    download = project.outside / "download"
    project.run("python", "-m", "pip", "install", "-q", "--no-deps", "--target", download, PACKAGES[package])
    shutil.copytree(download / package, project.root / package)

    project.carve((GOLDEN / package / "driver.py.txt").read_text())

    project.hand_over().pytest()
    written = {f"{file.name}.txt": file.read_text() for file in (project.root / "tests").glob("test_*.py")}
    written = {name: FROM_THIS_RUN.sub("…", text) for name, text in written.items()}
    if os.environ.get("UPDATE_GOLDEN"):
        for stale in (GOLDEN / package).glob("test_*"):
            stale.unlink()
        for name, text in written.items():
            (GOLDEN / package / name).write_text(text)
    assert written == {file.name: file.read_text() for file in (GOLDEN / package).glob("test_*")}
