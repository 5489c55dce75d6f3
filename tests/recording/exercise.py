"""Calls each function of a random module, and prints all that it did. Usage: exercise.py FILE CALLS [metered|calm]

Most calls repeat one path, to make the function hot while it has branches left that it has never taken.
"""

import ast
import gc
import inspect
import random
import sys
import types
import zlib
from functools import cache

VARIED = 40
FAILING = 0.02  # the share of steps that raise
log = []


class Value:
    def __init__(self, world):
        self.world, self.name = world, len(log)

    def __repr__(self):
        log.append(f"repr {self.name}")
        return "value"

    def __bool__(self):
        return self.world.step(f"bool {self.name}") < 0.5

    def __lt__(self, other):
        return self.world.value("compared")

    __gt__ = __add__ = __lt__

    def __del__(self):
        log.append(f"del {self.name}")


class Manager(Value):
    def __enter__(self):
        return self.world.value("enter")

    def __exit__(self, kind, error, trace):
        return self.world.value(f"exit {kind}")

    async def __aenter__(self):
        return await self.world.later("enter")

    async def __aexit__(self, kind, error, trace):
        return await self.world.later(f"exit {kind}")


class World:
    def __init__(self, draws):
        self._draws = iter(draws)

    def step(self, what):
        log.append(what)
        draw = next(self._draws, 0.9)
        if draw < FAILING:
            raise (KeyError if draw < FAILING / 2 else ValueError)(what)
        return draw

    def value(self, what=None):
        self.step(f"value {what}")
        return Value(self)

    __getitem__ = value
    part = property(value, lambda self, new: self.step("set"))

    def call(self, *args, **named):
        return self.value([shown(arg) for arg in (*args, *named.values())])

    def chain(self, *args, **named):
        self.call(*args, **named)
        return self

    def again(self):
        return self.step("again") < 0.6

    def items(self, what=None):
        while self.step(f"item {what}") < 0.6:
            yield Value(self)

    async def stream(self, what):
        while self.again():
            yield await self.later(what)

    def rank(self, item):
        return self.step("rank")

    def shape(self):
        return [[1, 2], {"k": 3}, 1, None][int(self.step("shape") * 4)]

    def manager(self, what=None):
        return Manager(self)

    @types.coroutine
    def later(self, what):
        yield "paused"
        return self.value(shown(what))


def shown(value):
    if isinstance(value, dict):
        value = list(value.values())
    return list(map(shown, value)) if isinstance(value, list) else getattr(value, "name", value)


@cache
def columns(code, offset):
    return list(code.co_positions())[offset // 2][1:] if sys.version_info >= (3, 11) else ()


def drive(running, world):
    sent = None
    while world.step("resume") < 0.89:
        log.append(f"yielded {shown(running.send(sent))}")
        sent = Value(world) if inspect.isgenerator(running) else None
    running.throw(KeyError("thrown"))


def finish(awaitable):
    try:
        while True:
            awaitable.send(None)
    except StopIteration as stop:
        return stop.value


def call(function, draws):
    world = World(draws)
    try:
        result = function(world, Value(world))
        if inspect.isasyncgen(result):
            while True:
                log.append(f"yielded {shown(finish(result.asend(None)))}")
        elif inspect.iscoroutine(result):
            result = finish(result)
        elif inspect.isgenerator(result):
            result = drive(result, world)
        log.append(f"returned {shown(result)}")
    except StopIteration as stop:
        log.append(f"stopped {shown(stop.value)}")
    except Exception as error:
        log.append(f"raised {type(error)} {list(map(shown, error.args))} during {type(error.__context__)}")
        trace = error.__traceback__
        while trace := trace.tb_next:
            code = trace.tb_frame.f_code
            log.append(f"at {code.co_name}:{trace.tb_lineno} {columns(code, trace.tb_lasti)}")


def metered(tree, path):
    from testcarve_runtime import codes
    from testcarve_runtime.outline import Outline
    from testcarve_runtime.worker.meter import Meter, Metering

    outline = Outline(tree)
    code = compile(Metering(outline).module(), path, "exec")
    functions = outline.functions.items()
    return codes.link(code, {codes.placeholder(at): Meter("", f.facts) for at, f in functions if "branches" in f.facts})


def main(path, calls, way="plain"):
    with open(path) as file:
        source = file.read()
    names = {}
    exec(metered(ast.parse(source), path) if way == "metered" else compile(source, path, "exec"), names)
    del names["__builtins__"]
    draw = random.Random(0)
    paths = [[draw.uniform(FAILING if way == "calm" else 0, 1) for _ in range(80)] for _ in range(2 * VARIED)]
    gc.disable()
    sys.unraisablehook = lambda unraisable: log.append(f"unraisable {unraisable.exc_type}")
    swapped = 0
    for name, function in names.items():
        first, checksum = function.__code__, 0
        is_hot = int(calls) and int(name[1:]) % 4 == 0
        for n in range(int(calls) if is_hot else 0):
            log.clear()
            call(function, [0.7, 0.7, 0.7, 0.7, 0.3 if n % 2 else 0.7])
            checksum = zlib.crc32(str(log).encode(), checksum)
        swapped += function.__code__ is not first
        for n, draws in enumerate(paths):
            log.clear()
            call(function, draws)
            print(name, n, *log, sep=" | ")
        print(name, "hot", checksum)
        gc.collect()
    print("swapped", swapped, file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
