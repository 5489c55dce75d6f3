"""`prove` under unittest and under Django's runner."""

import pytest

import django_shop
from interpreters import OWN, environment
from projects import Project


def states(project):
    found = project.json("prove")["functions"]
    return {each["symbol"].partition("::")[2]: each["uncertainty"] or each["proven"] for each in found}


def test_unittest(each_project):
    names = ("checked", "unchecked", "shared", "in_parts", "at_import")
    each_project.write(
        {
            "testcarve.toml": "[test]\nrunner = 'unittest'\n",
            "app.py": "".join(f"def {name}():\n    return 'a'\n" for name in names) + "NAME = at_import()\n",
            "tests/test_app.py": """
                import unittest

                import app

                class TestApp(unittest.TestCase):
                    @classmethod
                    def setUpClass(cls):
                        cls.shared = app.shared()

                    def test_checked(self):
                        self.assertEqual(app.checked().upper(), "A")

                    def test_unchecked(self):
                        app.unchecked().upper()
                        self.assertTrue(True)

                    def test_shared(self):
                        self.assertEqual(self.shared, "a")

                    def test_in_parts(self):
                        with self.subTest("first"):
                            self.assertEqual(app.in_parts(), "a")

                    def test_at_import(self):
                        self.assertEqual(app.NAME, "a")
            """,
        }
    )

    proven = {name: [f"tests/test_app.py::TestApp::test_{name}"] for name in names}
    assert states(each_project) == proven | {"unchecked": "unchecked"}


@pytest.mark.slow
@pytest.mark.parametrize("runner", ["django", "pytest"])
def test_django(tmp_path, runner):
    project = Project(tmp_path, environment(OWN, *django_shop.PACKAGES)).write(django_shop.FILES)
    project.write(
        {
            "testcarve.toml": f"[test]\nrunner = '{runner}'\n",
            "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = config.settings\n",
        }
    )

    found = states(project)

    assert {name: each for name, each in found.items() if not (each and isinstance(each, list))} == {}
    assert not (project.root / "real.sqlite3").exists()
