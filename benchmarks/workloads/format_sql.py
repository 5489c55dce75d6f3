"""Formats and splits a stream of SQL statements that never repeats. The argument is the number of rounds."""

import random
import sys
import zlib

import sqlparse

TABLES = ("orders", "customers", "invoices", "stock", "events")
COLUMNS = ("id", "name", "total", "created_at", "status", "region")
STYLES = (
    {"reindent": True, "keyword_case": "upper"},
    {"reindent_aligned": True},
    {"strip_comments": True, "identifier_case": "lower"},
    {"use_space_around_operators": True, "reindent": True, "comma_first": True},
)


def statement(draw: random.Random) -> str:
    table, other = draw.sample(TABLES, 2)
    a, b, c = draw.sample(COLUMNS, 3)
    n = draw.randrange(10_000)
    return draw.choice(
        [
            f"select t.{a}, sum(o.{b}) as s from {table} t join {other} o on o.id = t.id where t.{c}>{n} group by 1",
            f"select case when {a} < {n} then 'low' else 'high' end, {b} from {table} order by {c} desc -- report",
            f"insert into {table} ({a}, {b}) values ({n}, 'row {n}'), ({n + 1}, null)",
            f"update {table} set {a} = {a}+{n} where {b} in (select {b} from {other} where {c} like 'x%')",
            f"create table {table}_{n} ({a} integer primary key, {b} varchar(40) not null /* legacy */)",
        ]
    )


def main(rounds: int) -> None:
    draw, checksum = random.Random(1), 0
    for _ in range(rounds):
        for part in sqlparse.split("; ".join(statement(draw) for _ in range(3))):
            checksum = zlib.crc32(sqlparse.format(part, **draw.choice(STYLES)).encode(), checksum)
    print(checksum)


main(int(sys.argv[1]))
