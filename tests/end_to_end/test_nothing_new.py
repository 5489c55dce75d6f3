"""A second `generate` answers from memory, and only while that is right."""

import pytest

import shop

RUN = ("--", "python", "app.py")


@pytest.fixture
def carved(project):
    """From here on no worker can start, so a `generate` that does any work fails."""
    project.run("python", "-m", "venv", "--without-pip", "--system-site-packages", "../outside/env")
    (project.packages,) = project.outside.glob("env/lib/*/site-packages")
    project.switch = project.packages / "off" / "on"
    is_off = f"'run_worker' in ' '.join(sys.orig_argv) and os.path.exists({str(project.switch)!r})"
    (project.packages / "it.pth").write_text(f"import os, sys; {is_off} and os._exit(1)\n")
    (project.packages / "off").mkdir()
    project.python = str(project.outside / "env/bin/python")
    project.first = project.write(shop.files()).json("generate", "--apply", *RUN)
    project.switch.touch()
    return project


def is_from_memory(project, *options, **variables):
    return project.testcarve("generate", *options, status=None, **variables).returncode == 0


def test_it_says_what_working_it_out_again_would(carved):
    remembered = carved.json("generate", "--apply", *RUN)
    carved.switch.unlink()
    anew = carved.json("generate", "--apply", "--again")

    assert remembered.pop("recorded") and not anew.pop("recorded")
    assert remembered == anew and anew["earlier_tests"] and not anew["tests"]


def test_whatever_it_goes_by_ends_that(carved):
    assert is_from_memory(carved)
    assert not is_from_memory(carved, "--again")
    assert not is_from_memory(carved, "--all")
    assert not is_from_memory(carved, TESTCARVE_GENERATE_MAX_FAULTS="9")
    with carved.edited("tests/test_cart.py", "import", "import "):
        assert not is_from_memory(carved)
    assert is_from_memory(carved)
    (carved.packages / "installed.py").touch()
    assert not is_from_memory(carved)


def test_a_run_that_goes_another_way_is_new(carved):
    assert not is_from_memory(carved, "--", "python", "-c", "import shop.prices as p; p.label('b')")


def test_what_maven_writes_is_no_change(carved):
    carved.switch.unlink()
    carved.write({"java/pom.xml": "<project/>"}).testcarve("generate")
    carved.switch.touch()

    assert is_from_memory(carved.write({"java/target/surefire-reports/TillTest.txt": "Time elapsed: 0.2 s"}))
    assert not is_from_memory(carved.write({"shop/target/prices.txt": "1"}))
