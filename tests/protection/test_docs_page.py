"""The tables of docs/protection.md hold."""

import re
import shutil

from projects import REPOSITORY

PAGE = (REPOSITORY / "docs" / "protection.md").read_text("utf-8")


def test_the_json_fields_and_the_options(project):
    shutil.copytree(REPOSITORY / "examples" / "lending", project.root, dirs_exist_ok=True)
    project.write(
        {"test_fees.py": "from lending import fees\n\ndef test_fee():\n    assert fees.late_fee(9, 1) == 1\n"}
    )
    project.testcarve("record", "--", "python", "app.py")
    proved, explained, gaps = project.json("prove"), project.json("explain", "lending/fees.py"), project.json("gaps")
    (function,) = explained["functions"]
    objects = {
        "`prove`": proved,
        "`explain`": explained,
        "`gaps`": gaps,
        "`functions` of `prove`": proved["functions"][0],
        "`functions` of `explain`": function,
        "`paths`": function["paths"][0],
        "`risk`": function["risk"],
        "`usage`": function["usage"],
        "The list `gaps`": gaps["gaps"][0],
    }

    for name, found in objects.items():
        (row,) = re.findall(rf"^\| {name} \|(.*)\|$", PAGE, re.MULTILINE)
        assert set(re.findall(r"`(\w+)`", row)) == found.keys() - {"schema"}
    options = set(re.findall(r"^  (--[\w-]+)", project.testcarve("prove", "--help").stdout, re.MULTILINE))
    assert options - set(re.findall(r"--[\w-]+", PAGE)) == {"--help"}
