"""What large projects have, in small."""

import json

import pytest

from testcarve.record.bounds import DEEPEST, LONGEST_LINE


def test_a_lazy_object_in_a_module_is_left_unloaded(project):
    source = """
        class Lazy:
            @property
            def __class__(self):
                raise RuntimeError("it is not configured")

        settings = Lazy()

        def double(n):
            return n * 2
    """

    assert len(project.write({"conf.py": source}).carve("import conf; conf.double(4)")["tests"]) == 1


@pytest.mark.slow
def test_a_target_in_a_large_recording_is_reached_through_only_the_callers_that_it_needs(project):
    many = "".join(f"def other_{n}(a):\n    return a + {n}\n" for n in range(220))
    source = "def sign(n):\n    return -1 if n < 0 else 1\n\ndef _hidden(n):\n    return n * 3\n"
    project.write({"many.py": f"import small\n{many}def way_in(n):\n    return small._hidden(n)\n", "small.py": source})
    driver = "import many, small\nsmall.sign(-2), small.sign(2), many.way_in(5)\n"

    report = project.carve(driver + "[getattr(many, f'other_{n}')(1) for n in range(220)]", "small.py")

    assert [(each["status"], each["protected"]) for each in report["functions"]] == [
        ("tested", True),
        ("tested through a caller", True),
    ]


@pytest.mark.parametrize("value", ["[" * (DEEPEST + 1) + "]" * (DEEPEST + 1), json.dumps("x" * LONGEST_LINE)], ids=len)
def test_a_line_past_the_limits_is_reported_and_the_rest_is_kept(project, value):
    project.write({"app.py": "def f(text):\n    return text\n\nf('[' * 500 + '\"')"})
    project.testcarve("record", "--", "python", "app.py")
    (file,) = (each for each in project.root.glob(".testcarve/traces/*/*.jsonl") if ".counts" not in each.name)
    lines = file.read_text().splitlines()
    file.write_text("\n".join([lines[0], f'{{"r": "notice", "text": "", "more": {value}}}', *lines[1:], ""]))

    found = project.json("flows")

    assert [flow["calls"] for flow in found["flows"]] == [1]
    assert [notice.partition(".jsonl ")[2] for notice in found["notices"]] == [
        "has a value that is too large or too deep at line 2; the rest of it was kept"
    ]
