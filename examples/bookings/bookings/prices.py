PEAK = range(9, 17)


def price(hour: int) -> int:
    return 30 if hour in PEAK else 18
