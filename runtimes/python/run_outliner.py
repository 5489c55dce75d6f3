"""Entry point: reads sources from standard input, each after a line with its size, and prints a line for each."""

import gc
import json
import sys
import warnings

from testcarve_runtime.units.cutting import outline

if __name__ == "__main__":
    gc.disable()
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(5000)
    while size := sys.stdin.buffer.readline():
        print(json.dumps(outline(sys.stdin.buffer.read(int(size))), separators=(",", ":")))
        gc.collect(0)
