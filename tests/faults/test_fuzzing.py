"""Mangled input is read or refused, within the caps of fuzzing.py. No text of a trace becomes code or leads outside."""

import pytest

import jvm_projects
from node_projects import with_packages
from projects import REPOSITORY

_PYTHON = """
    import enum, os, time
    from dataclasses import dataclass
    from decimal import Decimal

    class Size(enum.Enum):
        BIG = 1

    @dataclass
    class Line:
        name: str
        size: Size

    class Cart:
        def __init__(self, owner):
            self.owner, self.lines = owner, []

        def add(self, line, *, tags=()):
            if not line.name:
                raise ValueError("no name")
            self.lines.append(line)
            return {"tags": set(tags), "price": Decimal("1.5"), "raw": b"a"}

    def save(path, mailer):
        with open(path) as file:
            return mailer.send(file.read(), os.environ.get("SHOP"), time.time())
"""
_PYTHON_RUN = """
    import contextlib, os
    from app import *

    class Mailer:
        def send(self, *words):
            return "sent"

    cart = Cart("Ada")
    cart.add(Line("tea", Size.BIG), tags=("hot",))
    with contextlib.suppress(ValueError):
        cart.add(Line("", Size.BIG))
    save(os.path.abspath("../outside/note.txt"), Mailer())
"""
_JAVASCRIPT = """
    const fs = require("node:fs");
    class Cart {
      constructor(owner) { this.owner = owner; this.lines = []; }
      add(line, more) {
        if (!line.name) throw new RangeError("no name");
        return this.lines.push(line) + more.size;
      }
    }
    function save(path, mailer) {
      return mailer.send(fs.readFileSync(path, "utf8"), process.env.SHOP, Date.now());
    }
    module.exports = { Cart, save };
"""
_JAVASCRIPT_RUN = """
    const { Cart, save } = require(process.cwd() + "/app.js");
    const cart = new Cart("Ada");
    cart.add({ name: "tea", at: new Date(5), like: /t+/g, big: 5n, raw: Buffer.from("a") }, new Map([["a", NaN]]));
    try { cart.add({ name: "" }, new Set()); } catch {}
    save(__dirname + "/note.txt", new (class Mailer { send() { return "sent"; } })());
"""
_JAVA = """
    package shop;
    import java.math.BigDecimal;
    import java.time.LocalDate;
    import java.util.*;
    public class Cart {
        public enum Size { BIG }
        public record Line(String name, Size size, BigDecimal price, LocalDate day, char mark, long count) {}
        public interface Mailer { String send(String text); }
        private final List<Line> lines = new ArrayList<>();
        private final Mailer mailer;
        public Cart(Mailer mailer) { this.mailer = mailer; }
        public String add(Line line, Map<String, Double> tags) {
            if (line.name().isEmpty()) throw new IllegalArgumentException("no name");
            lines.add(line);
            return mailer.send(line.name() + tags.size());
        }
    }
"""
_JAVA_RUN = """
    Cart cart = new Cart(new Cart.Mailer() { public String send(String text) { return "sent"; } });
    for (String name : List.of("tea", "")) try {
        var line = new Cart.Line(name, Cart.Size.BIG, BigDecimal.ONE, LocalDate.of(2020, 1, 2), 'x', 5);
        cart.add(line, Map.of("a", 1.5));
    } catch (IllegalArgumentException refused) {}
"""


def python(project):
    project.write({"app.py": _PYTHON, "../outside/run.py": _PYTHON_RUN}).variables["PYTHONPATH"] = str(project.root)
    return "python", "../outside/run.py"


def javascript(project):
    with_packages(project, "mocha").write({"app.js": _JAVASCRIPT, "../outside/run.js": _JAVASCRIPT_RUN})
    return "node", "../outside/run.js"


def java(project):
    jvm_projects.with_maven(project, "junit5", "mockito").write({"src/main/java/shop/Cart.java": _JAVA})
    return jvm_projects.driver(project, _JAVA_RUN)


def fuzz(project, reader, seed, rounds):
    project.patience = 1800
    assert project.run("python", str(REPOSITORY / "tests" / "fuzzing.py"), reader, str(seed), str(rounds)).stdout == ""


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize("reader", ["stack_traces", "model_replies"])
@pytest.mark.parametrize(("seed", "rounds"), [(0, 150), slow(1000, 1000)])
def test_texts(project, reader, seed, rounds):
    fuzz(project, reader, seed, rounds)


@pytest.mark.slow
def test_repetitions(project):
    fuzz(project, "repetitions", 0, 500)


@pytest.mark.parametrize("language", [python, javascript, java])
@pytest.mark.parametrize(("seed", "rounds"), [(0, 60), slow(1000, 1000)])
def test_traces(project, language, seed, rounds):
    command = language(project.write({"../outside/note.txt": "hello"}))
    project.testcarve("record", "--", *command, SHOP="corner")

    fuzz(project, "traces", seed, rounds)
