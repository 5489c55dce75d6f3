"""Running, selecting and proving a project's own tests."""

import pytest

from jvm_projects import JACOCO, driver, with_gradle, with_maven
from jvm_shops import MAIN, PRICES, TEST, shop_with_tests
from projects import Project
from testcarve.impact.sharding import Split

CART_TESTS, PRICE_TESTS = {"startsEmpty", "addsUp"}, {"taxes", "discounts", "labels"}
_GRADLE = """
    plugins { id 'java'; id 'jacoco' }
    repositories { mavenCentral() }
    dependencies {
        testImplementation 'org.junit.jupiter:junit-jupiter:5.14.5', 'junit:junit:4.13.2'
        testRuntimeOnly 'org.junit.platform:junit-platform-launcher'
    }
    jacoco { toolVersion = '0.8.16' }
    """
SETUPS = [
    ("maven", "junit5"),
    *(
        pytest.param(*each, marks=pytest.mark.slow)
        for each in (("maven", "junit4"), ("gradle", "junit5"), ("gradle", "junit4"))
    ),
]


def shop(project, tool="maven", framework="junit5"):
    if tool == "maven":
        return with_maven(project, framework, plugins=JACOCO).write(shop_with_tests(framework))
    build = _GRADLE + "test { useJUnitPlatform() }" * (framework == "junit5")
    return with_gradle(
        project, {"settings.gradle": "rootProject.name = 'shop'", "build.gradle": build, **shop_with_tests(framework)}
    )


def run(project, *options, status=0):
    results = project.json("test", *options, status=status)["results"]
    return {each["id"].rpartition(".")[2]: each["status"] for each in results if each["status"] != "cached-pass"}


@pytest.fixture(scope="module")
def learnt(tmp_path_factory):
    project = shop(Project(tmp_path_factory.mktemp("shop")))
    run(project)
    return project


@pytest.mark.parametrize(("tool", "framework"), SETUPS)
def test_a_change_runs_only_the_tests_that_ran_it(project, tool, framework):
    assert run(shop(project, tool, framework)) == dict.fromkeys(CART_TESTS | PRICE_TESTS, "passed")

    with project.edited(PRICES, "net * RATE", "net + RATE"):
        assert run(project, "--affected", status=1) == {"taxes": "failed", "addsUp": "failed"}


@pytest.mark.slow
def test_shards_follow_the_recorded_durations(project):
    split = Split({each["id"]: each["seconds"] for each in shop(project).json("test")["results"]}, 2)

    second = {each["id"] for each in project.json("test", "--shard", "2/2")["results"]}

    assert second == {id for id, place in split.places.items() if place == 2} != set()


@pytest.mark.parametrize(("tool", "framework"), SETUPS)
def test_each_function_is_broken_to_see_which_test_notices(project, tool, framework):
    functions = shop(project, tool, framework).json("prove")["functions"]

    assert {each["symbol"].partition("::")[2]: each["uncertainty"] or each["verdict"] for each in functions} == {
        "Cart.add": "protected",
        "Cart.total": "protected",
        "Prices.tax": "protected",
        "Prices.discount": "protected",
        "Prices.label": "survived",
        "Prices.unused": "unreached",
    }
    tests = project.json("explain", f"{PRICES}::Prices.discount")["tests"]
    assert tests == [f"{TEST}/PricesTest.java::PricesTest.discounts"]
    if tool == "maven":
        project.testcarve("record", "--", *driver(project, "Prices.unused(); Prices.tax(1);"))
        assert [gap["symbol"] for gap in project.json("gaps")["gaps"]] == [f"{PRICES}::Prices.unused"]


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        (PRICES, "return net * RATE", "// a fifth\n return net*RATE", set()),
        (PRICES, "return 1;", "return 2;", set()),
        (PRICES, '"$"', '"€"', {"labels"}),
        (PRICES, "RATE = 20", "RATE = 30", PRICE_TESTS | CART_TESTS),
        (f"{MAIN}/Cart.java", "items.add(price)", "items.add(0, price)", {"addsUp"}),
        (f"{TEST}/PricesTest.java", "tax(10)", "tax(11)", {"taxes"}),
        ("pom.xml", "<version>1<", "<version>2<", PRICE_TESTS | CART_TESTS),
    ],
)
def test_what_an_edit_selects(learnt, path, old, new, expected):
    with learnt.edited(path, old, new):
        assert {test["id"].rpartition(".")[2] for test in learnt.json("affected")["tests"]} == expected


@pytest.mark.slow
@pytest.mark.parametrize(("tool", "framework"), SETUPS[:3:2])
def test_coverage_is_what_jacoco_itself_reports(project, tool, framework):
    own = {
        "maven": (("mvn", "-q", "-B", "test", "org.jacoco:jacoco-maven-plugin:0.8.16:report"), "target/site/jacoco"),
        "gradle": (("gradle", "--quiet", "test", "jacocoTestReport"), "build/reports/jacoco/test"),
    }[tool]
    shop(project, tool, framework)
    if tool == "gradle":
        project.write({"build.gradle": project.read("build.gradle") + "\njacocoTestReport.reports.csv.required = true"})
    project.run(*own[0])
    (table,) = (project.root / own[1]).glob("*.csv")
    header, *rows = (line.split(",") for line in table.read_text().splitlines())
    theirs = {name: sum(int(row[at]) for row in rows) for at, name in enumerate(header) if at > 2}

    project.testcarve("test", "--coverage")
    project.testcarve("report", "--output", "../outside/out.info")

    records = [line.partition(":") for line in project.read("../outside/out.info").splitlines()]
    ours = {key: sum(int(value) for own, _, value in records if own == key) for key in ("LH", "LF", "BRH", "BRF")}
    assert ours == {
        "LH": theirs["LINE_COVERED"],
        "LF": theirs["LINE_COVERED"] + theirs["LINE_MISSED"],
        "BRH": theirs["BRANCH_COVERED"],
        "BRF": theirs["BRANCH_COVERED"] + theirs["BRANCH_MISSED"],
    }


@pytest.mark.slow
def test_each_outcome_is_kept_apart(project):
    mixed = """
        package shop;

        import org.junit.jupiter.api.*;

        class MixedTest {
            @Test void fails() { Assertions.assertEquals("other", System.getenv("API_TOKEN")); }
            @Test @Disabled void isSkipped() {}
            @RepeatedTest(2) void repeats() {}

            @Nested class Behind {
                @BeforeAll static void connect() { throw new IllegalStateException("no database"); }
                @Test void neverRuns() {}
            }
        }
        """
    with_maven(project, "junit5").write({f"{TEST}/MixedTest.java": mixed})

    report = project.json("test", status=1, API_TOKEN="s3cr3t-Value-123456")

    assert {each["id"].partition("::")[2]: each["status"] for each in report["results"]} == {
        "MixedTest.fails": "failed",
        "MixedTest.isSkipped": "skipped",
        "MixedTest.repeats": "passed",
        "MixedTest.Behind.neverRuns": "failed",
    }
    assert "no database" in str(report)
    assert "s3cr3t" not in str(report)
