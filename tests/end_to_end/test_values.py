"""Values and call styles that a repr or a JSON round trip would get wrong."""

import pytest

from testcarve.languages.python.worker_launch import ELSEWHERE, HERE, MORE_SEEDS

SOURCE = """
    import enum
    import functools
    import warnings
    from collections import Counter, OrderedDict
    from fractions import Fraction


    class Celsius(float):
        def label(self):
            return f"{self:.1f} C"


    class Slug(str):
        pass


    class Level(enum.IntEnum):
        LOW = 1
        HIGH = 2


    def warmer(reading, by):
        return Celsius(reading + by)


    def kind_of(text):
        return "slug" if isinstance(text, Slug) else "text"


    def slugify(text):
        return Slug(text.lower().replace(" ", "-"))


    def pairs(names):
        return {frozenset((a, b)) for a in names for b in names if a < b}


    def unique(words):
        return list(set(words))


    def raised(level):
        return Level(min(level + 1, 2))


    def share(part, whole):
        return Fraction(part, whole) * 100


    def tally(words):
        return Counter(word.casefold() for word in words).most_common(2)


    def newest_first(table):
        return OrderedDict(reversed(table.items()))


    def evens(numbers):
        return (n for n in numbers if n % 2 == 0)


    def running_mean():
        total = count = 0
        mean = None
        while True:
            total += yield mean
            count += 1
            mean = total / count


    def flatten(rows):
        for row in rows:
            yield from row


    def doubled(source):
        return [2 * item for item in source]


    def at_least(floor):
        def decorate(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs):
                return max(floor, function(*args, **kwargs))

            return wrapper

        return decorate


    @at_least(0)
    def margin(price, cost):
        return price - cost


    @functools.lru_cache
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


    def adder(step):
        return lambda n: n + step


    def counter():
        count = 0

        def bump(by=1):
            nonlocal count
            count += by
            return count

        return bump


    def describe(command):
        match command:
            case {"move": [x, y]}:
                return x * y
            case [first, *_]:
                return first
            case _:
                return None


    def old_total(prices):
        warnings.warn("old_total is going away", DeprecationWarning, stacklevel=2)
        return sum(prices)


    def summarise(rows):
        big = [row["id"] for row in rows if row["score"] > 90]
        return {"count": len(rows), "top": max(row["score"] for row in rows), "big": big}


    def quit_if(flag):
        if flag:
            raise SystemExit(4)
        return "stayed"
"""

DRIVER = """
    from things import *

    print(warmer(Celsius(20.5), 1).label(), kind_of(slugify("A b")), kind_of("x"), pairs(["a", "b", "c"]))
    print(unique(["pear", "fig", "pear"]), raised(Level.LOW), share(1, 8), tally(["A", "a", "b", "C", "c", "c"]))
    print(newest_first({"a": 1, "b": 2}), list(evens([1, 2, 3, 4])), list(flatten([[1], [2, 3]])))
    means = running_mean()
    next(means)
    print(means.send(4), means.send(8), doubled(n for n in range(1, 4)))
    means.close()
    print(margin(5, 3), margin(3, 5), fibonacci(12), adder(3)(4))
    bump = counter()
    print(bump(), bump(5), describe({"move": [2, 3]}), describe([7, 8]), describe("?"), old_total([1, 2]))
    print(summarise([{"id": n, "score": n * 37 % 101} for n in range(400)]), quit_if(False))
    try:
        quit_if(True)
    except SystemExit as stop:
        print(stop.code)
"""


@pytest.mark.slow
def test_awkward_values_are_tested_and_their_faults_caught(each_project):
    project = each_project
    report = project.write({"things.py": SOURCE}).carve(DRIVER)

    skipped = {f["symbol"]: f["reason"] for f in report["functions"] if f["status"] == "skipped"}
    assert skipped == {}
    project.hand_over()
    for seed in "123":
        project.pytest(PYTHONHASHSEED=seed)
    assert not project.misses(
        "things.py",
        ("Celsius(reading + by)", "reading + by"),
        ('"slug" if isinstance(text, Slug)', '"slug" if isinstance(text, str)'),
        ("a < b", "a <= b"),
        ("list(set(words))", "list(words)"),
        ("level + 1", "level"),
        ("* 100", "* 10"),
        (".casefold()", ""),
        ("reversed(table.items())", "table.items()"),
        ("n % 2 == 0", "n % 2"),
        ("total / count", "total"),
        ("yield from row", "yield row"),
        ("2 * item", "2 + item"),
        ("at_least(0)", "at_least(-5)"),
        ("n + step", "n * step"),
        ("count += by", "count = by"),
        ("x * y", "x + y"),
        ("> 90", "> 80"),
        ("SystemExit(4)", "SystemExit(1)"),
        ("is going away", "stays"),
    )


@pytest.mark.slow
def test_an_order_that_both_usual_replays_agree_on_and_the_run_does_not(project):
    pairs = [[f"a{n}", f"b{n}"] for n in range(40)]

    def orders(seed):
        script = f"print(*(list(set(pair))[0] for pair in {pairs}))"
        return project.run("python", "-c", script, PYTHONHASHSEED=seed).stdout.split()

    seen = zip(pairs, *map(orders, ("1", HERE.hash_seed, ELSEWHERE.hash_seed, MORE_SEEDS[-1])), strict=True)
    pair = next(pair for pair, run, here, elsewhere, last in seen if run == last != here == elsewhere)
    project.write(
        {
            "tags.py": """
                def unique(words):
                    return list(set(words))


                def summary(words):
                    return {"count": len(words) + 1, "tags": list(set(words))}
            """
        }
    )

    project.carve(f"from tags import *\nunique({pair * 2}), summary({pair})", PYTHONHASHSEED="1")

    project.hand_over()
    for seed in ("1", HERE.hash_seed):
        assert "2 passed" in project.pytest(PYTHONHASHSEED=seed).stdout
    assert not project.misses("tags.py", ("return list(set(words))", "return list(words)"), ("+ 1", "- 1"))


@pytest.mark.slow
def test_an_error_that_only_passes_through_a_return_is_tested(project):
    project.write({"sums.py": "def ratio(a, b):\n    return a // b\n"})

    report = project.carve("import sums\nsums.ratio(7, 2)\ntry: sums.ratio(7, 0)\nexcept ArithmeticError: pass")

    assert not project.misses("sums.py", ("a // b", "a // b if b else 0"))
    assert report["faults_caught"] == report["faults_sampled"]
