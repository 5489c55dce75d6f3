"""Reading verdicts leaves the store alone, or the dashboard would take its own look for a change."""

import pytest

import small_suite
from small_suite import ActiveProject, edit
from testcarve.health.history import Period
from testcarve.workflows import reporting


def stored(project):
    files = (file for file in (project.root / ".testcarve").rglob("*") if file.is_file())
    return {file: (file.stat().st_mtime_ns, file.read_bytes()) for file in files}


def read_all(project):
    for command in (["explain", "shop"], ["gaps"], ["status"], ["affected"]):
        project.testcarve(*command)
    reporting.overview(project.root, 5, Period())
    assert reporting.protection(project.root).files


@pytest.mark.slow
def test_reading_writes_nothing(tmp_path):
    shop = ActiveProject(tmp_path).write(small_suite.FILES | {"app.py": "from shop import prices\nprices.double(1)"})
    shop.testcarve("record", "--", "python", "app.py")
    read_all(shop)  # it sums up the new recording, and outlines the files
    changes = (
        lambda: None,
        lambda: shop.testcarve("prove"),
        lambda: edit(shop, "shop/prices.py", "amount * RATE", "RATE * amount"),
    )
    for change in changes:
        change()
        before = stored(shop)
        read_all(shop)
        assert stored(shop) == before
