"""Objects made by history, by the driver, and held in module-level state."""

import pytest

SOURCE = """
    import abc
    from dataclasses import dataclass, field
    from datetime import datetime

    VAT = 0.2
    handlers = {}
    _issued = 0


    @dataclass
    class Basket:
        owner: str
        created: datetime = field(default_factory=datetime.now)
        _items: list = field(default_factory=list)

        def __post_init__(self):
            if not self.owner:
                raise ValueError("a basket needs an owner")

        def put(self, name):
            self._items.append(name)
            return self

        def __len__(self):
            return len(self._items)

        def __contains__(self, name):
            return name in self._items


    def new_basket(owner):
        return Basket(owner.title())


    class Vector:
        __slots__ = ("x", "y")

        def __init__(self, x, y):
            self.x, self.y = x, y

        def __add__(self, other):
            return Vector(self.x + other.x, self.y + other.y)

        def __rmul__(self, factor):
            return Vector(factor * self.x, factor * self.y)

        def __iadd__(self, other):
            self.x += other.x
            return self


    class Thermostat:
        def __init__(self):
            self._target = 20
            self.mode = "heat"

        @property
        def target(self):
            return self._target

        @target.setter
        def target(self, degrees):
            self._target = min(degrees, 30)

        def action(self, reading):
            if self.mode == "off":
                return "idle"
            return "on" if reading < self._target else "wait"


    class Ledger:
        def __init__(self):
            self.saved, self._draft = [], None

        def __enter__(self):
            self._draft = []
            return self

        def add(self, amount):
            self._draft.append(amount)

        def __exit__(self, *error):
            self.saved.append(sum(self._draft))


    class Report(abc.ABC):
        title = "untitled"

        def __init__(self, width):
            self._width = width

        @abc.abstractmethod
        def rows(self): ...

        def render(self):
            return [self.title.upper(), *(row.rjust(self._width) for row in self.rows())]


    def gross(net):
        return round(net * (1 + VAT), 2)


    def register(name, handler):
        handlers[name.lower()] = handler


    def dispatch(name, payload):
        return handlers[name](payload) if name in handlers else "unknown"


    def next_ticket():
        global _issued
        _issued += 1
        return f"T-{_issued:03}"


    def greeting(user):
        return f"{user.name} ({user.role.name.lower()})"


    def safely(store, key):
        try:
            return store.fetch(key)["value"] + 1
        except KeyError:
            store.report(f"missing {key}")
            return 0


    def area(size):
        return size.width * size.height
"""

DRIVER = """
    import enum
    from collections import namedtuple

    import shop

    basket = shop.new_basket("ada").put("tea").put("pot")
    print(len(basket), "tea" in basket, "jam" in basket)
    try:
        shop.Basket("")
    except ValueError as error:
        print(error)
    vector = 2 * (shop.Vector(1, 2) + shop.Vector(3, 5))
    vector += shop.Vector(10, 0)

    thermostat = shop.Thermostat()
    thermostat.target = 35
    print(thermostat.target, thermostat.action(25))
    thermostat.mode = "off"
    print(thermostat.action(25))

    ledger = shop.Ledger()
    with ledger:
        ledger.add(3)
        ledger.add(4)

    class Sales(shop.Report):
        title = "sales"

        def rows(self):
            return ["a", "bb"]

    print(Sales(4).render(), shop.gross(10))
    shop.VAT = 0.05
    print(shop.gross(30))
    shop.register("Ping", lambda payload: payload * 2)
    print(shop.dispatch("ping", 4), shop.dispatch("pong", 4), shop.next_ticket(), shop.next_ticket())

    Role = enum.Enum("Role", "ADMIN GUEST")

    class User:
        name = property(lambda self: "Bo")
        role = Role.GUEST

    class Store:
        def fetch(self, key):
            return {"a": {"value": 41}}[key]

        def report(self, problem):
            print(problem)

    print(shop.greeting(User()), shop.safely(Store(), "a"), shop.safely(Store(), "b"))
    print(shop.area(namedtuple("Size", "width height")(3, 4)))
"""


def test_objects_are_rebuilt_through_public_names(each_project):
    project = each_project
    report = project.write({"shop.py": SOURCE}).carve(DRIVER)

    assert {f["symbol"]: f["reason"] for f in report["functions"] if f["status"] == "skipped"} == {}
    project.hand_over().pytest()
    assert not project.misses(
        "shop.py",
        ("owner.title()", "owner"),
        ("needs an owner", "is empty"),
        ("self._items.append(name)", "pass"),
        ("name in self._items", "True"),
        ("self.y + other.y", "self.y - other.y"),
        ("factor * self.y", "self.y"),
        ("self.x += other.x", "pass"),
        ("min(degrees, 30)", "degrees"),
        ('return "idle"', 'return "on"'),
        ("sum(self._draft)", "len(self._draft)"),
        (".rjust(", ".ljust("),
        ("1 + VAT", "1 - VAT"),
        ("name.lower()] = handler", "name] = handler"),
        ("handlers[name](payload)", "handlers[name](0)"),
        ("_issued += 1", "_issued = 1"),
        ("role.name.lower()", "role.name"),
        ('["value"] + 1', '["value"]'),
        ('store.report(f"missing {key}")', "pass"),
        ("size.width * size.height", "size.width + size.height"),
    )
    for private in ("_items", "_target", "_draft", "_width", "_issued"):
        with project.edited("shop.py", private, f"{private}_renamed"):
            project.pytest()


@pytest.mark.slow
def test_small_records_are_written_out_and_plain_values_compared_by_equality(project):
    source = """
        from dataclasses import dataclass
        from decimal import Decimal

        @dataclass(frozen=True)
        class Item:
            name: str
            price: Decimal

        def parse(text):
            return [Item(name, Decimal(price)) for name, price in map(str.split, text.split(","))]

        class Shelf:
            def __init__(self, items):
                self._prices = {item.name: item.price for item in items}

            def capped(self, name, most):
                return min(self._prices[name], most)
        """
    driver = "from shelf import *\nShelf(parse('tea 3.50,jam 2.25')).capped('tea', Decimal('3.00'))\n"

    project.write({"shelf.py": source}).carve(driver, "shelf.py::Shelf.capped")

    assert 'Item("tea", Decimal("3.50"))' in project.read("tests/test_shelf.py")
    with project.edited("shelf.py", ", most)\n", ", most) + 0\n"):
        project.pytest()


@pytest.mark.slow
def test_a_hash_is_held_against_that_of_a_like_object(project):
    source = """
        class Cell:
            def __init__(self, row, column):
                self._place = row, column

            def __hash__(self):
                return hash(self._place)
        """

    project.write({"grid.py": source}).carve("import grid\n{grid.Cell(1, 2)}\n")

    assert project.misses("grid.py", ("hash(self._place)", "id(self)")) == []
    with project.edited("grid.py", "hash(self._place)", "hash(self._place[::-1])"):
        project.pytest()
