import shutil

import pytest

RELAY = """
    import json, os, urllib.request
    import aiohttp, httpx, redis, redis.asyncio, requests
    from fastapi import FastAPI, HTTPException

    app = FastAPI()
    RATES = os.environ["RATES_URL"]
    session = requests.Session()
    cache = redis.Redis(port=int(os.environ["CACHE_PORT"]), decode_responses=True)

    @app.get("/requests")
    def by_requests(of: str):
        reply = session.post(f"{RATES}/rate", json={"of": of}, headers={"X-Api-Key": os.environ["RATES_API_KEY"]})
        if not reply.ok:
            raise HTTPException(502, "no rate")
        return reply.json()["rate"] * 2

    @app.get("/httpx")
    async def by_httpx():
        async with httpx.AsyncClient(base_url=RATES, trust_env=False) as client:
            return (await client.get("/rate", params={"of": "chf"})).json()["rate"] * 3

    @app.get("/urllib")
    def by_urllib():
        with urllib.request.urlopen(f"{RATES}/rate?of=gbp") as reply:
            return json.load(reply)["rate"] * 4

    @app.get("/aiohttp")
    async def by_aiohttp():
        async with aiohttp.ClientSession() as client, client.post(f"{RATES}/rate", json={"of": "jpy"}) as reply:
            return (await reply.json())["rate"] * 5

    @app.get("/down")
    def down():
        try:
            return requests.get(os.environ["DOWN_URL"]).text
        except requests.ConnectionError:
            return "later"

    @app.get("/redis")
    async def by_redis():
        if (known := cache.get("greeting")) is None:
            cache.set("greeting", "hello", ex=60)
        async with redis.asyncio.Redis(port=int(os.environ["CACHE_PORT"])) as client:
            visits, _ = await client.pipeline().incr("visits").expire("visits", 30).execute()
        return [known, visits]
"""

RATES = """
    import http.server, sys

    class Rates(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(404 if b"xxx" in sent else 200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(b'{"rate": 7}')
            open("../outside/asked.log", "a").write("asked")
        do_POST = do_GET

    http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Rates).serve_forever()
"""


@pytest.mark.slow
def test_calls_to_other_servers_are_answered_from_the_recording_and_asserted(service):
    if not shutil.which("redis-server"):
        pytest.skip("it needs redis-server")
    driver = """
        with (
            serving("../outside/rates.py", "PORT") as rates,
            serving("--port", "PORT", "--bind", "127.0.0.1", "--save", "", program="redis-server") as cache,
            serving(
                "-m", "uvicorn", "relay:app", "--port=PORT", RATES_URL=f"http://127.0.0.1:{rates}",
                CACHE_PORT=str(cache), DOWN_URL=f"http://127.0.0.1:{free_port()}", no_proxy="*",
            ) as port,
        ):
            ask = Browser(port)
            paths = "/requests?of=eur", "/httpx", "/urllib", "/aiohttp"
            assert [ask("GET", path) for path in paths] == [14, 21, 28, 35]
            ask("GET", "/requests?of=xxx", 502)
            assert [ask("GET", path) for path in ("/down", "/redis", "/redis")] == ["later", [None, 1], ["hello", 2]]
    """
    service.write({"relay.py": RELAY, "../outside/rates.py": RATES}).visit(driver, RATES_API_KEY="r4tes-k3y-0000-1111")
    asked = (service.outside / "asked.log").read_text()

    report = service.generate()

    assert not [notice for notice in report["notices"] if notice.startswith("no test")]
    assert (service.outside / "asked.log").read_text() == asked
    assert "r4tes-k3y-0000-1111" not in service.everything()
    service.hand_over().pytest()
    edits = [('{"of": of}', '{"for": of}'), ("X-Api-Key", "X-Key"), ("chf", "usd"), ("gbp", "usd"), ("jpy", "usd")]
    edits += [
        ("ex=60", "ex=6"),
        ('"visits", 30', '"visits", 3'),
        ("* 4", "* 2"),
        ("requests.ConnectionError", "KeyError"),
    ]
    assert not service.survivors(service.pytest, *(("relay.py", *edit) for edit in edits))
