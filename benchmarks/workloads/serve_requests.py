"""Sends requests to a small Flask application, through its test client. The argument is the number of rounds."""

import sys
import zlib

import flask

app = flask.Flask("shop")
app.secret_key = "only for the benchmark"
stock: dict[int, dict[str, object]] = {}


@app.post("/items/<int:number>")
def add(number: int) -> object:
    stock[number] = flask.request.get_json()
    flask.session["last"] = number
    return flask.jsonify(url=flask.url_for("show", number=number)), 201


@app.get("/items/<int:number>")
def show(number: int) -> object:
    return stock.get(number) or flask.abort(404)


@app.get("/")
def index() -> object:
    page = "{% for item in items %}<li>{{ item.name }}{% endfor %} {{ session.last }}"
    return flask.render_template_string(page, items=stock.values())


def main(rounds: int) -> None:
    client, checksum = app.test_client(), 0
    for n in range(rounds):
        responses = [
            client.post(f"/items/{n % 20}", json={"name": f"item {n}", "price": n % 97}),
            client.get(f"/items/{n % 23}"),
            client.get("/"),
        ]
        checksum = zlib.crc32(b"".join(response.data for response in responses), checksum)
    print(checksum)


main(int(sys.argv[1]))
