"""The small project that the tests of `generate`'s options share."""

PRICES = """
    def discount(total, member=False):
        if total < 0:
            raise ValueError("a total cannot be negative")
        if member:
            return total * 90 // 100
        return total - 5 if total > 100 else total


    def label(name):
        return name.strip().title() or "Unnamed"
"""

CART = """
    class Cart:
        def __init__(self):
            self._prices = []

        def add(self, price):
            self._prices.append(price)

        def total(self):
            return sum(self._prices)
"""

APP = """
    from shop.cart import Cart
    from shop.prices import discount, label

    if __name__ == "__main__":
        cart = Cart()
        cart.add(70)
        cart.add(31)
        print(discount(cart.total()), discount(100), discount(200, member=True), label(" ada "), label(""))
        try:
            discount(-1)
        except ValueError as error:
            print(error)
"""

BREAKS = [("* 90", "* 80"), ("total > 100", "total >= 100"), (".title()", "")]


def files(under=""):
    package = {"__init__.py": "", "prices.py": PRICES, "cart.py": CART}
    return {f"{under}shop/{name}": text for name, text in package.items()} | {"app.py": APP}


def snapshot(project):
    """Every file of the project but the store's, git's and pytest's."""
    found = (path for path in project.root.rglob("*") if path.is_file())
    named = ((path.relative_to(project.root).as_posix(), path) for path in found)
    kept_by_tools = ".git/", ".testcarve/", ".pytest_cache/"
    return {name: path.read_bytes() for name, path in named if not name.startswith(kept_by_tools)}
