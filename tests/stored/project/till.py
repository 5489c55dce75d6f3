import os
import time
from decimal import Decimal


class Till:
    def __init__(self, opening):
        self.total = Decimal(opening)

    def take(self, amount):
        if amount <= 0:
            raise ValueError("nothing to take")
        self.total += amount
        return self.total


def receipt(lines):
    return {"shop": os.environ.get("SHOP", "none"), "day": int(time.time() // 86400), "lines": len(lines)}
