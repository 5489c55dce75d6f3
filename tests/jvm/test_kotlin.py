import pytest

from jvm_projects import GRADLE, KOTLIN, MAVEN, class_path, missed, with_gradle, with_maven

pytestmark = pytest.mark.slow

FARES, TESTS = "src/main/kotlin/shop/Fares.kt", "src/test/kotlin/shop/FaresTest.kt"
_FARES = """
    package shop

    enum class Zone { INNER, OUTER }

    data class Trip(val from: String, val km: Int, val zone: Zone = Zone.INNER, val note: String? = null)

    interface Rates {
        fun perKm(zone: Zone): Int
        suspend fun surge(place: String): Double
        fun charge(cents: Int)
    }

    class Meter(private val rates: Rates) {
        fun fare(trip: Trip, tip: Int = 0, base: Int = 300): Int {
            val cents = base + trip.km * rates.perKm(trip.zone) + tip
            rates.charge(cents)
            return cents
        }

        suspend fun quote(trip: Trip): Double {
            require(trip.km > 0) { "no distance from ${trip.from}" }
            return trip.km * rates.surge(trip.from)
        }

        companion object {
            fun longer(trip: Trip) = trip.copy(km = trip.km + 1)
        }
    }

    fun interface Screen {
        fun show(text: String): Boolean
    }

    class Cab(private val screen: Screen, private val distance: (String) -> Int) {
        fun announce(place: String) = screen.show("$place in ${distance(place) * 2} min")
    }

    object Money {
        fun format(cents: Int) = "$${cents / 100}"
    }

    fun String.initials(): List<Char> = split(" ").map { it.first() }
    """
_RUN = """
    package outside

    import kotlinx.coroutines.delay
    import kotlinx.coroutines.runBlocking
    import shop.*

    fun main() {
        val meter = Meter(object : Rates {
            override fun perKm(zone: Zone) = 120
            override suspend fun surge(place: String) = 1.5.also { delay(5) }
            override fun charge(cents: Int) {}
        })
        meter.fare(Trip("Oslo", 4), base = 250)
        Cab({ it.length > 3 }, { it.length }).announce("Oslo")
        runBlocking {
            meter.quote(Trip("Oslo", 4, Zone.OUTER))
            runCatching { meter.quote(Trip("Rome", 0)) }
        }
        println("${Meter.longer(Trip("Oslo", 1))} ${Money.format(1250)} ${"Ada Byron".initials()}")
    }
    """
_DRIVER = "src/test/kotlin/outside/Run.kt"
_BREAKS = (FARES, "km * rates.surge", "km + rates.surge"), (FARES, "rates.charge(cents)", "")
_IDIOMS = (
    "meter.fare(",
    "base = 250)",
    "runBlocking { meter.quote(",
    "Meter.longer(",
    "Money.format(1250)",
    'cab.announce("Oslo")',
    '"Ada Byron".initials()',
)


def carved(project, *command):
    """The driver is compiled with the tests, and is gone before any is generated."""
    project.testcarve("record", "--", *command)
    (project.root / _DRIVER).unlink()
    project.json("generate", "--apply")
    text = project.read(TESTS)
    assert [idiom for idiom in _IDIOMS if idiom not in text] == []
    return text


@pytest.mark.parametrize(("library", "stub"), [("mockk", "coEvery { rates.surge("), ("mockito-kotlin", "whenever(")])
def test_kotlin_is_written_as_kotlin_with_either_mock_library(project, library, stub):
    with_maven(project, "kotlin", "coroutines", "junit5", library).write({FARES: _FARES, _DRIVER: _RUN})
    path = class_path(project, "test-compile")

    assert stub in carved(project, "java", "-cp", f"{path}:target/test-classes", "outside.RunKt")
    assert missed(project.hand_over(), MAVEN, *_BREAKS) == []


def test_a_program_that_gradle_forks_is_recorded(project):
    build = f"""
        plugins {{ kotlin("jvm") version "{KOTLIN}" }}
        repositories {{ mavenCentral() }}
        dependencies {{
            implementation("org.jetbrains.kotlinx:kotlinx-coroutines-core:1.10.2")
            testImplementation(kotlin("test"))
            testImplementation("io.mockk:mockk:1.14.12")
        }}
        tasks.test {{ useJUnitPlatform() }}
        tasks.register<JavaExec>("drive") {{
            classpath = sourceSets["test"].runtimeClasspath
            mainClass = "outside.RunKt"
        }}
        """
    settings = 'pluginManagement { repositories { mavenCentral() } }\nrootProject.name = "fares"'
    with_gradle(project, {"settings.gradle.kts": settings, "build.gradle.kts": build, FARES: _FARES, _DRIVER: _RUN})

    assert "import kotlin.test.assertEquals" in carved(project, "gradle", "--quiet", "drive")
    assert missed(project, GRADLE, _BREAKS[0]) == []
