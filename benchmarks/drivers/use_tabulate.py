from tabulate import tabulate

ROWS = [["bolt", 120, 0.05], ["washer", 4000, 0.011], ["hinge\nbrass", None, 3.5]]
HEADERS = ["part", "count", "price"]

for style in ("simple", "grid", "pipe", "rst", "html", "latex", "tsv"):
    print(tabulate(ROWS, HEADERS, tablefmt=style))
print(tabulate([dict(zip(HEADERS, row, strict=True)) for row in ROWS], headers="keys", showindex=True))
print(tabulate({"x": [1, 22], "y": [0.5, 1e9]}, headers="keys", floatfmt=".2f", numalign="left"))
print(tabulate([["a long description of a part", 1]], maxcolwidths=[10, None], tablefmt="grid"))
print(tabulate(ROWS, missingval="?", colalign=("right", "center", "decimal")))
