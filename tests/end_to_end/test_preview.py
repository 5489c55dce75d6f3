"""What `generate` shows, and when it writes."""

import os
import pty
import select
import signal
import subprocess
from functools import partial

import pytest

import shop
from projects import TESTCARVE


def at_a_terminal(project, reply_to, act):
    """Runs `generate`, and calls `act(process, terminal)` once `reply_to` is on the screen."""
    terminal, its_end = pty.openpty()
    environment = project.environment(TERM="xterm", TMPDIR=str(project.outside))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), its_end)
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a job in the background ignores it
    with subprocess.Popen(
        [TESTCARVE, "generate"], cwd=project.root, env=environment, preexec_fn=heed_ctrl_c, **streams
    ) as process:
        os.close(its_end)
        screen, waiting = b"", True
        try:
            while select.select([terminal], [], [], 120)[0]:
                screen += os.read(terminal, 65536)
                if waiting and reply_to.encode() in screen:
                    waiting = False
                    act(process, terminal)
            process.kill()
        except OSError:  # the other end has closed
            os.close(terminal)
    assert not waiting, screen
    return process.returncode, screen.decode()


def test_the_preview_gives_the_evidence_then_the_diff_and_writes_nothing(recorded):
    before = shop.snapshot(recorded)

    shown = recorded.testcarve("generate").stdout

    assert shop.snapshot(recorded) == before
    evidence, _, diff = shown.partition("+++ b/tests/")
    for label in ("reason", "confidence", "inputs", "outputs"):
        assert f"\n  {label} " in evidence
    assert "total=-1" in evidence
    assert "+    with pytest.raises(ValueError" in diff
    assert "pass --apply" in diff


@pytest.mark.slow
def test_the_json_says_what_was_written(project):
    report = project.write(shop.files()).json("generate", "--apply", "--", "python", "app.py")

    assert (report["schema"], report["applied"], report["recorded"]["functions"]) == (1, True, 5)
    assert sorted(report["files"]) == ["tests/conftest.py", "tests/test_cart.py", "tests/test_prices.py"]
    assert all(function["protected"] for function in report["functions"])
    assert report["branches_kept"] == report["branches_run"] > 5
    collected = project.run("python", "-m", "pytest", "-q", "--collect-only").stdout
    assert all(test["id"] in collected for test in report["tests"])
    assert project.misses("shop/prices.py", *shop.BREAKS) == []


@pytest.mark.parametrize(("answer", "is_written"), [(b"y\n", True), (b"\n", False)])
@pytest.mark.slow
def test_a_terminal_is_asked(recorded, answer, is_written):
    status, _ = at_a_terminal(recorded, "Write 3 files?", lambda process, terminal: os.write(terminal, answer))

    assert (status, (recorded.root / "tests").exists()) == (0, is_written)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_nothing_behind(recorded, stop):
    before = shop.snapshot(recorded)
    recorded.write({"testcarve.toml": ""})

    status, screen = at_a_terminal(recorded, "verifying", lambda process, terminal: process.send_signal(stop))

    assert status == 128 + stop
    assert "Traceback" not in screen
    assert shop.snapshot(recorded) == before | {"testcarve.toml": b""}
    assert list(recorded.outside.iterdir()) == []


def test_a_file_that_was_edited_during_the_preview_is_not_overwritten(recorded):
    def edit_and_agree(process, terminal):
        recorded.write({"tests/test_prices.py": "# mine\n"})
        os.write(terminal, b"y\n")

    status, screen = at_a_terminal(recorded, "Write 3 files?", edit_and_agree)

    assert status != 0
    assert "tests/test_prices.py" in screen.rpartition("Write 3 files?")[2]
    assert [path.name for path in (recorded.root / "tests").iterdir()] == ["test_prices.py"]
    assert recorded.read("tests/test_prices.py") == "# mine\n"


def test_a_second_run_adds_nothing_on_any_clone_and_keeps_edits(recorded):
    recorded.testcarve("generate", "--apply")
    file = recorded.root / "tests" / "test_prices.py"
    edited = file.read_text().replace("def test_label", "# Ours now.\ndef test_how_we_label").replace('"Ada"', "'Ada'")
    file.write_text(edited)
    before = shop.snapshot(recorded.hand_over())

    shown = recorded.testcarve("generate", "--apply", "--", "python", "app.py").stdout

    assert "nothing new to add" in shown
    assert shop.snapshot(recorded) == before


@pytest.mark.slow
def test_an_earlier_test_that_no_longer_passes_is_named(recorded):
    recorded.testcarve("generate", "--apply")

    with recorded.edited("shop/prices.py", ".title()", ".upper()"):
        (notice,) = [text for text in recorded.json("generate")["notices"] if "testcarve update" in text]

    assert "tests/test_prices.py::test_label" in notice


@pytest.mark.slow
def test_a_new_recording_adds_only_what_is_new(recorded):
    with recorded.edited("app.py", ", discount(200, member=True)", ""):
        recorded.hand_over().testcarve("generate", "--apply", "--", "python", "app.py")
    before = recorded.read("tests/test_prices.py")

    report = recorded.json("generate", "--apply", "--", "python", "app.py")

    assert [test["inputs"] for test in report["tests"]] == ["total=200, member=True"]
    assert recorded.read("tests/test_prices.py").startswith(before)
    recorded.pytest()


@pytest.mark.slow
def test_personal_data_is_flagged_and_replaced_on_request(project):
    project.write({"mail.py": "def domain(address):\n    return address.split('@')[1].upper()\n"})
    project.write({"run.py": "import mail\nmail.domain('ada.lovelace@gmail.com')\n"})

    flagged = project.testcarve("generate", "--", "python", "run.py").stdout
    project.testcarve("generate", "--apply", "--replace-personal")

    assert "personal data (email ada.lovelace@gmail.com)" in flagged
    assert "@example.com" in project.read("tests/test_mail.py")
    assert "lovelace" not in project.read("tests/test_mail.py")
    assert project.misses("mail.py", (".upper()", "")) == []


def test_recorded_text_stays_data_in_the_test_and_on_the_screen(project):
    hostile = ['"""); import os; os.mkdir("hacked") #', "'''\n\\", "\x1b[2J\u202e{0}%s", "# carved 0123456789", "a.*("]
    source = "def check(text):\n    if len(text) < 9:\n        raise ValueError(text)\n    return text + '!'\n"
    driver = f"import echo\nfor text in {hostile!r}:\n    try: echo.check(text)\n    except ValueError: pass\n"
    project.write({"echo.py": source, "run.py": driver.encode()})

    shown = project.testcarve("generate", "--all", "--", "python", "run.py").stdout
    report = project.json("generate", "--all", "--apply")

    assert not {"\x1b", "\u202e"} & set(shown + project.read("tests/test_echo.py"))
    assert len(report["tests"]) == len(hostile)
    project.pytest()
    assert not (project.root / "hacked").exists()
