"""Everyday ways of writing Python that need more than a plain call."""

import os

import pytest

from interpreters import OWN, environment

LEDGER = """
    from contextlib import contextmanager

    class Ledger:
        def __init__(self):
            self._rows = []

        def add(self, amount):
            self._rows.append(amount)

        def total(self):
            return sum(self._rows)

        def __enter__(self):
            self._saved = list(self._rows)
            return self

        def __exit__(self, kind, error, trace):
            if kind is not None:
                self._rows = self._saved
            return kind is KeyError

        @contextmanager
        def batch(self):
            before = list(self._rows)
            try:
                yield
            except ValueError:
                self._rows = before
                raise

    class Draft:
        def __init__(self):
            self.lines = []

        def write(self, text):
            self.lines.append(text)

    @contextmanager
    def report(out):
        draft = Draft()
        try:
            yield draft
        except OSError:
            out.append("failed")
        out.append("|".join(draft.lines))
"""
BLOCKS = """
    from contextlib import suppress
    from books import Ledger, report

    ledger, out = Ledger(), []
    with ledger:
        ledger.add(2)
        raise KeyError("swallowed")
    with suppress(ValueError), ledger:
        ledger.add(3)
        raise ValueError("passed on")
    with suppress(ValueError), ledger.batch():
        ledger.add(7)
        raise ValueError("undone")
    print(ledger.total())
    with report(out) as draft:
        draft.write("a")
        draft.write("b")
        raise OSError("full")
"""


def skipped(report):
    return {f["symbol"]: f["reason"] for f in report["functions"] if f["status"] == "skipped"}


@pytest.mark.slow
def test_a_context_manager_gets_its_block_and_the_error_that_ended_it(each_project):
    report = each_project.write({"books.py": LEDGER}).carve(BLOCKS)

    assert skipped(report) == {}
    each_project.hand_over().pytest()
    assert not each_project.misses(
        "books.py",
        ("self._rows = self._saved", "pass"),
        ("kind is KeyError", "False"),
        ("kind is KeyError", "True"),
        ("self._rows = before", "pass"),
        ('out.append("failed")', "pass"),
        ('"|".join', '"/".join'),
    )


@pytest.mark.slow
def test_overloads_lambdas_timeouts_and_objects_made_elsewhere(project):
    source = """
        import asyncio, functools, json, re
        from decimal import Decimal

        @functools.singledispatch
        def show(thing):
            return f"<{thing}>"

        @show.register
        def _(thing: int):
            return f"int {thing}"

        def best(rows, key):
            return sorted(rows, key=key)[0]

        async def patient(seconds):
            try:
                return await asyncio.wait_for(work(seconds), 0.05)
            except asyncio.TimeoutError:
                return "late"

        async def work(seconds):
            await asyncio.sleep(seconds)

        class Store:
            def __init__(self, text):
                self._items = json.loads(text)

            def big(self):
                return [item for item in self._items if item > 1]

        def set_up(context):
            context["store"] = Store("[1, 2, 3]")

        def parse(text):
            return re.fullmatch(r"(?P<number>[0-9.]+)(?:-(?P<stage>[a-z]+))?", text).groupdict()

        def price(text):
            return Decimal(text).quantize(Decimal("0.01"))

        if __name__ == "__main__":
            set_up(context := {})
            print(show("a"), show(3), best(["bb", "c"], lambda row: len(row)), context["store"].big())
            print(asyncio.run(patient(2)), parse("1.2.3-beta"), parse("1"), price("2.5"))
        """

    project.write({"app.py": source}).testcarve("generate", "--apply", "--", "python", "app.py")

    project.hand_over().pytest()
    assert not project.misses(
        "app.py",
        ("int {thing}", "{thing}"),
        ("key=key)[0]", "key=key)[-1]"),
        ('"late"', "None"),
        ("item > 1", "item > 2"),
        ("[a-z]+))?", "[0-9]+))?"),
        ('"0.01"', '"0.1"'),
    )


@pytest.mark.slow
def test_a_file_that_the_program_changes_is_never_read_in_place(project):
    source = """
        from pathlib import Path

        LOG = Path(__file__).parent / "visits.txt"
        _SEEN = Path(__file__).parent / "seen.txt"

        def visits():
            return len(LOG.read_text().splitlines())

        def visit(name):
            with LOG.open("a") as file:
                file.write(name + "\\n")

        def seen():
            return _SEEN.read_text()

        def see(name):
            _SEEN.write_text(name)
        """
    driver = "from door import *\nvisit('bo'), visits(), see('bo'), seen()\n"

    report = project.write({"door.py": source, "visits.txt": "al\n"}).carve(driver)

    assert skipped(report).keys() == {"door.py::seen", "door.py::see"}
    assert "seen.txt, which the program changes" in skipped(report)["door.py::seen"]
    project.write({"visits.txt": "", "seen.txt": ""}).hand_over().pytest()
    assert project.misses("door.py", (".splitlines()", ""), ('"a"', '"w"')) == []


@pytest.mark.slow
def test_no_test_depends_on_the_order_of_a_folder(project):
    source = "import os, pathlib\ndef names(d):\n    return os.listdir(d)\n"
    source += "def stems(d):\n    return [path.stem for path in pathlib.Path(d).glob('*.txt')]\n"
    project.write({"folders.py": source} | {f"../outside/d/{name}.txt": "" for name in "abc"})

    project.carve(f"from folders import *\nd = {os.fspath(project.outside / 'd')!r}\nnames(d), stems(d)\n")

    assert project.read("tests/test_folders.py").count("assert sorted(") == 2


@pytest.mark.slow
def test_a_database_is_closed_where_warnings_are_errors(each_project):
    source = "def count(db):\n    return db.execute('select count(*) from t where x > 1').fetchone()[0]\n"
    driver = "import sqlite3, rows\ndb = sqlite3.connect(':memory:')\n"
    driver += "db.executescript('create table t(x); insert into t values (1), (2)')\nrows.count(db)\ndb.close()\n"

    each_project.write({"rows.py": source, "pytest.ini": "[pytest]\nfilterwarnings = error\n"}).carve(driver)

    each_project.hand_over().pytest()
    assert each_project.misses("rows.py", ("> 1", "> 0")) == []


@pytest.mark.slow
def test_click_commands_are_tested_through_their_callbacks(project):
    source = """
        import click

        @click.group()
        @click.pass_context
        def cli(context):
            context.obj = {"greeting": "hello"}

        @cli.command()
        @click.argument("name")
        @click.pass_obj
        def greet(settings, name):
            click.echo(f"{settings['greeting']} {name.title()}")

        if __name__ == "__main__":
            cli()
        """
    project.python = environment(OWN, "click", "pytest")

    project.write({"app.py": source}).testcarve("generate", "--apply", "--", "python", "app.py", "greet", "ada")

    project.hand_over().pytest()
    assert project.misses("app.py", (".title()", "")) == []


@pytest.mark.slow
def test_a_copy_of_the_environment_keeps_only_what_the_project_names(project):
    source = """
        def settings(variables):
            found = {name[5:].lower(): value for name, value in variables.items() if name.startswith("SHOP_")}
            return found | {"zone": variables["ZONE"], "extra": variables.get("added by the caller")}
        """
    driver = "import os, options\nprint(options.settings({**os.environ, 'added by the caller': 'x'}))\n"
    project.write({"options.py": source, "../outside/driver.py": driver})
    variables = {"PYTHONPATH": str(project.root), "SHOP_MODE": "live", "ZONE": "north", "NOBODYS_BUSINESS": "1"}

    project.testcarve("generate", "--apply", "--", "python", "../outside/driver.py", **variables)

    (call,) = project.records("call")
    assert dict(call["args"][0][1]["entries"]) == {"SHOP_MODE": "live", "ZONE": "north", "added by the caller": "x"}
    project.hand_over().pytest()
    assert not project.misses("options.py", ("name[5:]", "name[4:]"))


@pytest.mark.parametrize("framework", ["pytest", "unittest"])
@pytest.mark.slow
def test_a_package_may_export_a_function_under_the_name_of_its_module(project, framework):
    source = """
        SEEN = {}
        JOINER = "-"

        def slug(text):
            SEEN[text] = SEEN.get(text, 0) + 1
            return JOINER.join(text.lower().split()) if JOINER == "_" else text
        """
    project.write({"slug/__init__.py": "from .slug import slug\n", "slug/slug.py": source})
    project.write({"testcarve.toml": f'[generate]\nframework = "{framework}"\n'})

    project.carve("import sys\nfrom slug import slug\nsys.modules['slug.slug'].JOINER = '_'\nslug('Big Cat')\n")

    project.hand_over().pytest()
    assert project.misses("slug/slug.py", (".lower()", ""), ("+ 1", "+ 2")) == []


@pytest.mark.slow
def test_a_context_manager_may_go_on_changing_what_it_handed_out(project):
    source = """
        from contextlib import contextmanager

        @contextmanager
        def tagged(out, tag):
            out.append(f"<{tag}>")
            yield out
            out.append(f"</{tag}>")
        """

    project.write({"tags.py": source}).carve("import tags\nwith tags.tagged([], 'b') as out:\n    out.append('x')\n")

    project.hand_over().pytest()
    assert project.misses("tags.py", ('f"<{tag}>"', "tag"), ('f"</{tag}>"', "tag")) == []


@pytest.mark.slow
def test_a_lone_random_draw_is_checked_for_what_it_draws_from(project):
    project.write({"lots.py": "import random\n\ndef pick(names):\n    return random.choice(names)\n"})

    project.carve("import lots\nlots.pick(['ada', 'grace'])\n")

    assert project.misses("lots.py", ("choice(names)", "choice(names[:0])")) == []


@pytest.mark.slow
def test_a_new_record_is_checked_by_its_fields_and_not_against_another(project):
    source = """
        from dataclasses import dataclass

        @dataclass
        class Line:
            sku: str

            def __post_init__(self):
                self.sku = self.sku.strip().upper()
        """

    project.write({"lines.py": source}).carve("import lines\nlines.Line(' nut')\n")

    assert '.sku == "NUT"' in project.read("tests/test_lines.py")


@pytest.mark.slow
def test_a_command_line_names_its_program_without_this_machines_path(project):
    project.write({"tool.py": "import sys\n\ndef shout():\n    return sys.argv[1].upper()\n"})

    project.carve("import sys, tool\nsys.argv = ['/opt/somewhere/bin/tool', 'hi']\ntool.shout()\n")

    assert '["tool", "hi"]' in project.read("tests/test_tool.py")
