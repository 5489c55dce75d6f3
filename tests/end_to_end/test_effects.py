"""Effects are pinned, asserted where they matter, and never happen twice."""

import pytest

SOURCE = """
    import argparse
    import asyncio
    import json
    import logging
    import os
    import random
    import shutil
    import sqlite3
    import subprocess
    import sys
    import time
    from concurrent.futures import ThreadPoolExecutor
    from datetime import datetime, timezone
    from pathlib import Path
    from secrets import token_hex
    from urllib.error import HTTPError
    from urllib.request import urlopen

    REGION = os.environ.get("SHOP_REGION", "eu")
    log = logging.getLogger(__name__)


    def bucket():
        return f"files-{REGION}"


    def stamp():
        return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H")


    def expired(issued_at, lifetime):
        return time.time() - issued_at > lifetime


    def retry(action, attempts):
        for attempt in range(attempts):
            try:
                return action()
            except ConnectionError:
                time.sleep(0.02 * 2**attempt)
        return None


    def deal(cards, count):
        deck = list(cards)
        random.shuffle(deck)
        return deck[:count]


    def session_name(user):
        return f"{user}-{token_hex(4)}"


    def load_settings():
        with open("settings.json") as file:
            return json.load(file)["retries"] + 1


    def nickname():
        return (Path.home() / ".nickname").read_text().strip()


    def archive(folder):
        target = folder / "old"
        target.mkdir(exist_ok=True)
        logs = sorted(folder.glob("*.log"))
        for file in logs:
            shutil.move(file, target / file.name)
        return [file.name for file in logs]


    def size_or_zero(path):
        return os.path.getsize(path) if os.path.exists(path) else 0


    def mark_paid(path, customer):
        with sqlite3.connect(path) as db:
            return db.execute("UPDATE invoice SET paid = 1 WHERE customer = ?", (customer,)).rowcount


    def status_of(url):
        try:
            with urlopen(url, timeout=5) as response:
                return json.loads(response.read())["state"]
        except HTTPError as error:
            return f"error {error.code}"


    def _length(url):
        with urlopen(url) as response:
            return len(response.read())


    def total_length(urls):
        with ThreadPoolExecutor(2) as pool:
            return sum(pool.map(_length, urls))


    def touch_remotely(script):
        return subprocess.check_output(["sh", script], text=True).strip().upper()


    def confirm(question):
        return input(f"{question} ").lower().startswith("y")


    def audit(amount):
        if amount > 100:
            log.warning("large payment of %s", amount)


    async def transfer(pool, amount):
        async with pool.acquire() as connection:
            await connection.execute("debit", amount)
            await asyncio.sleep(0.05)
            return await connection.balance() - amount


    async def basket_price(shop, skus):
        return sum(await asyncio.gather(*(shop.price(sku) for sku in skus)))


    async def last_of(stream):
        async for item in stream:
            last = item
        return last


    def switch_to(mode):
        os.environ["SHOP_MODE"] = mode.title()


    def shouted_input():
        return [line.rstrip().upper() for line in sys.stdin]


    def main():
        parser = argparse.ArgumentParser()
        parser.add_argument("name")
        parser.add_argument("--times", type=int, default=1)
        options = parser.parse_args()
        print(options.name * options.times, file=sys.stderr)
"""

DRIVER = """
    import asyncio, contextlib, io, os, sqlite3, sys, threading, time
    from http.server import BaseHTTPRequestHandler, HTTPServer
    from pathlib import Path

    import chores

    here = Path(__file__).resolve().parent
    os.chdir(here)
    os.environ["HOME"] = str(here / "home")
    (here / "home").mkdir()
    (here / "home/.nickname").write_text("ada\\n")
    Path("settings.json").write_text('{"retries": 2}')
    (here / "logs").mkdir()
    for name in ("a.log", "b.log", "keep.txt"):
        (here / "logs" / name).write_text(name)
    (here / "remote.sh").write_text("echo ran >> ran.txt; echo done")
    with contextlib.closing(sqlite3.connect("shop.db")) as db, db:
        db.execute("CREATE TABLE invoice (customer, paid)")
        db.executemany("INSERT INTO invoice VALUES (?, 0)", [("acme",), ("zed",)])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(404 if "gone" in self.path else 200)
            self.end_headers()
            self.wfile.write(b'{"state": "up"}')

        def log_message(self, *args):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    base = f"http://127.0.0.1:{server.server_port}"
    failures = [ConnectionError(), ConnectionError()]

    def flaky():
        if failures:
            raise failures.pop()
        return "through"

    class Connection:
        async def execute(self, *args): ...

        async def balance(self):
            return 50

    class Pool:
        @contextlib.asynccontextmanager
        async def acquire(self):
            yield Connection()

    print(chores.bucket(), chores.stamp(), chores.expired(time.time() - 100, 60), chores.expired(time.time(), 60))
    print(chores.retry(flaky, 3), chores.deal("abcdef", 2), chores.session_name("bo"), chores.load_settings())
    print(chores.nickname(), chores.archive(here / "logs"), chores.mark_paid(str(here / "shop.db"), "acme"))
    print(chores.size_or_zero(str(here / "settings.json")), chores.size_or_zero(str(here / "none")))
    print(chores.status_of(base), chores.status_of(f"{base}/gone"), chores.total_length([base, f"{base}/b"]))
    sys.stdin = io.StringIO("Yes\\n")
    print(chores.touch_remotely("remote.sh"), chores.confirm("Go?"), asyncio.run(chores.transfer(Pool(), 8)))

    class Shop:
        async def price(self, sku):
            return {"tea": 2, "pot": 30}[sku]

    async def readings():
        yield 3
        yield 4

    print(asyncio.run(chores.basket_price(Shop(), ["tea", "pot"])), asyncio.run(chores.last_of(readings())))
    sys.stdin = io.StringIO("a\\nb\\n")
    print(chores.shouted_input(), chores.switch_to("night"))
    chores.audit(500)
    chores.audit(5)
    sys.argv = ["chores", "ab", "--times", "3"]
    chores.main()
"""


@pytest.mark.slow
def test_effects_are_pinned_and_not_repeated(each_project):
    project = each_project
    project.write({"chores.py": SOURCE, "../outside/run.py": DRIVER})
    project.testcarve("record", "--", "python", "../outside/run.py", PYTHONPATH=str(project.root), SHOP_REGION="us")
    before = {path: path.read_bytes() for path in project.outside.rglob("*") if path.is_file()}

    report = project.json("generate", "--apply")

    assert {path: path.read_bytes() for path in project.outside.rglob("*") if path.is_file()} == before
    assert {f["symbol"]: f["reason"] for f in report["functions"] if f["status"] == "skipped"} == {}
    assert str(project.outside) not in project.read("tests/test_chores.py")
    project.hand_over().pytest(TZ="Pacific/Auckland")
    assert not project.misses(
        "chores.py",
        ('"SHOP_REGION"', '"REGION"'),
        ("%dT%H", "%d"),
        ("> lifetime", "> 10 * lifetime"),
        ("2**attempt", "3**attempt"),
        ("random.shuffle(deck)", "pass"),
        ("token_hex(4)", "token_hex(8)"),
        ('["retries"] + 1', '["retries"]'),
        (".read_text().strip()", ".read_text()"),
        ("shutil.move", "shutil.copy"),
        ("else 0\n", "else -1\n"),
        ("os.path.getsize(path) if", "1 if"),
        ("SET paid = 1", "SET paid = 2"),
        ("timeout=5", "timeout=50"),
        ("error {error.code}", "error"),
        ("sum(pool.map", "max(pool.map"),
        (".strip().upper()", ".strip()"),
        (".lower().startswith", ".startswith"),
        ("amount > 100", "amount > 1000"),
        ('"debit", amount', '"credit", amount'),
        ("balance() - amount", "balance() + amount"),
        ("sum(await", "max(await"),
        ("last = item", "last = 3"),
        ("mode.title()", "mode"),
        ("line.rstrip()", "line"),
        ("name * options.times", "name"),
    )
