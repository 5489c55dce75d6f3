"""`report`, but for its HTML, which is tested in the browser."""

import html
import re

from markdown_it import MarkdownIt

from projects import REPOSITORY
from stored_runs import MARKUP, cart_coverage, installed, known, store_every_standing, store_run


def test_markdown_marks_rises_and_falls(project):
    store_run(project, known("test_a"), known("test_b"), coverage=[cart_coverage(project, whole=True)])
    store_run(project, known("test_a"), known("test_b", "failed"), coverage=[cart_coverage(project)])

    written = project.json("report", "--output", "out/health.md")

    assert (written["format"], written["output"]) == ("markdown", "out/health.md")
    assert "| full | failed | 1 ▼1 | 1 ▲1 | 66.6% ▼33.4 | 50.0% ▼50.0 |" in project.read("out/health.md")
    assert "| `cart.py` | 66.6% | 50.0% | 4-6 |" in project.read("out/health.md")


def test_names_and_errors_stay_text_in_markdown(project):
    test = known(MARKUP, "failed", error=f"`{MARKUP}\n# next", seconds=1, peak_bytes=1, passes=1, failures=1)
    store_run(project, test, problem=MARKUP)

    rendered = MarkdownIt().enable("table").render(project.testcarve("report").stdout)

    spans = [html.unescape(span) for span in re.findall("<code>(.*?)</code>", rendered)]
    assert spans.count(f"tests/test_cart.py::{MARKUP}") == 4
    assert spans.count(MARKUP) == 2
    assert f"`{MARKUP}\\n# next" in spans
    assert not re.search("<(img|a|em|!--)", rendered)


def test_lcov_is_read_by_genhtml_and_leaves_out_changed_files(project):
    store_run(project, known("test_a"), coverage=[cart_coverage(project), cart_coverage(project, path="old.py")])
    project.write({"old.py": "changed = True\n"})

    told = project.testcarve("report", "-o", "lcov.info").stderr

    assert "left out old.py" in told
    assert project.read("lcov.info").split() == [
        *("TN:", "SF:cart.py", "BRDA:3,0,0,0", "BRDA:3,0,1,1", "BRF:2", "BRH:1"),
        *("DA:1,1", "DA:2,1", "DA:3,1", "DA:4,0", "DA:6,0", "DA:7,1", "LF:6", "LH:4", "end_of_record"),
    ]
    read = project.run(installed("genhtml"), "--branch-coverage", "-o", "../outside/html", "lcov.info").stdout
    assert "(4 of 6 lines)" in read
    assert "(1 of 2 branches)" in read


def test_the_docs_list_each_option_and_field(project):
    store_every_standing(project)
    page = (REPOSITORY / "docs/health.md").read_text("utf-8")
    status, history, report = map(project.json, ("status", "history", "report"))
    objects = {
        "`status`": status,
        "`history`": history,
        "`report`": report,
        "`report --output`": project.json("report", "--output", "health.json"),
        "A test": status["failing"][0],
        "A file": status["files"][0],
        "A run": status["latest_run"],
        "`coverage`": status["coverage"],
        "`protection`": report["protection"],
    }

    for first_cell, found in objects.items():
        (row,) = re.findall(rf"^\| {first_cell} \|([^|]*)\|", page, re.MULTILINE)
        assert set(re.findall(r"`(\w+)`", row)) == found.keys() - {"schema"}
    for command in ("status", "history", "report", "dashboard"):
        options = set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", project.testcarve(command, "--help").stdout, re.MULTILINE))
        assert options - set(re.findall(r"--[\w-]+", page)) == {"--help"}
