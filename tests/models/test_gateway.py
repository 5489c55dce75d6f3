"""Each provider's real SDK against the scripted server, and what the gateway lets through."""

import json
import os

import pytest

from scripted_model import Reply, scripted, tests
from testcarve.ai.gateway import Gateway, Line, PromptShown
from testcarve.languages.python.failures.literals import new_redactor
from testcarve.model.advice import Part, Usage
from testcarve.model.errors import ModelError, UsageError
from testcarve.project.settings import load_settings

KEY = "k3y-of-the-t3st-0815"
KEYS = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY", "azure": "AZURE_OPENAI_API_KEY"}
GOOD = tests("def test_a(): assert 1")
PARTS = [Part("Source", "def f(): ...")]


@pytest.fixture
def gateway(model, tmp_path, monkeypatch):
    def open_one(provider="local", line=None, recorded=(), variables=(), **settings):
        for name in [name for name in os.environ if name.startswith(("TESTCARVE", "OPENAI", "ANTHROPIC", "AZURE"))]:
            monkeypatch.delenv(name)
        given = dict.fromkeys(KEYS.values(), KEY) | model.variables(provider, **settings) | dict(variables)
        for name, value in (given | {"XDG_CONFIG_HOME": str(tmp_path)}).items():
            monkeypatch.setenv(name, value)
        return Gateway(load_settings(tmp_path), new_redactor(()), line or Line(), lambda: recorded)

    return open_one


@pytest.mark.parametrize(
    ("provider", "address", "path", "header", "limit"),
    [
        ("anthropic", "", "/v1/messages", {"authorization": f"Bearer {KEY}"}, "max_tokens"),
        ("openai", "/v1", "/v1/chat/completions", {"authorization": f"Bearer {KEY}"}, "max_completion_tokens"),
        ("local", "/v1", "/v1/chat/completions", {}, "max_tokens"),
        ("azure", "/", "/openai/v1/chat/completions", {"authorization": f"Bearer {KEY}"}, "max_completion_tokens"),
        (
            "azure",
            "/openai/deployments/mine/chat/completions?api-version=2025-01-01-preview",
            "/openai/deployments/mine/chat/completions?api-version=2025-01-01-preview",
            {"api-key": KEY},
            "max_completion_tokens",
        ),
    ],
)
def test_a_reply_streams_and_is_counted(model, gateway, provider, address, path, header, limit):
    model.says(GOOD)
    pieces = []
    own = gateway(provider, Line(pieces.append), base_url=model.url + address, max_tokens=77)

    (test,), malformed = own.ask("write", PARTS)

    (heard,) = model.heard
    assert (heard.path, heard.body[limit], test.code, malformed) == (path, 77, "def test_a(): assert 1", [])
    assert {
        name: value for name, value in heard.headers.items() if name in header or (not header and KEY in value)
    } == header
    assert header or "authorization" not in heard.headers
    assert '"additionalProperties": false' in json.dumps(
        heard.body.get("output_config") or heard.body["response_format"]
    )
    assert "".join(pieces) == f"{GOOD}\n" != pieces[0]
    assert own.usage == Usage(1, 100, 10)


def test_what_a_server_refuses_is_left_out(model, gateway):
    model.says(f"Here you are:\n```json\n{GOOD}\n```\nEnjoy!")
    model.refuses = ["response_format", "stream_options", "max_completion_tokens"]
    own = gateway("azure", base_url=f"{model.url}/openai/deployments/old")

    assert len(own.ask("write", PARTS)[0]) == 1
    assert model.heard[-1].body.keys() == {"model", "messages", "stream", "max_tokens"}
    assert own.usage.is_estimated


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply(GOOD[:20], "cut off"), "cut off at 8,000 tokens"),
        (Reply("I cannot help with that.", "refused"), "refused to answer"),
        (Reply(GOOD, None), "broke off"),
        (Reply("Slow down", status=429), "limiting the rate"),
        (Reply(f"Incorrect API key provided: {KEY}", status=401), "refused the key"),
        (Reply("Moved", status=307), "redirects"),
        (Reply(GOOD, delay=1), "was silent for 0.3 s"),
        (Reply("x" * 100_000), "cut off"),
        (Reply("I would test it thoroughly."), "holds no JSON"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_answer_gets_a_clear_message(model, gateway, provider, reply, message):
    model.says(reply)

    with pytest.raises(ModelError, match=message) as raised:
        gateway(provider, timeout=0.3 if reply.delay else 60).ask("write", PARTS)

    assert KEY not in str(raised.value)
    assert "/elsewhere" not in [each.path for each in model.heard]


@pytest.mark.parametrize(
    ("provider", "address"),
    [
        ("editor", ""),
        ("anthropic", ""),
        ("openai", ""),
        ("local", "http://localhost.invalid/v1"),
        ("local", "http://127.0.0.1.invalid/v1"),
        ("local", "http://192.0.2.1/v1"),
    ],
)
def test_only_a_loopback_address_passes_the_closed_gate(gateway, provider, address):
    """It is refused before there is a client, so none of these is ever contacted."""
    with pytest.raises(UsageError, match=r"nothing was sent.*privacy\.local_only"):
        gateway(provider, base_url=address)


@pytest.mark.parametrize("address", ["http://127.0.0.1@a.invalid/", "http://a.invalid\\@127.0.0.1/", "127.0.0.1:1/v1"])
def test_an_address_that_could_be_read_in_two_ways_is_refused(gateway, address):
    with pytest.raises(UsageError, match="no plain address"):
        gateway(base_url=address)


def test_a_proxy_gets_nothing_that_is_meant_for_this_machine(model, gateway):
    model.says(GOOD)
    with scripted() as proxy:
        proxies = dict.fromkeys(("HTTP_PROXY", "http_proxy", "ALL_PROXY"), proxy.url) | {"NO_PROXY": "", "no_proxy": ""}
        for provider in ("local", "anthropic"):
            gateway(provider, variables=proxies).ask("write", PARTS)

    assert (len(model.heard), proxy.heard) == (2, [])


@pytest.mark.parametrize(
    "text", ["[ai]\nbase_url = 'http://a.invalid'", "[ai]\nprovider = 'openai'", "[privacy]\nlocal_only = false"]
)
def test_a_project_can_name_no_endpoint_and_open_no_gate(gateway, tmp_path, text):
    (tmp_path / "testcarve.toml").write_text(text)

    with pytest.raises(UsageError, match="a project cannot set"):
        gateway()


def test_a_missing_key_is_named_and_the_editors_comes_first(model, gateway):
    model.says(GOOD)
    with pytest.raises(UsageError, match="set OPENAI_API_KEY"):
        gateway("openai", variables={"OPENAI_API_KEY": ""})

    gateway("local", Line(key="from-the-editor"), variables={"TESTCARVE_AI_KEY": KEY}).ask("write", PARTS)

    assert model.heard[0].headers["authorization"] == "Bearer from-the-editor"


def test_recorded_values_and_secrets_stay_out_and_the_shown_prompt_is_the_sent_one(model, gateway):
    source = f"""
        print("first-seen-here-7")
        DB_PASSWORD: str = "first-seen-here-7"
        key = os.environ.get("SHOP_API_KEY", "fallback-key-123")
        const apiKey string = "go-secret-12345"
        const API_KEY: &str = "rust-secret-123";
        def login(user, password: str, note="{KEY}"): ...
    """
    parts = [
        Part("Source", source + "tasmania"),
        Part("Calls", "greet('wilhelmina')", "recorded", is_needed=False),
        Part("Failure", "'wilhelmina' != 'tasmania'", "output"),
        Part("Too long", "x" * 70_000, is_needed=False),
    ]
    model.says(GOOD)
    own = gateway(recorded={"wilhelmina", "tasmania"})
    own.ask("write", parts)

    for value in ("wilhelmina", "first-seen", "fallback-key", "go-secret", "rust-secret", KEY, "xxxx"):
        assert value not in model.everything()
    assert "password: str, note" in model.heard[0].prompt
    assert "'…' != 'tasmania'" in model.heard[0].prompt
    with pytest.raises(UsageError, match=r"ai\.allow_execution_data"):
        own.ask("write", [Part("Calls", "f(1)", "recorded")])
    with pytest.raises(UsageError, match=r"ai\.max_prompt"):
        own.ask("write", [Part("Source", "x" * 70_000)])

    gateway(allow_execution_data=True).ask("write", parts[1:])
    with pytest.raises(PromptShown) as shown:
        gateway(line=Line(only_shows=True), allow_execution_data=True).ask("write", parts[1:])
    assert len(model.heard) == 2
    assert "greet('wilhelmina')" in shown.value.user
    assert [each["content"] for each in model.heard[1].body["messages"]] == [shown.value.system, shown.value.user]
