"""Flask and sqlite3."""

import sqlite3
from contextlib import closing

from flask import Flask, abort, request
from pricing import DATABASE, quote

app = Flask(__name__)


@app.route("/products/<int:number>", methods=["GET", "POST"])
def product(number: int) -> dict[str, object]:
    with closing(sqlite3.connect(DATABASE)) as db:
        row = db.execute("SELECT name, cents FROM product WHERE id = ?", [number]).fetchone()
    if row is None:
        abort(404)
    return quote(*row, request.json["quantity"] if request.method == "POST" else 1)
