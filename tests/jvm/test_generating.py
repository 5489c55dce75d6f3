"""From a run of Java to tests that pass under the real build tool, and fail on a fault."""

import pytest

from jvm_projects import GRADLE, JDKS, MAVEN, carve, missed, names, with_gradle, with_maven
from jvm_shops import MAIN, PRICES, SELLING, SELLING_BREAKS, SHOP, TEST, TILL, shop_with_tests


@pytest.mark.parametrize("jdk", JDKS)
def test_junit_4_tests_of_java_8_pass_elsewhere_and_fail_on_faults(project, jdk):
    with_maven(project, "junit4", "mockito4" if jdk == "8.0.472" else "mockito", release=8, jdk=jdk).write(SHOP)

    carve(project, SELLING)

    text = project.read(f"{TEST}/TillTest.java")
    assert "import org.junit.Test;" in text
    assert 'line.setPrice(new BigDecimal("2.50"));' in text
    assert "verify(stock).reserve(" in text
    assert "reflect" not in text
    assert "null" not in text
    assert names(project.json("generate")) == []
    assert missed(project.hand_over(), MAVEN, *SELLING_BREAKS[1 : None if jdk else 2]) == []


@pytest.mark.slow
def test_each_module_of_a_gradle_build_gets_its_own_tests(project):
    build = """
        subprojects {
            apply plugin: 'java-library'
            repositories { mavenCentral() }
            dependencies {
                testImplementation 'org.junit.jupiter:junit-jupiter:5.14.5', 'org.mockito:mockito-core:5.24.0'
                testRuntimeOnly 'org.junit.platform:junit-platform-launcher'
            }
            test { useJUnitPlatform() }
        }
        project(':till') { dependencies { api project(':model') } }
        """
    sources = {f"{'till' if path == TILL else 'model'}/{path}": text for path, text in SHOP.items()}
    with_gradle(project, {"settings.gradle": "include 'model', 'till'", "build.gradle": build, **sources})
    project.run("gradle", "--quiet", "classes")

    carve(project, SELLING, path="model/build/classes/java/main:till/build/classes/java/main")

    assert "import org.junit.jupiter.api.Test;" in project.read(f"till/{TEST}/TillTest.java")
    assert missed(project, GRADLE, *((f"till/{path}", *edit) for path, *edit in SELLING_BREAKS[:2])) == []


_ORDERS = {
    f"{MAIN}/Order.java": """
        package shop;

        @lombok.Value
        @lombok.Builder
        public class Order {
            String customer;
            int cents;
            java.time.LocalDate due;
        }
        """,
    f"{MAIN}/Batch.java": """
        package shop;

        public record Batch(String name, java.util.List<Parcel> parcels) {
            public record Parcel(String street, int grams) {}
        }
        """,
    f"{MAIN}/Billing.java": """
        package shop;

        public class Billing {
            public static String line(Order order) {
                return order.getCustomer() + " owes " + order.getCents() + " by " + order.getDue().plusDays(1);
            }

            public static int weight(Batch batch) {
                if (batch.parcels().size() < 40) return 0;
                return batch.parcels().stream().mapToInt(parcel -> parcel.grams() + parcel.street().length()).sum();
            }

            public static String connect(String host, String password) {
                return host + ":" + password.isEmpty();
            }
        }
        """,
}
_BILLING = """
    Billing.line(Order.builder().customer("Ada").cents(250).due(LocalDate.of(2024, 2, 28)).build());
    List<Batch.Parcel> parcels = new ArrayList<>();
    for (int n = 0; n < 40; n++) parcels.add(new Batch.Parcel("Long Street " + n, n));
    Billing.weight(new Batch("north", parcels));
    Billing.connect("db", "hunter2-Very-Secret");
    """


@pytest.mark.slow
@pytest.mark.parametrize("library", ["jackson", "gson"])
def test_an_object_is_built_in_its_public_way_or_read_from_json_and_no_secret_is_kept(project, library):
    with_maven(project, "junit5", "lombok", library).write(_ORDERS)

    carve(project, _BILLING)

    text = project.read(f"{TEST}/BillingTest.java")
    (resource,) = (project.root / "src/test/resources/shop").iterdir()
    assert 'Order.builder().customer("Ada").cents(250)' in text
    assert resource.name in text
    assert "Long Street 39" in resource.read_text()
    assert "Billing.connect(" in text
    assert "hunter2" not in text + str(project.records("call"))
    assert missed(project.hand_over(), MAVEN, (f"{MAIN}/Billing.java", "grams() +", "grams() -")) == []


@pytest.mark.slow
def test_new_tests_join_a_class_in_its_style_and_leave_out_what_it_covers(project):
    own = """
        package shop;\r
        \r
        import static org.assertj.core.api.Assertions.assertThat;\r
        \r
        import org.junit.jupiter.api.Test;\r
        \r
        class PricesTest {\r
        \t@Test\r
        \tvoid tax_isAFifth() {\r
        \t\tassertThat(Prices.tax(50)).isEqualTo(10);\r
        \t}\r
        }\r
        """
    path = f"{TEST}/PricesTest.java"
    with_maven(project, "junit5", "assertj").write({PRICES: shop_with_tests()[PRICES]})
    project.write({path: (before := own.replace("\n        ", "\n").lstrip().encode())})

    report = carve(project, "Prices.tax(70); Prices.discount(30, true);")

    after = (project.root / path).read_bytes()
    assert [name.partition("_")[0] for name in names(report)] == ["PricesTest.discount"]
    assert after.startswith(before.removesuffix(b"}\r\n"))
    assert b"\t\tassertThat(Prices.discount(30, true)).isEqualTo(3);\r\n" in after


@pytest.mark.slow
def test_the_user_chooses_the_framework_the_source_root_and_the_package(project):
    chosen = '[generate]\nframework = "junit4"\ntest_dir = "src/it/java"\npackage = "checks"\n'
    with_maven(project, "junit5", "junit4").write({PRICES: shop_with_tests()[PRICES], "testcarve.toml": chosen})

    carve(project, "Prices.tax(70);")

    text = project.read("src/it/java/checks/PricesTest.java")
    assert text.startswith("package checks;")
    assert "import org.junit.Test;\nimport shop.Prices;" in text


@pytest.mark.slow
def test_calls_are_made_up_from_signatures_and_a_changed_value_is_updated(project):
    with_maven(project, "junit5").write({PRICES: shop_with_tests()[PRICES]})
    report = project.json("generate", "--apply", "--from-signatures", PRICES)
    assert {test["confidence"] for test in report["tests"]} == {"none"}

    with project.edited(PRICES, '"$"', '"€"'):
        updated = project.json("update", "--apply")["updated"]
        project.run(*MAVEN)

    assert [each["id"].rpartition(".")[2] for each in updated] == ["label"]


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_a_replay_changes_nothing_outside_its_sandbox(project, sandbox):
    precious = project.outside / "precious"
    source = f"""
        package shop;

        public class Sweeper {{
            public static boolean sweep() {{
                return java.nio.file.Paths.get("{precious}").toFile().delete();
            }}
        }}
        """
    with_maven(project, "junit5").write({f"{MAIN}/Sweeper.java": source})
    precious.write_text("kept")

    project.variables["TESTCARVE_GENERATE_SANDBOX"] = sandbox

    report = project.json("generate", "--from-signatures", f"{MAIN}/Sweeper.java", status=1)

    assert precious.read_text() == "kept"
    assert "the sandbox stopped it" in str(report["functions"])
