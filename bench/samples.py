"""Keeps what was measured, and compares only samples whose CPUs were about equally far apart."""

from collections import defaultdict
from statistics import median
from typing import NamedTuple

from .contenders import FLOOR, OURS

_ALIKE = 1.5  # probes within this factor mean the same placement


class Sample(NamedTuple):
    value: float
    probe: float = 0


def _alike(a: float, b: float) -> bool:
    return max(a, b) <= _ALIKE * min(a, b)


def parse(output: str) -> dict[str, Sample]:
    """The lines that harness.h describes, less those during which the CPUs moved."""
    rows = (line.split("\t") for line in output.splitlines() if line.count("\t") == 3)
    return {
        name: Sample(float(value), float(before))
        for name, value, before, after in rows
        if _alike(float(before), float(after))
    }


def _ratio(ours: list[Sample], theirs: list[Sample]) -> float | None:
    pairs = [a.value / b.value for a in ours for b in theirs if _alike(a.probe, b.probe)]
    return median(pairs) if pairs else None


class Results:
    """Each figure is Isomem's. A ratio below 1 means that it is the faster; None, no sample."""

    def __init__(self) -> None:
        self._samples: dict[str, dict[str, list[Sample]]] = defaultdict(lambda: defaultdict(list))

    def add(self, contender: str, samples: dict[str, Sample]) -> None:
        for metric, sample in samples.items():
            self._samples[metric][contender].append(sample)

    def value(self, metric: str) -> float | None:
        ours = self._samples[metric][OURS]
        return median(sample.value for sample in ours) if ours else None

    def against_floor(self, metric: str) -> float | None:
        return _ratio(self._samples[metric][OURS], self._samples[metric][FLOOR])

    def against_own(self, metric: str, baseline: str) -> float | None:
        return _ratio(self._samples[metric][OURS], self._samples[baseline][OURS])

    def best_peer(self, metric: str) -> tuple[float | None, str]:
        by_name = self._samples[metric]
        ours = by_name[OURS]
        ratios = ((_ratio(ours, by_name[name]), name) for name in set(by_name) - {OURS, FLOOR})
        known = [(ratio, name) for ratio, name in ratios if ratio is not None]
        return max(known) if known else (None, "")

    def against_peer(self, metric: str) -> float | None:
        return self.best_peer(metric)[0]
