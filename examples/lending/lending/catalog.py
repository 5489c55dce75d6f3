"""The tools that the library owns."""

import csv
from dataclasses import dataclass
from decimal import Decimal


@dataclass(frozen=True)
class Tool:
    name: str
    deposit: Decimal


def read_catalog(path):
    with open(path, newline="", encoding="utf-8") as file:
        return [Tool(row["name"].strip().lower(), Decimal(row["deposit"])) for row in csv.DictReader(file)]
