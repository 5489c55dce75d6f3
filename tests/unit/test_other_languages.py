"""The trace format, the model and the carver serve more than Python: these traces are written out by hand."""

import json

import pytest

from testcarve.carve.drafting import Drafter
from testcarve.carve.ranking import rank_calls
from testcarve.carve.shrinking import timeless
from testcarve.choose.naming import subject
from testcarve.model.catalog import Catalog
from testcarve.model.scenarios import Clock, Invoke, Let, Patch
from testcarve.model.trace import Parameter
from testcarve.model.values import Answer, Build, Known, Member, Named, Number, Reply, StandIn, Table, Var
from testcarve.record.reading import read_evidence
from testcarve.record.trust import digest


@pytest.fixture
def carve(tmp_path):
    def carve(language, path, records, catalog):
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text("// the source\n")
        source = {"r": "source", "path": path, "module": "m", "digest": digest([b"// the source"])}
        lines = [{"r": "header", "format": 1, "language": language}, source, *records]
        (tmp_path / "trace").mkdir()
        (tmp_path / "trace/1.jsonl").write_text("\n".join(map(json.dumps, lines)))
        evidence = read_evidence(tmp_path, [tmp_path / "trace"])
        assert evidence.notices == ()
        drafter = Drafter(evidence, catalog)
        ranked, obstacles = rank_calls(evidence, drafter, lambda process, call: True)
        best = {name: next(drafter.drafts(found[0].process, found[0].call)) for name, found in ranked.items()}
        steps = {subject(evidence.symbols[name]): timeless(draft.scenario).steps for name, draft in best.items()}
        return steps, obstacles

    return carve


def symbol(path, module, name, role, *parameters, drive="plain"):
    lines = {"first_line": 1, "last_line": 1, "digest": "", "parameters": [{"name": name} for name in parameters]}
    return {"r": "symbol", "id": f"{path}::{name}", "name": f"{module}:{name}", "role": role, "drive": drive} | lines


def call(number, path, name, **fields):
    return {"r": "call", "id": number, "end": number + 5, "symbol": f"{path}::{name}", "outermost": True} | fields


def test_javascript_calls_are_carved(carve):
    path, module = "src/cart.ts", "./cart"

    def cart(*lines):
        fields = [["#lines", {"t": "known", "kind": "map", "args": [{"t": "table", "entries": list(lines)}]}]]
        return {"t": "instance", "id": 1, "type": f"{module}:Cart", "fields": fields, "whole_history": True}

    big = {"t": "number", "text": "0x20000000000001"}
    undefined = {"t": "known", "kind": "undefined"}
    reply = {"t": "foreign", "id": 2, "type": "globalThis:Response"}
    effects = [
        {"at": 31, "kind": "network", "target": "globalThis.fetch", "awaited": True, "args": ["/pay"], "answer": reply},
        {"at": 32, "kind": "object", "on": 2, "member": "ok", "access": "get", "answer": True},
    ]
    records = [
        symbol(path, module, "Cart.constructor", "constructor"),
        symbol(path, module, "Cart.add", "method", "sku", "cents"),
        symbol(path, module, "Cart.#sum", "method"),
        symbol(path, module, "Cart.checkOut", "method", drive="await"),
        call(10, path, "Cart.constructor", receiver=cart(), result=None),
        call(
            20,
            path,
            "Cart.add",
            receiver=cart(),
            args=[["sku", "tea"], ["cents", big]],
            receiver_after=cart(["tea", big]),
            result=undefined,
        ),
        call(30, path, "Cart.checkOut", receiver=cart(["tea", big]), effects=effects, result="paid"),
        call(33, path, "Cart.#sum", receiver=cart(["tea", big]), result=big, parent=30, end=34, outermost=False),
    ]

    steps, obstacles = carve("javascript", path, records, Catalog(public={f"{module}:Cart": "shop:Cart"}))

    assert obstacles == {f"{path}::Cart.#sum": "it is private"}
    assert steps["cart_check_out"] == (
        Invoke("call", Named("shop:Cart"), bind="cart"),
        Invoke("method", Var("cart"), "add", ("tea", Number("0x20000000000001"))),
        Let("response", StandIn((Reply("ok", "get", (Answer((), True),)),))),
        Patch(
            "fetch",
            "globalThis.fetch",
            StandIn((Reply("", "call", (Answer(("/pay",), Var("response")),), awaited=True),)),
            "network",
        ),
        Invoke("method", Var("cart"), "checkOut", drive="await"),
    )


def test_java_calls_are_carved(carve):
    path, package = "src/main/java/hotel/Desk.java", "hotel"
    day = {"t": "known", "kind": "date", "args": [2024, 5, 1]}
    rooms = {"t": "foreign", "id": 3, "type": "hotel:Rooms"}
    desk = {"t": "instance", "id": 1, "type": "hotel:Desk", "fields": [["rooms", rooms]]}
    gold = {"t": "member", "type": "hotel:Guest.Tier", "names": ["GOLD"]}
    stay = {"t": "instance", "id": 2, "type": "hotel:Stay", "fields": [["arrival", day], ["tier", gold]]}
    effects = [
        {"at": 11, "kind": "clock", "target": "java.time.LocalDate.now", "answer": day},
        {"at": 12, "kind": "object", "on": 3, "member": "free", "answer": {"t": "table", "entries": [[12, False]]}},
    ]
    records = [
        {"r": "type", "name": "hotel:Stay", "origin": "project", "form": "record", "fields": ["arrival", "tier"]},
        symbol(path, package, "Desk.book", "method", "stay") | {"id": f"{path}::Desk.book(Stay)"},
        symbol(path, package, "Desk.audit", "method") | {"id": f"{path}::Desk.audit()", "private": True},
        call(
            10,
            path,
            "Desk.book(Stay)",
            receiver=desk,
            args=[["stay", stay]],
            effects=effects,
            raised={"t": "error", "type": "hotel:FullException", "args": ["no room"]},
        ),
        call(20, path, "Desk.audit()", receiver=desk, result=None),
    ]
    names = ("hotel:Desk", "hotel:Stay", "hotel:Guest.Tier", "hotel:FullException")
    catalog = Catalog(
        public={name: name for name in names},
        constructors={"hotel:Desk": (Parameter("rooms"),), "hotel:Stay": (Parameter("arrival"), Parameter("tier"))},
        private_prefixes=(),
    )

    steps, obstacles = carve("java", path, records, catalog)

    first_of_may = Known("date", (2024, 5, 1))
    assert obstacles == {f"{path}::Desk.audit()": "it is private"}
    assert steps["desk_book"] == (
        Let("rooms", StandIn((Reply("free", "call", (Answer((), Table(((12, False),))),)),))),
        Let("desk", Build("hotel:Desk", (Var("rooms"),))),
        Let("stay", Build("hotel:Stay", (first_of_may, Member("hotel:Guest.Tier", ("GOLD",))))),
        Clock("java.time.LocalDate", first_of_may),
        Invoke("method", Var("desk"), "book", (Var("stay"),), raises="hotel:FullException"),
    )
