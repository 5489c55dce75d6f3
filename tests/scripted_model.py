"""A model on the loopback interface that gives prepared replies, in the protocols of the real providers.

The paths, headers and events are those that the `openai` and `anthropic` SDKs send and parse.
"""

import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from textwrap import dedent
from typing import NamedTuple

_CHAT = re.compile(r"/(v1|openai/v1|openai/deployments/[\w-]+)/chat/completions(\?api-version=[\w-]+)?$")


class Reply(NamedTuple):
    text: str = ""
    ending: str | None = "done"  # or "cut off", "refused", or None to hang up
    status: int = 200
    delay: float = 0


class Heard(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]


def tests(*codes):
    return json.dumps({"tests": [{"name": "", "code": dedent(code)} for code in codes]})


tests.__test__ = False


def rewrites(**codes):
    return json.dumps({"rewrites": [{"test": name, "why": "Better.", "code": dedent(c)} for name, c in codes.items()]})


def fix(wrong, path, old, new):
    return json.dumps({"fixes": [{"why": "So.", "wrong": wrong, "edits": [{"path": path, "old": old, "new": new}]}]})


def _pieces(text):
    return [text[at : at + 40] for at in range(0, len(text), 40)]


def _chat_events(reply, body):
    def chunk(choices, **more):
        head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": body["model"]}
        return None, head | {"choices": choices, **more}

    yield chunk([], prompt_filter_results=[])  # as Azure begins
    field = "refusal" if reply.ending == "refused" else "content"
    for piece in _pieces(reply.text):
        yield chunk([{"index": 0, "delta": {"role": "assistant", field: piece}, "finish_reason": None}])
    if reply.ending:
        yield chunk([{"index": 0, "delta": {}, "finish_reason": "length" if reply.ending == "cut off" else "stop"}])
        if body.get("stream_options", {}).get("include_usage"):
            yield chunk([], usage={"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110})
        yield None, "[DONE]"


def _message_events(reply, body):
    def event(kind, **fields):
        return kind, {"type": kind, **fields}

    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"], "content": []}
    yield event("message_start", message=message | {"usage": {"input_tokens": 100, "output_tokens": 1}})
    yield event("content_block_start", index=0, content_block={"type": "text", "text": ""})
    yield event("ping")
    for piece in _pieces(reply.text):
        yield event("content_block_delta", index=0, delta={"type": "text_delta", "text": piece})
    if reply.ending:
        reason = {"done": "end_turn", "cut off": "max_tokens", "refused": "refusal"}[reply.ending]
        yield event("content_block_stop", index=0)
        yield event("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": 10})
        yield event("message_stop")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model, body = self.server.model, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model.heard.append(Heard(self.path, {name.lower(): value for name, value in self.headers.items()}, body))
        events = _message_events if self.path == "/v1/messages" else _chat_events if _CHAT.match(self.path) else None
        if refused := next((name for name in model.refuses if name in body), None):
            reply = Reply(f"Invalid parameter: '{refused}' is not supported with this model.", status=400)
        else:
            reply = model.next_reply(model.heard[-1]) if events else Reply("no such path", status=404)
        time.sleep(reply.delay)
        with suppress(ConnectionError):
            self.send_response(reply.status)
            self.send_header("Content-Type", "text/event-stream" if reply.status == 200 else "application/json")
            self.send_header("retry-after-ms", "1")
            self.send_header("Location", f"{model.url}/elsewhere")
            self.end_headers()
            if reply.status != 200:
                self.wfile.write(json.dumps({"type": "error", "error": {"message": reply.text}}).encode())
                return
            for name, data in events(reply, body):
                text = data if isinstance(data, str) else json.dumps(data)
                self.wfile.write((f"event: {name}\n" * bool(name) + f"data: {text}\n\n").encode())

    def log_message(self, *_):
        pass


class ScriptedModel:
    def __init__(self, url):
        self.url, self.heard, self.refuses, self._replies = url, [], [], [Reply("nothing is scripted", status=400)]

    def says(self, *replies):
        """The last one is given again and again. A function gets the prompt."""
        self._replies = [Reply(each) if isinstance(each, str) else each for each in replies]
        self.heard.clear()

    def next_reply(self, heard):
        reply = self._replies.pop(0) if self._replies[1:] else self._replies[0]
        return Reply(reply(heard.prompt)) if callable(reply) else reply

    def variables(self, provider="local", **settings):
        url = self.url + "/v1" * (provider in ("local", "openai"))
        named = {"provider": provider, "model": "scripted", "base_url": url} | settings
        own = {f"TESTCARVE_AI_{name.upper()}": str(value) for name, value in named.items()}
        return own | {"PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}

    def everything(self):
        return json.dumps([each.body for each in self.heard], ensure_ascii=False)


@contextmanager
def scripted():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.model = ScriptedModel(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.model
        finally:
            server.shutdown()
