"""Whatever a request or a row holds stays data in a test's source."""

import ast
from types import SimpleNamespace
from urllib.parse import parse_qsl, unquote, urlsplit

from hypothesis import given, settings
from hypothesis import strategies as st

from testcarve.languages.python.render.module import trial_module
from testcarve.languages.python.render.scope import Scope
from testcarve.languages.python.style import Style
from testcarve.model.scenarios import Ask, Let, Scenario
from testcarve.model.services import Service
from testcarve.model.values import Access, Joined, Named, Var

SERVICE = Service("flask", "shop", Named("shop:app"))
TEXTS = st.text(st.sampled_from("a {}'\"\\\n\0%?#&=é"), min_size=1, max_size=8)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXTS, TEXTS, TEXTS, TEXTS)
def test_text_around_a_token_is_sent_as_it_was(segment, value, before, key):
    first = Ask("request", "/token", "POST", bind="reply")
    token = Let("token", Var("reply", (Access("reply", "json"), Access("index", key))))
    header = Joined((before, Var("token")))
    ask = Ask(
        "request", Joined((f"/x{segment}/", Var("token"))), "GET", query=(("q", value),), headers=(("x", header),)
    )
    scenario = Scenario("shop.py::f", (first, token, ask), service=SERVICE)
    source, _ = trial_module(scenario, Scope({"shop"}, Style(framework="pytest")), "final")
    sent, names = [], {}
    exec(compile(ast.Module(ast.parse(source).body[-1:], []), "test", "exec"), names)

    def get(url, headers):
        sent.extend((unquote(urlsplit(url).path), parse_qsl(urlsplit(url).query), headers))

    names["test_trial"](SimpleNamespace(get=get, post=lambda url: SimpleNamespace(json={key: "T"})))

    assert sent == [f"/x{segment}/T", [("q", value)], {"X": f"{before}T"}]
