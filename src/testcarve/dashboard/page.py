"""Puts the page together as one document, which loads nothing else.

The page reaches the outside only through `transport`, which the script that is given here defines:

    transport.live                        whether the answers can change, and runs be started
    transport.request(name, parameters)   a promise of what `Api.answer` returns
    transport.followTheme(setDark)        if it has one, the page's theme is the host's
"""

import base64
import hashlib
import html
import json
import time
from importlib.resources import files
from string import Template

import msgspec

from testcarve.health.markdown import markdown
from testcarve.health.overview import Overview
from testcarve.health.protection import Protection

_SCRIPTS = ("dom.js", "figures.js", "charts.js", "summary.js", "tests.js", "files.js", "source.js", "main.js")


class Page(msgspec.Struct, frozen=True):
    html: str
    policy: str  # its Content-Security-Policy, which the document also carries


def build_page(
    transport: str, connect: str = "'none'", fallback: str = "", data: object = None, more_style: str = ""
) -> Page:
    """`connect` is where the transport may connect to. `fallback` is shown where scripts are off."""
    style = _asset("page.css") + more_style
    script = "\n".join([transport, *map(_asset, _SCRIPTS)])
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; img-src data:; "
        f"connect-src {connect}; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    # With no "<", nothing in the data can end its element.
    embedded = json.dumps(msgspec.to_builtins(data)).replace("<", r"\u003c")
    document = Template(_asset("page.html")).substitute(
        policy=policy, style=style, script=script, data=embedded, fallback=html.escape(fallback)
    )
    return Page(document, policy)


def served_page() -> Page:
    return build_page(_asset("transports/http.js"), "'self'", "This page needs JavaScript. Try `testcarve status`.")


def editor_page() -> Page:
    return build_page(_asset("transports/webview.js"), more_style=_asset("sidebar.css"))


def standalone_page(overview: Overview, protection: Protection) -> str:
    """A report is made to be passed on, so it holds none of the project's source files."""
    answers = {"overview": overview, "protection": protection, "pulse": {"stamp": "", "made": time.time()}}
    return build_page(_asset("transports/embedded.js"), fallback=markdown(overview, protection), data=answers).html


def _asset(name: str) -> str:
    return files("testcarve.dashboard").joinpath("assets").joinpath(name).read_text("utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
