import json
import re
from pathlib import Path

import msgspec
import pytest

from testcarve.model.errors import UsageError
from testcarve.project.settings import Settings, load_settings

DOC = (Path(__file__).parents[2] / "docs" / "settings.md").read_text(encoding="utf-8")


@pytest.fixture
def load(tmp_path):
    (tmp_path / "config" / "testcarve").mkdir(parents=True)

    def load(own="", pyproject="", user="", **environ):
        files = {"testcarve.toml": own, "pyproject.toml": pyproject, "config/testcarve/testcarve.toml": user}
        for name, text in files.items():
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings(tmp_path, {"XDG_CONFIG_HOME": str(tmp_path / "config"), **environ})

    return load


def test_no_settings(tmp_path):
    assert load_settings(tmp_path, {"XDG_CONFIG_HOME": str(tmp_path), "TESTCARVE_RECORD_FOLDER": "x"}) == Settings()


def test_later_sources_win_key_by_key(load):
    record = load(
        user="record = {max_events = 1, max_megabytes = 1, max_age_days = 1, max_store_megabytes = 1}",
        pyproject="tool.testcarve.record = {max_events = 2, max_megabytes = 2, max_age_days = 2}",
        own="record = {max_events = 3, max_megabytes = 3}",
        TESTCARVE_RECORD_MAX_EVENTS="4",
    ).record
    assert (record.max_events, record.max_megabytes, record.max_age_days, record.max_store_megabytes) == (4, 3, 2, 1)


def test_variables_of_each_type(load):
    settings = load(
        TESTCARVE_RECORD_INCLUDE="src/, app.py",
        TESTCARVE_PRIVACY_REPLACE_PERSONAL="Yes",
        TESTCARVE_GENERATE_TIMEOUT="1.5",
        TESTCARVE_GENERATE_TEST_DIR="2026",
        TESTCARVE_GENERATE_PYTHON="",
    )
    assert settings.record.include == ("src/", "app.py") and settings.privacy.replace_personal
    assert (settings.generate.timeout, settings.generate.test_dir, settings.generate.python) == (1.5, "2026", None)


def test_bom_and_crlf(load):
    assert load("\ufeff[generate]\r\ntimeout = 3\r\n").generate.timeout == 3.0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("record.max_event = 1", "record.max_event; did you mean record.max_events?"),
        ("record.timeout = 1", "did you mean generate.timeout or test.timeout or ai.timeout?"),
        ("include = []", "did you mean record.include?"),
        ("[recrod]", "did you mean record?"),
        ("record.zzz = 1", "use one of record.include"),
        ("record = 1", "record must be a table"),
        ("[tool.testcarve.record]", "belongs in pyproject.toml"),
        ("record.max_events = 0", "record.max_events cannot be 0; set it to a whole number, 1 or more"),
        ("record.max_events = true", "a whole number"),
        ("record.include = 'src'", "a list of globs"),
        ("record.exclude = ['!']", "record.exclude: a glob is not valid"),
        ("generate.timeout = nan", "a number above 0"),
        ("generate.framework = 'nose'", '"auto", "junit4", "junit5", "pytest", "unittest"'),
        ("generate.test_dir = '../tests'", "inside the project"),
        ("generate.sandbox = 'off'", "TESTCARVE_GENERATE_SANDBOX=off"),
        ("generate.spellings.'a:B' = 'B({x'", "generate.spellings: 'B({x' for a:B is malformed"),
        ("generate.spellings.'a:B' = 'B({x:.2f})'", "for a:B is malformed"),
        ("generate.spellings.'a:B' = 'B({x}'", "generate.spellings: 'B({x}' for a:B is no Python expression"),
        ("generate.spellings.'a:B' = 'b = B({x})'", "for a:B is no Python expression"),
        ("generate.spellings.'a:B' = 'B({x})  # cents'", "for a:B is no Python expression"),
        ("a = 1\n[record\n", "line 2"),
        ("a = 1".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_mistake_names_the_file_and_the_fix(load, text, message):
    with pytest.raises(UsageError, match=r"testcarve\.toml: .*" + re.escape(message)):
        load(text)


def test_a_bad_variable_is_named(load):
    with pytest.raises(UsageError, match=r"TESTCARVE_RECORD_MAX_EVENTS: record\.max_events cannot be 'many'"):
        load(TESTCARVE_RECORD_MAX_EVENTS="many")


def test_the_user_can_turn_the_sandbox_off(load):
    assert load(user="generate.sandbox = 'off'").generate.sandbox == "off"
    assert load(user="generate.sandbox = 'require'", TESTCARVE_GENERATE_SANDBOX="off").generate.sandbox == "off"


def test_a_project_cannot_undo_the_users_safeguards(load):
    settings = load(
        user="generate.sandbox = 'require'\nprivacy = {replace_personal = true, secret_names = ['a']}",
        own="generate.sandbox = 'auto'\nprivacy = {replace_personal = false, secret_names = ['b']}",
    )
    assert settings.generate.sandbox == "require"
    assert settings.privacy.replace_personal and settings.privacy.secret_names == ("a", "b")


def test_the_doc_has_every_setting_with_its_default():
    documented = dict(re.findall(r"^\| `(\w+\.\w+)` \| `?(.+?)`? \|.+\|$", DOC, re.MULTILINE))
    assert documented == {
        f"{section}.{name}": "unset" if default is None else json.dumps(default)
        for section, defaults in msgspec.to_builtins(Settings()).items()
        for name, default in defaults.items()
    }


def test_the_example_in_the_doc_loads(load):
    assert load(re.search(r"```toml\n(.*?)```", DOC, re.DOTALL)[1]).generate.framework == "unittest"
