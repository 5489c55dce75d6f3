"""The server for coding agents, through the official client."""

import asyncio
import json

import pytest
from mcp import Client, StdioServerParameters

import shop
from node_projects import with_packages
from projects import TESTCARVE

_APP = """
    from shop.prices import discount, label, postage

    print(label("wilhelmina"), discount(73519), discount(100), postage("tasmania"))
"""
_VALUES = ("wilhelmina", "Wilhelmina", "73519", "73514", "tasmania")


@pytest.fixture
def store(store):
    postage = "\n\ndef postage(place):\n    return place.upper()[:3].lower() + place[3:]\n"
    return store.write({"shop/prices.py": store.read("shop/prices.py") + postage})


def converse(project, talk, **variables):
    """`talk` is given a function that calls a tool, and returns its reply or the text of its error."""

    async def session():
        environment = project.environment(**variables)
        server = StdioServerParameters(command=TESTCARVE, args=["mcp"], cwd=project.root, env=environment)
        async with Client(server) as client:

            async def call(name, **arguments):
                result = await client.call_tool(name, arguments)
                return result.content[0].text if result.is_error else result.structured_content

            call.tools = (await client.list_tools()).tools
            await talk(call)

    asyncio.run(session())


def test_an_agent_records_generates_and_checks_an_edit_without_seeing_a_value(store):
    store.write({"app.py": _APP})

    async def talk(call):
        assert [tool.name for tool in call.tools] == ["record", "generate", "affected_tests", "explain", "gaps"]
        assert "record" in await call("generate")
        recorded, before = await call("record", command=["python", "app.py"]), shop.snapshot(store)
        gaps, refused = await call("gaps"), await call("generate", apply=True, into="shop/prices.py")
        assert (recorded["calls"], recorded["exit_status"]) == (4, 0)
        assert gaps["gaps"][0]["symbol"] == "shop/prices.py::discount"
        assert isinstance(refused, str)
        assert shop.snapshot(store) == before

        generated = await call("generate", apply=True)
        explained = await call("explain", target="shop/prices.py::postage")
        assert (generated["applied"], generated["files"]) == (True, ["tests/conftest.py", "tests/test_prices.py"])
        assert "tasmania" in store.read("tests/test_prices.py")
        assert explained["verdict"] == "protected"
        assert explained["tests"][0].partition("::")[2].replace("_", " ") in store.read("tests/test_prices.py")
        await call("affected_tests", run=True)
        with store.edited("shop/prices.py", ".upper()[:3]", ".upper()[:2]"):
            listed, ran = await call("affected_tests"), await call("affected_tests", run=True)
        assert len(listed["tests"]) == 1
        assert [result["status"] for result in ran["results"]] == ["failed"]

        replies = json.dumps([recorded, gaps, generated, explained, listed, ran])
        assert [value for value in _VALUES if value in replies] == []
        assert "ai.allow_execution_data" in generated["withheld"]

    converse(store, talk)


@pytest.mark.slow
def test_the_user_can_allow_values_and_a_project_cannot(store):
    store.write({"app.py": _APP + "    import os; print(os.environ['SHOP_API_KEY'])\n"})

    async def allowed(call):
        recorded, before = await call("record", command=["python", "app.py"]), shop.snapshot(store)
        generated = await call("generate", targets=["shop/prices.py::label"])
        assert "Wilhelmina 73514" in recorded["output"]
        assert "kq83jdu2hs7" not in recorded["output"]
        assert "wilhelmina" in generated["diff"]
        assert (generated["applied"], shop.snapshot(store)) == (False, before)

    async def refused(call):
        assert "allow_execution_data" in await call("record", command=["python", "app.py"])

    converse(store, allowed, TESTCARVE_AI_ALLOW_EXECUTION_DATA="true", SHOP_API_KEY="kq83jdu2hs7")
    converse(store.write({"testcarve.toml": "[ai]\nallow_execution_data = true\n"}), refused)


@pytest.mark.slow
def test_a_program_that_does_not_end_is_stopped_and_keeps_its_calls(store):
    waiting = "    import signal, time\n    signal.signal(signal.SIGTERM, signal.{})\n    time.sleep(600)\n"
    store.write({"app.py": _APP + waiting.format("SIG_DFL"), "deaf.py": _APP + waiting.format("SIG_IGN")})

    async def talk(call):
        recorded = await call("record", command=["python", "app.py"], seconds=10)
        assert (recorded["timed_out"], recorded["calls"]) == (True, 4)
        assert "it was killed" in (await call("record", command=["python", "deaf.py"], seconds=10))["problem"]

    converse(store, talk)
    assert len(store.records("call")) == 8


@pytest.mark.slow
def test_the_title_of_a_javascript_test_is_withheld_too(project):
    with_packages(project)
    project.write({"places.js": 'exports.home = (letters) => (letters.length > 1 ? letters.join("") : "nowhere");'})

    async def talk(call):
        await call(
            "record", command=["node", "-e", "const { home } = require('./places'); home([...'tasmania']), home([])"]
        )
        generated = await call("generate")
        assert [test["id"][:-6] for test in generated["tests"]] == ["test/places.test.js::carved_"] * 2
        assert "tasmania" not in json.dumps(generated)

    converse(project, talk)
