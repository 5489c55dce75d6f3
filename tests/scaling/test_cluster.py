"""`--cluster` gives what this machine would, on workers that cannot see the project."""

import json
import subprocess
import sys
import sysconfig
import tarfile

import pytest

import jvm_projects
import node_suites
import shop
import small_suite
from dask_cluster import DaskCluster, kill, until
from jvm_shops import shop_with_tests
from projects import TESTCARVE
from small_suite import ActiveProject
from testcarve.workflows.cluster.packing import packed, unpack


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = DaskCluster(tmp_path_factory.getbasetemp())
    try:
        cluster.temps = [cluster.add_worker(LC_ALL="C.UTF-8")[1] for _ in range(2)]
        yield cluster
    finally:
        cluster.close()


def findings(report):
    return {each["symbol"]: each["uncertainty"] or each["verdict"] for each in report["functions"]}


def offered(report):
    return report["diff"], report["functions"], report["faults_caught"], report["notices"]


def is_clear(cluster):
    return until(lambda: not [path for temp in cluster.temps for path in temp.glob("testcarve-*")])


def test_proofs_and_tests_are_those_of_this_machine(tmp_path, cluster):
    project = ActiveProject(tmp_path).write(shop.files())
    project.testcarve("record", "--", "python", "app.py")

    there = project.json("generate", "--cluster", cluster.address)

    assert there["tests"] and offered(there) == offered(project.json("generate", "--apply"))
    assert project.json("generate", "--again", "--cluster", cluster.address)["tests"] == []
    project.write({"tests/test_weak.py": "import weak\ndef test(): weak.idle()", "weak.py": "def idle(): return 1"})
    proved = findings(project.json("prove", "--again", "--cluster", cluster.address))
    assert proved == findings(project.json("prove", "--again"))
    assert set(proved.values()) == {"protected", "survived"}
    assert is_clear(cluster)


@pytest.mark.slow
def test_an_editable_install_of_the_client_is_not_needed_there(project, cluster):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"], check=True)
    (packages,) = project.root.glob(".venv/lib/*/site-packages")
    (packages / "app.pth").write_text(f"{project.root / 'src'}\n{sysconfig.get_path('purelib')}\n", "utf-8")
    project.write({f"src/{name}" if "shop" in name else name: text for name, text in small_suite.FILES.items()})

    assert set(findings(project.json("prove", "--cluster", cluster.address)).values()) == {"protected"}


@pytest.mark.slow
def test_javascript(project, cluster):
    suite = node_suites.shop(project, "mocha")
    project.testcarve("record", "--", "node", "-e", 'const p = require("./src/prices.js"); p.label(2); p.unused()')

    assert findings(suite.json("prove", "--cluster", cluster.address)) == findings(suite.json("prove", "--again"))
    there = suite.json("generate", "--cluster", cluster.address)
    assert there["tests"] and offered(there) == offered(suite.json("generate"))


@pytest.mark.slow
def test_java(project, cluster):
    jvm_projects.with_maven(project, "junit5").write(shop_with_tests("junit5"))
    project.testcarve("record", "--", *jvm_projects.driver(project, "Prices.label(3); Prices.unused();"))

    assert findings(project.json("prove", "--cluster", cluster.address)) == findings(project.json("prove", "--again"))
    there = project.json("generate", "--cluster", cluster.address)
    assert there["tests"] and offered(there) == offered(project.json("generate"))


@pytest.mark.slow
def test_a_killed_worker_loses_nothing(tmp_path):
    numbers = range(24)
    tests = "".join(f"def test_{n}(): time.sleep(0.05); assert app.f{n}() == {n + 1}\n" for n in numbers)
    project = ActiveProject(tmp_path).write(
        {
            "app.py": "".join(f"def f{n}(): return {n + 1}\n" for n in numbers),
            "test_app.py": f"import app, time\n{tests}",
        }
    )
    cluster = DaskCluster(tmp_path)
    try:
        worker, temp = cluster.add_worker()
        command = [TESTCARVE, "prove", "--json", "--cluster", cluster.address]
        with subprocess.Popen(command, cwd=project.root, env=project.environment(), stdout=subprocess.PIPE) as proving:
            until(lambda: list(temp.glob("testcarve-*/settings.json")))
            kill(worker)
            assert proving.poll() is None
            cluster.add_worker()
            try:
                report = json.loads(proving.communicate(timeout=project.patience)[0])
            finally:
                proving.kill()
    finally:
        cluster.close()

    assert list(findings(report).values()) == ["protected"] * len(numbers)


@pytest.mark.slow
def test_an_address_where_nothing_listens(tmp_path):
    project = ActiveProject(tmp_path).write(small_suite.FILES)

    said = project.testcarve("prove", "--cluster", f"127.0.0.1:{jvm_projects.free_port()}", status=2).stderr

    assert "no Dask scheduler answers" in said and "Traceback" not in said


def test_a_worker_whose_python_has_no_filters_for_archives(project, tmp_path, monkeypatch):
    project.write({"shop/prices.py": "RATE = 2\n"})
    archive, extract = packed(project.root, ["shop/prices.py"], with_packages=False), tarfile.TarFile.extractall
    monkeypatch.delattr(tarfile, "data_filter", raising=False)
    monkeypatch.setattr(tarfile.TarFile, "extractall", lambda tar, path: extract(tar, path))

    unpack(archive, tmp_path / "there")

    assert (tmp_path / "there/shop/prices.py").read_text() == "RATE = 2\n"


def test_the_address_of_a_dashboard_is_refused_at_once(tmp_path):
    project = ActiveProject(tmp_path).write(small_suite.FILES)

    said = project.testcarve("prove", "--cluster", f"http://127.0.0.1:{jvm_projects.free_port()}", status=2).stderr

    assert "give the address that it printed" in said and "Traceback" not in said
