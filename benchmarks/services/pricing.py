"""What the three services share: a table of products, and a little logic."""

import sqlite3
from contextlib import closing

DATABASE = "products.db"


def fill() -> None:
    with closing(sqlite3.connect(DATABASE)) as db, db:
        db.execute("CREATE TABLE IF NOT EXISTS product (id INTEGER PRIMARY KEY, name TEXT, cents INTEGER)")
        rows = [(number, f"product {number}", number * 7) for number in range(1, 1001)]
        db.executemany("INSERT OR REPLACE INTO product VALUES (?, ?, ?)", rows)


def discount(quantity: int) -> int:
    return 10 if quantity >= 10 else 5 if quantity >= 5 else 0


def quote(name: str, cents: int, quantity: int) -> dict[str, object]:
    return {"name": name, "cents": cents * quantity * (100 - discount(quantity)) // 100}


if __name__ == "__main__":
    fill()
