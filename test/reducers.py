"""An independent model of the built-in reducers, and seeded input for them.

reducers.py input SEED ROWS    prints unsorted KEY TAB NUMBER lines
reducers.py reduce REDUCER     reduces such lines from standard input
"""

import decimal
import random
import sys
from collections import defaultdict
from collections.abc import Callable
from decimal import Decimal

decimal.getcontext().prec = 200
decimal.getcontext().rounding = decimal.ROUND_HALF_UP


def make_number(rng: random.Random, style: int) -> str:
    """Keys of style 0 have prices; the higher the style, the more the numbers vary."""
    digits = rng.randint(1, (6, 9, 18, 24)[style])
    places = rng.randint(0, (0, 3, 5, 9)[style]) if style else 2
    number = Decimal(rng.randint(-(10**digits), 10**digits)).scaleb(-places)
    return f"{number:e}" if style == 3 and rng.random() < 0.1 else f"{number:f}"


def print_input(seed: int, rows: int) -> None:
    rng = random.Random(seed)
    for _ in range(rows):
        key = int(2 ** (rng.random() ** 2 * 11))
        print(f"{'k' * (key % 20)}{key}\t{make_number(rng, key % 4)}")


def places_of(number: Decimal) -> int:
    return max(0, -int(number.as_tuple().exponent))


def mean(numbers: list[Decimal]) -> str:
    least = max(map(places_of, numbers))
    result = (sum(numbers, Decimal(0)) / len(numbers)).quantize(Decimal(1).scaleb(-least - 12))
    return f"{result + 0:.{max(least, places_of(result.normalize()))}f}"


def column(name: str, values: list[str]) -> str:
    numbers = [Decimal(value) for value in values]
    if name.startswith("top:"):
        return ",".join(sorted(values, key=Decimal, reverse=True)[: int(name[4:])])
    ranked = sorted(numbers, key=lambda number: (number, places_of(number)))
    results: dict[str, Callable[[], str]] = {
        "count": lambda: str(len(values)),
        "sum": lambda: f"{sum(numbers, Decimal(0)):f}",
        "min": lambda: f"{min(numbers, key=lambda number: (number, -places_of(number))):f}",
        "max": lambda: f"{ranked[-1]:f}",
        "mean": lambda: mean(numbers),
        "median": lambda: mean(ranked[(len(ranked) - 1) // 2 : len(ranked) // 2 + 1]),
        "first": lambda: values[0],
        "last": lambda: values[-1],
        "distinct": lambda: str(len(set(values))),
        "collect": lambda: ",".join(values),
    }
    return results[name]()


def print_results(reducer: str) -> None:
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for line in sys.stdin:
        key, value = line.rstrip("\n").split("\t")
        groups[key].append(value)
    for key in sorted(groups):
        print(key, *(column(name, groups[key]) for name in reducer.split(",")), sep="\t")


if __name__ == "__main__":
    if sys.argv[1] == "input":
        print_input(int(sys.argv[2]), int(sys.argv[3]))
    else:
        print_results(sys.argv[2])
