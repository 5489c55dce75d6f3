"""Spells the helper through which a test answers what the code sends with `http` or `https`."""

from textwrap import dedent, indent

from testcarve.languages.javascript.render.code import INDENT, flat
from testcarve.languages.javascript.render.frameworks import Framework
from testcarve.languages.javascript.render.scope import Scope

ANSWERING = "answerWith"
CLIENTS = ("node:http", "node:https")

_HELPER = """
    /** Whatever the module is asked to send goes to `answer`, with its method, address and body. */
    async function {name}(client{any}, answer{any}) {{
      const server{any} = {http}.createServer(async (request, response) => {{
        const address = `${{request.headers.host}}${{request.url}}`;
        const {{ status, type, text }} = answer(request.method, address, await {read}(request));
        response.writeHead(status, {{ "content-type": type, connection: "close" }}).end(text);
      }});
      await {once}(server.listen(0, "127.0.0.1").unref(), "listening");
      const redirected = () => {connect}(server.address().port, "127.0.0.1");
      {spy};
    }}"""


def answering_text(scope: Scope, framework: Framework) -> str:
    text = (
        dedent(_HELPER)
        .lstrip()
        .format(
            name=ANSWERING,
            any=": any" * framework.is_typed,
            http=scope.imported("node:http", "*", "http"),
            once=scope.imported("node:events", "once"),
            read=scope.imported("node:stream/consumers", "text", "textOf"),
            connect=scope.imported("node:net", "connect"),
            spy=flat(framework.spy(scope, "client.Agent.prototype", "createConnection", "redirected")),
        )
    )
    return indent(text, INDENT)
