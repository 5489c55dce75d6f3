"""Converts a stream of documents that never repeats. The argument is the number of rounds."""

import random
import sys
import zlib

import markdown

WORDS = ("river", "stone", "ledger", "signal", "orchard", "copper", "window", "harbour", "thread", "meadow")
INLINE = ("{}", "{}", "{}", "*{}*", "**{}**", "`{}`", "[{}](https://example.com/page)", "{} &amp;", "<b>{}</b>")


def document(draw: random.Random) -> str:
    def words(count: int) -> str:
        return " ".join(draw.choice(INLINE).format(draw.choice(WORDS)) for _ in range(count))

    blocks = [
        f"## {words(3)}",
        words(40),
        "\n".join(f"- {words(5)}" for _ in range(4)),
        "\n".join(f"{n}. {words(4)}" for n in range(1, 4)),
        f"> {words(12)}",
        f"```python\nprint({draw.random()})\n```",
        "a | b\n--|--\n" + "\n".join(f"{words(1)} | {words(2)}" for _ in range(3)),
        f"{words(6)}[^1]\n\n[^1]: {words(5)}",
    ]
    draw.shuffle(blocks)
    return "\n\n".join([f"# {words(2)}", *blocks])


def main(rounds: int) -> None:
    draw, checksum = random.Random(1), 0
    for _ in range(rounds):
        html = markdown.markdown(document(draw), extensions=["tables", "fenced_code", "footnotes", "toc"])
        checksum = zlib.crc32(html.encode(), checksum)
    print(checksum)


main(int(sys.argv[1]))
