"""Numbers and tables as the docs print them."""

import math
from collections.abc import Iterable, Sequence


def digits(value: float, count: int = 3) -> str:
    """The value to this many significant digits, with commas between thousands."""
    rounded = float(f"{value:.{count}g}")
    places = count - 1 - math.floor(math.log10(abs(rounded))) if rounded else 0
    return f"{rounded:,.{max(places, 0)}f}"


def span(values: Iterable[float], count: int = 2) -> str:
    ordered = sorted(values)
    return f"{digits(ordered[0], count)} to {digits(ordered[-1], count)}"


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        if len(cells) != len(head):
            raise ValueError(f"{cells} does not fit under {head}")
        return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells)

    return "\n".join([line(head), "|" + "---|" * len(head), *map(line, rows)])


def with_best(cells: Sequence[str], values: Sequence[float], best: float) -> list[str]:
    return [f"**{cell}**" if value == best else cell for cell, value in zip(cells, values)]
