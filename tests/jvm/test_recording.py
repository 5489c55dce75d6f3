"""The agent: what it keeps, and that the program does not notice it."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest

from jvm_projects import JACOCO, JDKS, MAVEN, driver, free_port, names, with_maven
from jvm_shops import MAIN, SELLING, SHOP, TEST

BANK = f"{MAIN}/Account.java"
_BANK = """
    package shop;

    public class Account {
        public static int looks;
        private int balance;

        public void deposit(int amount) {
            balance += amount;
        }

        public int withdraw(int amount) {
            int taken = Math.min(amount, balance);
            balance -= taken;
            return taken;
        }

        public static int fee(int days) {
            return days > 3 ? days * 2 : 0;
        }

        public static int initial(String name) {
            return name.trim().length();
        }

        public int getBalance() { return ++looks; }
        @Override public String toString() { return "" + ++looks; }
        @Override public int hashCode() { return ++looks; }
        @Override public boolean equals(Object other) { return ++looks < 0; }
    }
    """


def bank(project, jdk=None):
    return with_maven(project, "junit5", release=8, jdk=jdk).write({BANK: _BANK})


def kept(project):
    calls = (call for call in project.records("call") if not call.get("supporting"))
    return [(call["symbol"].partition("::")[2], *(value for _, value in call["args"])) for call in calls]


@pytest.mark.parametrize("jdk", JDKS)
def test_the_program_does_not_notice_and_its_crash_becomes_a_test(project, jdk):
    run = "new Account().deposit(3); System.out.println(Account.looks); Account.initial(null);"
    command = driver(bank(project, jdk), run)
    bare = project.run(*command, status=1)

    recorded = project.testcarve("record", "--", *command, status=1)

    assert (recorded.stdout, bare.stdout) == ("0\n", "0\n")
    assert bare.stderr in recorded.stderr
    logged = "".join(f"12:00:01 web | {line}\r\n" for line in bare.stderr.splitlines())
    project.write({"../outside/crash.txt": logged.encode()})
    (failure,) = project.json("generate", "--from-trace", "../outside/crash.txt", "--apply")["failures"]
    assert failure["test"].endswith("knownBugInitialThrowsNullPointerException")
    assert "Account.initial(null)" in project.read(f"{TEST}/AccountTest.java")


@pytest.mark.slow
def test_a_late_call_that_passes_the_line_is_kept_with_its_history(project):
    run = """
        for (int round = 0; round < 3000; round++) {
            Account account = new Account();
            account.deposit(round);
            account.withdraw(round == 2900 ? 777 : 1);
        }
        """
    command = driver(bank(project), run)

    project.testcarve("record", "--through", f"{BANK}:13", "--when", "taken > 500 && balance != 0", "--", *command)

    assert kept(project) == [("Account.withdraw", 777)]
    assert "account.deposit(2900);" in project.json("generate")["diff"]
    assert (
        "--when cannot evaluate"
        in project.testcarve(
            "record", "--through", f"{BANK}:13", "--when", "new Account() != null", "--", *command, status=2
        ).stderr
    )


@pytest.mark.slow
def test_a_class_that_cannot_be_instrumented_runs_and_is_reported(project):
    cases = "".join(f"if (n == {each}) n++;" for each in range(200, 5500))
    huge = f"package shop; public class Huge {{ public static int of(int n) {{ {cases} return n; }} }}"
    command = driver(
        bank(project).write({f"{MAIN}/Huge.java": huge}), "System.out.print(Huge.of(200) + Account.fee(4));"
    )

    done = project.testcarve("record", "--", *command)

    assert done.stdout == "5508"
    assert "shop.Huge ran untouched" in done.stderr
    assert kept(project) == [("Account.fee", 4)]


@pytest.mark.slow
def test_the_fork_of_mavens_tests_is_recorded_beside_jacoco_and_mockito(project):
    test = """
        package shop;

        class OwnTest {
            @org.junit.jupiter.api.Test void charges() {
                Account mocked = org.mockito.Mockito.mock(Account.class);
                org.mockito.Mockito.when(mocked.withdraw(1)).thenReturn(9);
                org.junit.jupiter.api.Assertions.assertEquals(18, Account.fee(mocked.withdraw(1)));
            }
        }
        """
    with_maven(project, "junit5", "mockito", plugins=JACOCO).write({BANK: _BANK, f"{TEST}/OwnTest.java": test})

    project.testcarve("record", "--", *MAVEN, "org.jacoco:jacoco-maven-plugin:0.8.16:report")

    assert kept(project) == [("Account.fee", 9)]
    header, row = (line.split(",") for line in project.read("target/site/jacoco/jacoco.csv").splitlines())
    assert dict(zip(header, row, strict=True))["BRANCH_COVERED"] == "1"


@contextmanager
def running(project, *options):
    run = """
        System.out.println("ready");
        for (int days = 0; System.in.available() == 0; Thread.sleep(5)) Account.fee(days++ % 6 + Account.initial(""));
        System.out.println(Account.fee(4));
        """
    java, *rest = driver(project, run)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen([java, *options, *rest], cwd=project.root, env=project.environment(), **pipes) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
            assert process.communicate("\n")[0] == "8\n"
        finally:
            process.kill()


@pytest.mark.parametrize("jdk", JDKS)
@pytest.mark.parametrize("way", [pytest.param("--pid", marks=pytest.mark.slow), "--jdwp"])
def test_a_running_jvm_is_joined_twice_and_left_running(project, way, jdk):
    address = f"127.0.0.1:{free_port()}"
    debugging = [f"-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,quiet=y,address={address}"] * (way == "--jdwp")
    with running(bank(project, jdk), *debugging) as process:
        project.variables = {"LC_ALL": "C.UTF-8"}  # this side has the machine's JDK
        (listed,) = (each for each in project.json("record", "--list")["processes"] if each["pid"] == process.pid)
        joining = way, address if debugging else str(process.pid), "--target", f"{BANK}::Account.fee", "--for", "1.5"
        said = [project.testcarve("record", *joining).stderr for _ in range(2)]

    assert listed["way"] == "agent"
    assert all("tracing    Account.fee" in each for each in said)
    assert set(kept(project)) == {("Account.fee", days) for days in range(6)}
    assert jdk or len(names(project.json("generate"))) >= 2


def test_it_says_why_a_debuggers_port_cannot_be_joined(project):
    done = bank(project).testcarve("record", "--jdwp", f"127.0.0.1:{free_port()}", "--for", "1", status=3)

    assert "-agentlib:jdwp=" in done.stderr


@pytest.mark.slow
def test_a_kit_records_with_nothing_but_java(project):
    java, _, path, main = driver(with_maven(project, "junit5", "mockito").write(SHOP), SELLING)
    kit, there, out = (project.outside / name for name in ("kit", "app", "out"))
    project.testcarve("record", "--export", str(kit))
    shutil.copytree(project.root / "target", there / "target")
    command = (
        java,
        "-cp",
        kit / "testcarve-agent.jar",
        "testcarve.Kit",
        "--out",
        out,
        "--",
        java,
        "-cp",
        f"{path}:..",
        main,
    )
    subprocess.run(command, cwd=there, env=project.environment(), check=True)

    project.testcarve("record", "--import", str(out))

    assert "TillTest.tally" in names(project.json("generate"))
