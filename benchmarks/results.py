"""What a benchmark reports: how its figures are checked, timed and printed."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

DATABASES = ("PostgreSQL", "SQLite")

ROUNDS = 5


class WrongAnswerError(Exception):
    """A figure is worth nothing if the program measured did not do the work."""


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise WrongAnswerError(f"{what}: expected {wanted!r:.300}, found {found!r:.300}.")


def percentile(samples: Sequence[float], percent: int) -> float:
    return sorted(samples)[math.ceil(len(samples) * percent / 100) - 1]


@dataclass(frozen=True)
class Figure:
    """Its goal bounds the ratio of `value` to `baseline` or, when there is no baseline, the value itself."""

    measure: str
    value: float
    unit: str
    database: str = ""
    """One of DATABASES, or empty when none is involved."""
    against: str = ""
    """What the baseline is a figure of."""
    baseline: float | None = None
    at_most: float | None = None
    at_least: float | None = None

    @property
    def score(self) -> float:
        return self.value if self.baseline is None else self.value / self.baseline

    @property
    def goal(self) -> str:
        unit = f" {self.unit}" if self.baseline is None else "x"
        bounds = (("≤", self.at_most), ("≥", self.at_least))
        return ", ".join(f"{sign} {_number(bound)}{unit}" for sign, bound in bounds if bound is not None)

    @property
    def is_met(self) -> bool:
        low = -math.inf if self.at_least is None else self.at_least
        return low <= self.score <= (math.inf if self.at_most is None else self.at_most)


def as_markdown(figures: Sequence[Figure]) -> str:
    """A row for each measure, with the databases side by side. A figure of neither takes the first column."""
    by_measure = defaultdict(list)
    for figure in figures:
        by_measure[figure.measure].append(figure)
    rows = [["Measure", *DATABASES, "Compared with", "Goal"], ["---"] * 5]
    for measure, own in by_measure.items():
        cells = {figure.database or DATABASES[0]: _cell(figure) for figure in own}
        baselines = dict.fromkeys(f"{_number(f.baseline)} {f.unit}" for f in own if f.baseline is not None)
        compared = f"{own[0].against}: {' and '.join(baselines)}" if baselines else ""
        rows.append([measure, *(cells.get(name, "") for name in DATABASES), compared, own[0].goal])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _cell(figure: Figure) -> str:
    ratio = "" if figure.baseline is None else f" ({_number(figure.score)}x)"
    verdict = "" if not figure.goal else ", met" if figure.is_met else ", **missed**"
    return f"{_number(figure.value)} {figure.unit}{ratio}{verdict}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}" if abs(value) >= 1 else f"{value:.2g}"


def latencies_ms(asks: Sequence[Callable[[], object]], rounds: int = ROUNDS) -> list[float]:
    """Time requests as their sender sees them: one at a time, each `rounds` times."""
    latencies = []
    for ask in list(asks) * rounds:
        started = time.perf_counter()
        ask()
        latencies.append((time.perf_counter() - started) * 1000)
    return latencies
