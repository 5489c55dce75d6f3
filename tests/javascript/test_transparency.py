"""Recording a Node program changes nothing that it does."""

import pytest

from node_projects import NODES, node_variables

_SYNTAX = r"""
    'use strict'
    const log = []
    class Base { constructor (a) { this.a = a } static of (a) { return new this(a) } }
    class Derived extends Base {
      #kept = { get: () => 1 }
      static count = 0
      field = () => this.a
      constructor (a, b = a * 2) { if (a < 0) throw new RangeError('early'); super(a); this.b = b }
      get sum () { return this.a + this.b + this.#kept.get() }
      set sum (value) { this.b = value }
      * [Symbol.iterator] () { const sent = yield this.a; yield * [sent, this.b]; yield }
    }
    function Old (name) { this.name = name }
    Old.prototype.greet = function () { return`hi ${this.name}` }
    const pick = ({ a, b: [c = 3, ...rest] = [], ...others }) => ({ a, c, rest, others })
    const maker = () => function () {}
    function noSemicolons (out, other) {
      let kept = other
      out.write(kept)
      kept = out
      out.write('again')
      if (other) out.write('yes'); else(out).write('no')
      outer: for (const row of [[1, 2], [3]]) for (const n of row) { if (n === 2) continue outer; out.write(n) }
      do out.write('once'); while (false)
      switch (other) { case 0: case 1: out.write('small'); break; default: }
      try { out.missing?.(); out.fail() } catch { out.write('caught') } finally { out.write('end') }
      for (var i = 0, n = ('a' in out ? 1 : 2); i < n && !(i > 5); i++);
      return(arguments.length)
    }
    async function order (name, source) {
      log.push(name + 1); await null; log.push(name + 2)
      for await (const item of source) log.push(name + item)
      return Promise.resolve(name).then((own) => log.push(own + 'then'))
    }
    function later (done) { setTimeout(() => done(null, 1, ...[2],), 0); setTimeout(() => done(), 1) }
    function take (value) { return value }
    function trace () { const inner = () => { if (log) { return new Error('here').stack } }; return inner() }
    function elsewhere (list) { return list.length > 1 && list[0] ? list.map((each) => each * 2) : Date.now() }

    const loud = (what) => () => { log.push('touched ' + what) }
    const spy = new Proxy({}, new Proxy({}, { get: (_, trap) => loud(trap)() }))
    class Loud { get size () { loud('getter')() } toString () { loud('toString')() } toJSON () { loud('toJSON')() } }
    const cycle = { get lazy () { return loud('own getter')() }, then: 1, [Symbol.iterator]: loud('iterator') }
    cycle.self = cycle
    ;[spy, new Loud(), cycle, Object.create(spy), new Map([[spy, cycle]]), '\ud800', Symbol('s')].forEach(take)

    const made = Derived.of(1)
    made.sum = 5
    try { Derived.of(-1) } catch (error) { log.push(error.message) }
    log.push(made.sum, made.field(), [...made], new Old('x').greet(), pick({ a: 1, z: 2 }))
    log.push(maker().name, made.field.name)
    log.push(noSemicolons({ write: (text) => log.push(text), fail () { throw new Error() } }, 1, 2), Object.keys(made))
    log.push(trace().split('\n').slice(0, 3), require('node:vm').runInNewContext(`(${elsewhere})([1, 2])`).join())
    Promise.all([order('a', [7, 8]), order('b', (async function * () { yield 9 })())])
      .then(() => later((...args) => { if (!args.length) console.log(JSON.stringify(log, null, 1)); log.push(args) }))
"""
_AS_MODULE = 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url); '


def both(package, *command, **variables):
    bare = package.run(*command, status=None, **variables)
    recorded = package.testcarve("record", "--", *command, status=None, **variables)
    errors, _, ours = recorded.stderr.rpartition("recorded   ")
    assert "note" not in ours, ours
    return (bare.returncode, bare.stdout, bare.stderr), (recorded.returncode, recorded.stdout, errors)


@pytest.mark.parametrize("node", NODES)
@pytest.mark.parametrize("name", ["app.cjs", "app.mjs"])
def test_output_the_order_of_promises_and_stack_traces_stay(package, name, node):
    package.write({name: _SYNTAX.replace("'use strict'", _AS_MODULE) if name.endswith("mjs") else _SYNTAX})

    bare, recorded = both(package, "node", name, **node_variables(node))

    assert bare[0] == 0, bare
    assert recorded == bare
    assert "touched" not in bare[1]
    called = {call["symbol"].partition("::")[2] for call in package.records("call")}
    assert called >= {"Derived.constructor", "Derived.sum", "Derived.field", "Old.greet", "pick", "order", "take"}


@pytest.mark.parametrize("node", NODES)
@pytest.mark.parametrize(
    "body",
    [
        "function check(n) { if (n > 1) throw new RangeError('too big'); }",
        "async function check(n) { await null; if (n > 1) throw new RangeError('too big'); }",
        "function check(n) { return Promise.reject(new RangeError('too big')); }",
        "function check(n) { console.log(n > 1 ? 'leaving' : ''); process.exit(4); }",
    ],
    ids=["thrown", "awaited", "rejected", "exit"],
)
def test_a_crash_reads_the_same(package, body, node):
    package.write({"app.js": f"{body}\nfunction main() {{ return check(2); }}\nmain();\n"})

    bare, recorded = both(package, "node", "app.js", **node_variables(node))

    assert bare[0] != 0
    assert recorded == bare
    assert len(package.records("call")) == 2


_RETURNS = """
    const closing = { [Symbol.iterator]: () => ({ next: () => ({}), return () { throw new Error('closing') } }) }
    const ways = {
      bare (n) { if (n) return; else return 1 },
      tight (n) { if(n)return"a";return},
      ended (n) {
        if (n) return
        n++
      },
      labelled () { rows: for (;;) switch (1) { case 1: while (true) { return /* here */ 2, 3 } } },
      undone () { try { for (const each of closing) return 4 } catch {} },
      replaced () { try { return 5 } finally { return 6 } },
      cancelled () { try { return 7 } finally { inner: try { return 8 } finally { break inner } } },
      unnamed () { return class {}.name },
      async awaited () { try { return await Promise.reject(9) } catch (error) { return error } },
    }
    function Other () { this.own = 1; return { other: 2 } }
    Promise.all([...Object.values(ways).map((way) => way(1)), new Other()]).then(console.log)
    """


@pytest.mark.parametrize("node", NODES)
def test_each_way_to_return_gives_what_it_gave(package, node):
    bare, recorded = both(package.write({"app.js": _RETURNS}), "node", "app.js", **node_variables(node))

    assert recorded == bare
    results = {call["symbol"].rpartition(".")[2]: call.get("result") for call in package.records("call")}
    expected = {"bare": None, "tight": "a", "ended": None, "labelled": 3, "undone": None, "replaced": 6}
    assert results.items() >= (expected | {"unnamed": "", "awaited": 9}).items()
    assert "cancelled" in results


_BUSY = """
    const tools = {}
    function Scanner () {}
    Scanner.prototype.next = function (n) {
      if (n < 0) throw new RangeError('below zero')
      return n > 5e6 ? 'rare' : n % 3
    }
    tools.scan = function (n) {
      try {
        return new Scanner().next(n)
      } catch (error) {
        return error.stack.split('\\n').slice(0, 6)
      }
    }
    function counter () {
      let total = 0
      return function add (step) {
        for (const each of [step]) total += each || 1
        return total
      }
    }
    class Base {
      constructor (n) {
        this.n = n
      }
    }
    class Box extends Base {
      #add = counter()
      constructor (n) {
        super(n)
        this.seen = [n].map((each) => (this.#add(1), tools.scan(each)))
      }
    }
    const add = counter()
    function step (n) {
      return [add(1), new Box(n).seen]
    }
    for (let n = 0; n < 1e6; n++) step(n)
    console.log(JSON.stringify([step(-1), step(6e6), tools.scan.name, Box.length]))
    """


@pytest.mark.parametrize("node", NODES)
@pytest.mark.parametrize("name", ["app.js", "app.mjs"])
def test_busy_functions_go_on_as_before_with_their_probes_off(package, name, node):
    bare, recorded = both(package.write({name: _BUSY}), "node", name, **node_variables(node))

    assert "below zero" in bare[1]
    assert recorded == bare
    (counts,) = package.records("counts")
    assert f"{name}::Scanner.next" in counts["at_least"]
    assert 1e5 < counts["calls"][f"{name}::Scanner.next"] < 1e6
    late = {each["symbol"] for each in package.records("call") if f"{name}::Scanner.next@3" in each["novel"]}
    assert {f"{name}::Scanner.next", f"{name}::Box.constructor", f"{name}::step"} <= late
    assert {f"{name}::Scanner.next@{number}" for number in (1, 3)} < {
        each["branch"] for each in package.records("reached")
    }


def test_the_program_and_its_tools_read_the_sources_as_they_are(package):
    source = "function size() { return require('node:fs').readFileSync(__filename).length; }\nconsole.log(size());\n"

    assert package.write({"app.js": source}).testcarve("record", "--", "node", "app.js").stdout == f"{len(source)}\n"


def test_a_file_that_cannot_have_probes_runs_untouched_and_is_reported(package):
    odd = "exports.f = function () { var g; function g() {} return 1; };"
    package.write({"odd.js": odd, "app.js": "function main() { console.log(require('./odd').f()); }\nmain();"})

    done = package.testcarve("record", "--", "node", "app.js")

    assert done.stdout == "1\n"
    assert "odd.js ran unrecorded" in done.stderr
