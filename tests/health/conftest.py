import json
import subprocess
from typing import NamedTuple

import pytest

from chromium import browser  # noqa: F401
from projects import TESTCARVE


class Served(NamedTuple):
    process: subprocess.Popen
    url: str
    port: int


@pytest.fixture
def dashboard(project):
    command = [TESTCARVE, "dashboard", "--json"]
    with subprocess.Popen(command, cwd=project.root, env=project.environment(), stdout=subprocess.PIPE) as process:
        try:
            said = json.loads(b"".join(process.stdout.readline() for _ in range(5)))
            yield Served(process, said["url"], said["port"])
        finally:
            process.terminate()


@pytest.fixture
def page(browser):  # noqa: F811
    """The test fails if a script throws, the page's own policy blocks something, or a dialog box opens."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        yield page
    assert faults == []
