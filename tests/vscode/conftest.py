import shutil
from contextlib import ExitStack
from urllib.parse import urlencode

import pytest

from chromium import browser  # noqa: F401
from projects import REPOSITORY, Project
from vscode.host import serving
from vscode.window import Window


@pytest.fixture
def lending(tmp_path):
    project = Project(tmp_path)
    project.root = project.root.rename(tmp_path / "lending")
    shutil.copytree(REPOSITORY / "examples" / "lending", project.root, dirs_exist_ok=True)
    return project


@pytest.fixture
def vscode(browser, tmp_path, request):  # noqa: F811
    """Opens a project, or a workspace file, in a VS Code of its own."""
    with ExitStack() as stack:

        def open_window(project, workspace=None, is_trusted=True, **variables):
            options = ["--disable-workspace-trust"] if is_trusted else []
            address = stack.enter_context(serving(tmp_path / "host", project.environment(**variables), *options))
            page = stack.enter_context(browser.new_context(viewport={"width": 1440, "height": 900})).new_page()
            page.set_default_timeout(90_000)
            page.goto(f"{address}/?{urlencode({'workspace': workspace} if workspace else {'folder': project.root})}")
            window = Window(page, project.root)
            stack.callback(window.photograph, f"end-of-{request.node.name[5:45]}")
            return window

        yield open_window
