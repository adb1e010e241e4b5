"""Measurements, their targets, and the Markdown tables that show them."""
import statistics
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


@dataclass
class Series:
    """One measurement a round."""
    values: list[float] = field(default_factory=list)

    def add(self, value: float) -> None:
        self.values.append(value)

    def median(self) -> float:
        return statistics.median(self.values)

    def show(self, unit: str) -> str:
        text = f"{number(self.median())} {unit}".rstrip()
        low, high = number(min(self.values)), number(max(self.values))
        return text if low == high else f"{text} ({low}–{high})"


def series_by_name() -> defaultdict[str, Series]:
    return defaultdict(Series)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |")
    print(flush=True)


class Results:
    """Gathers the rows of a section, and the verdicts of all."""

    def __init__(self) -> None:
        self.rows: list[list[str]] = []
        self.verdicts: list[bool] = []
        self.skipped: list[str] = []

    def verdict(self, is_met: bool) -> str:
        self.verdicts.append(is_met)
        return "met" if is_met else "**missed**"

    def skip(self, what: str) -> None:
        print(f"bench: skipping {what}", file=sys.stderr)
        self.skipped.append(what)

    def plain(self, figure: str, ours: Series, unit: str) -> None:
        self.rows.append([figure, ours.show(unit), "", "", "", ""])

    def at_most(self, figure: str, ours: Series, unit: str, limit: float) -> None:
        self.rows.append([figure, ours.show(unit), "", "", f"≤ {number(limit)} {unit}".rstrip(),
                          self.verdict(ours.median() <= limit)])

    def beside(self, figure: str, ours: Series, peer: str, theirs: Series, unit: str,
               limit: float | None = None) -> None:
        """`limit` is the most that the ratio of the medians may be."""
        if not theirs.values:
            return
        ratio = ours.median() / theirs.median()
        row = [figure, ours.show(unit), f"{peer}: {theirs.show(unit)}", show_ratio(ratio)]
        if limit is None:
            self.rows.append([*row, "", ""])
        else:
            self.rows.append([*row, f"≤ {show_ratio(limit)}", self.verdict(ratio <= limit)])

    def end_section(self) -> None:
        if self.rows:
            print_table(["figure", "sps", "peer or floor", "ratio", "target", "verdict"], self.rows)
        self.rows = []


def show_ratio(ratio: float) -> str:
    return f"1/{number(1 / ratio)}" if 0 < ratio <= 0.5 else number(ratio)
