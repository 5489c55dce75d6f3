"""Writes random functions in which every step is seen by `w`, the World of exercise.py."""

import random
from itertools import count

_NAMES = ("a", "b", "c")


def module(seed, functions):
    return "\n\n".join(_Writer(random.Random(f"{seed}/{n}")).definition(f"f{n}") for n in range(functions)) + "\n"


def _indented(lines):
    return [f"    {line}" for line in lines]


class _Writer:
    def __init__(self, draw):
        self._draw = draw
        self._numbers = count()
        self._kind = draw.choice(["plain", "plain", "generator", "coroutine", "async generator"])
        self._is_nested = False  # in a lambda, a comprehension or an inner function

    def definition(self, name):
        body = ["a, b, c = w.value(), w.value(), w.value()", *self._block(2, False, 3)]
        body += ["yield a"] if "generator" in self._kind else [f"return {self._expression(2)}"]
        return "\n".join([f"{'async ' * self._is_async()}def {name}(w, given):", *_indented(body)])

    def _is_async(self):
        return self._kind in ("coroutine", "async generator") and not self._is_nested

    def _nested(self, write):
        outer, self._is_nested = self._is_nested, True
        text = write()
        self._is_nested = outer
        return text

    def _expression(self, depth):
        draw, n = self._draw, next(self._numbers)
        if depth <= 0:
            return draw.choice([*_NAMES, "given", f"w.value({n})", f"w.value({n})", "w.part", f"w[{n}]"])

        def e():
            return self._expression(depth - draw.choice([1, 1, 2]))

        def inner():
            return self._nested(e)

        forms = [
            lambda: f"({e()} and {e()})",
            lambda: f"({e()} or {e()})",
            lambda: f"({e()} and {e()} or {e()})",
            lambda: f"(({e()} or {e()}) and\n {e()})",
            lambda: f"(not {e()})",
            lambda: f"({e()} if {e()} else {e()})",
            lambda: f"(w.value() < {e()} < w.value())",
            lambda: f"(w.value() + {e()})",
            lambda: f"w.call({e()}, key={e()})",
            lambda: f"w.call(*w.items({n}), {e()}, **{{'key': {e()}}})",
            lambda: f"(w\n .chain({e()})\n .chain(key={e()})\n .call())",
            lambda: f"[{inner()} for x in w.items({n}) if {inner()}]",
            lambda: f"{{{n}: {inner()} for x in w.items({n}) for y in w.items() if x if {inner()}}}",
            lambda: f"any({inner()} for x in w.items({n}))",
            lambda: f"(lambda x, y=w.value(): {inner()})({e()})",
            lambda: f"len(sorted(w.items({n}), key=w.rank))",
            lambda: f"f'{{w.value({n})!r}}'",
        ]
        if not self._is_nested:
            forms.append(lambda: f"({draw.choice(_NAMES)} := {e()})")
            forms += [lambda: f"(yield {e()})"] * 2 * ("generator" in self._kind)
            forms += [lambda: f"(yield from w.items({n}))"] * (self._kind == "generator")
            forms += [lambda: f"(await w.later({e()}))"] * 3 * self._is_async()
        return draw.choice(forms)()

    def _block(self, depth, in_loop, most=2):
        return [line for _ in range(self._draw.randint(1, most)) for line in self._statement(depth, in_loop)]

    def _statement(self, depth, in_loop):
        draw, n = self._draw, next(self._numbers)
        name, prefix = draw.choice(_NAMES), "async " * (self._is_async() and draw.random() < 0.5)

        def e():
            return self._expression(draw.choice([0, 1, 2, 2]))

        def part(head, loop=in_loop):
            return [head, *_indented(self._block(depth - 1, loop))]

        def maybe(head):
            return part(head) if draw.random() < 0.5 else []

        simple = [
            lambda: [f"{name} = {e()}"],
            lambda: [f"{name} = {e()}"],
            lambda: [e()],
            lambda: [f"w.part += {e()}"],
            lambda: [f"assert {e()}, {e()}"],
            lambda: [f"if {e()}:", f"    raise KeyError({n})"],
            lambda: [f"if {e()}: return {'' if self._kind == 'async generator' else e()}"],
            lambda: [f"if {e()}: {draw.choice(['break', 'continue']) if in_loop else 'pass'}"],
            lambda: [f"{name} = given = None", f"w.value({n})"],
            lambda: ["w.call(sorted(locals()))" if draw.random() < 0.2 else "pass"],
        ]
        compound = [
            lambda: part(f"if {e()}:") + maybe(f"elif {e()}:") + maybe("else:"),
            lambda: part(f"while w.again() and {e()}:", True) + maybe("else:"),
            lambda: part(f"{prefix}for {name} in w.{'stream' if prefix else 'items'}({n}):", True) + maybe("else:"),
            lambda: part("try:") + part("except KeyError as error:") + maybe("except Exception:") + maybe("else:"),
            lambda: part("try:") + maybe("except ValueError:") + part("finally:"),
            lambda: part(f"{prefix}with w.manager({e()}) as {name}{draw.choice(['', ', w.manager()'])}:"),
            lambda: [
                "match w.shape():",
                *_indented(part(f"case [x, y] if {e()}:") + part("case {'k': x} | (1 as x):") + maybe("case _:")),
            ],
            lambda: [
                f"def g{n}(x):",
                *_indented([f"nonlocal {name}", *self._nested(lambda: self._block(depth - 1, False))]),
                f"{name} = g{n}({e()})",
            ],
        ]
        is_simple = depth <= 0 or draw.random() < 0.3
        return draw.choice(simple if is_simple else compound[: -1 if self._is_nested else None])()
