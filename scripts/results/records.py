"""Reads the recorded runs, and remembers what a passage took from them."""

import csv
import json
import statistics
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
RECORDED = ROOT / "results" / "recorded"


@cache
def read_csv(run: str, name: str) -> list[dict[str, str]]:
    with open(RECORDED / run / name, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@dataclass
class Trial:
    """A row of a run's summary.csv."""

    records: "Records"
    run: str
    row: dict[str, str]

    def __getitem__(self, metric: str) -> float:
        """The mean of a metric. The passage's note will cover its interval."""
        mean = float(self.row[f"{metric}_mean"])
        ends = [self.row[f"{metric}_ci_{end}"] for end in ("low", "high")]
        self.records.samples.add(int(self.row["samples"]))
        if all(ends) and ends[0] != ends[1]:
            margin = max(abs(float(end) / mean - 1) for end in ends)
            self.records.margins[self.run, self.row["trial_id"], metric] = margin
        return mean

    def peek(self, metric: str) -> float:
        """The mean of a metric that only serves to choose among trials."""
        return float(self.row[f"{metric}_mean"])

    def compile_s(self) -> float:
        key = (self.row["trial_id"], "compile")
        phases = read_csv(self.run, "phases.csv")
        own = (row for row in phases if (row["trial_id"], row["phase"]) == key)
        return statistics.mean(float(row["end_s"]) - float(row["start_s"]) for row in own)


class Records:
    """The recorded runs, as one passage reads them. A run is named as `machine/name`."""

    def __init__(self) -> None:
        self.runs: set[str] = set()
        self.samples: set[int] = set()
        self.margins: dict[tuple[str, str, str], float] = {}

    def all(self, run: str, **values: object) -> list[Trial]:
        """The trials with these values. An engine that lacks a parameter counts as having it."""
        self.runs.add(run)
        rows = read_csv(run, "summary.csv")
        wanted = values.items()
        own = (row for row in rows if all(row[name] in (str(value), "") for name, value in wanted))
        return [Trial(self, run, row) for row in own]

    def one(self, run: str, **values: object) -> Trial:
        trials = self.all(run, **values)
        if len(trials) != 1:
            raise LookupError(f"{run} has {len(trials)} trials with {values}, where one is quoted")
        return trials[0]

    def manifest(self, run: str) -> Any:
        self.runs.add(run)
        return json.loads((RECORDED / run / "run.json").read_text(encoding="utf-8"))

    def data_set(self, run: str, name: str) -> Any:
        return next(data for data in self.manifest(run)["data_sets"] if data["name"] == name)

    def note(self) -> str:
        """Says which runs were read, and how sure the means taken from them are."""
        text = "From " + ", ".join(f"`{run}`" for run in sorted(self.runs)) + "."
        if self.samples:
            least, most = min(self.samples), max(self.samples)
            count = str(least) if least == most else f"{least} to {most}"
            text += " One sample each." if most == 1 else f" Means of {count} samples."
        if self.margins:
            margins = [100 * margin for margin in self.margins.values()]
            middle, widest = statistics.median(margins), max(margins)
            text += f" The median 95 % interval is ±{middle:.0f} %, and the widest ±{widest:.0f} %."
        return f"<sub>{text}</sub>"


def least(trials: Iterable[Trial], metric: str = "total_ms") -> Trial:
    return min(trials, key=lambda trial: trial.peek(metric))
