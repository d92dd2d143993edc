"""The project's speed targets, and the table that shows each as met or missed."""

from collections import Counter
from collections.abc import Callable, Iterator
from statistics import geometric_mean
from typing import NamedTuple

from .measurements import (
    APPS,
    BASELINES,
    COMPARED,
    ON_STATIC_DATA,
    SMALL_COLLECTIVES,
    TCP_BUSY,
    TCP_COLLECTIVES,
    TCP_GETS,
    TCP_LONG_COLLECTIVES,
    TCP_PUTS,
    TENSOR_CONVERSIONS,
    TENSOR_SETS,
    TENSOR_SUMS,
    TRANSFERS,
)
from .samples import Results


class Target(NamedTuple):
    metrics: list[str]
    figure: Callable[[Results, str], float | None]
    limit: float


def _against_own(results: Results, metric: str) -> float | None:
    return results.against_own(metric, BASELINES[metric]) if metric in BASELINES else None


_TARGETS = (
    Target(["p_pingpong_half"], Results.against_floor, 1.15),
    Target(["put_8B", "fetch_add"], Results.against_floor, 1.4),
    Target(["get_8B"], Results.against_floor, 2),
    Target(["p_stream"], Results.against_floor, 4),
    Target(TRANSFERS, Results.against_floor, 1.1),
    Target(ON_STATIC_DATA, _against_own, 1.15),
    Target(["barrier_all"], Results.against_floor, 1.3),
    Target(SMALL_COLLECTIVES, Results.against_floor, 1.4),
    Target(["sum_1024_doubles"], Results.against_peer, 0.9),
    Target(["sum_1M_floats"], Results.against_peer, 0.35),
    Target(["job_2_pes_time", "job_16_pes_time"], Results.against_peer, 0.1),
    Target(["idle_pe_resident"], Results.value, 10e6),
    Target(["crowded_barrier"], Results.against_peer, 1),
    Target(["crowded_busy_barrier"], Results.value, 200e3),
    Target(["wait_until_cpu", "wait_in_barrier_cpu"], Results.value, 0.05),
    Target(["wait_until_delay", "wait_in_barrier_delay"], Results.value, 1e6),
    Target(["tcp_p_pingpong_half", *TCP_PUTS], Results.against_floor, 1.3),
    Target([*TCP_GETS, "tcp_fetch_add"], _against_own, 1.2),
    Target(TCP_BUSY, Results.value, 100e3),
    Target(["tcp_p_stream"], Results.against_peer, 0.02),
    Target(["tcp_iput_1024x8B"], _against_own, 2),
    Target(TCP_COLLECTIVES, Results.against_peer, 1.1),
    Target(TCP_LONG_COLLECTIVES, Results.against_peer, 1.25),
    Target(["python_put_8B"], _against_own, 3),
    Target(["python_put_1MiB"], _against_own, 1.1),
    Target(["stream_enqueue", "proxy_request"], Results.value, 200),
    Target(["stream_put_1MiB"], _against_own, 1.15),
    Target(["channel_pingpong_half"], Results.against_floor, 1.15),
    Target(["channel_put_1MiB"], Results.against_floor, 1.1),
    Target(["channel_proxy_1MiB", "tcp_channel_proxy_1MiB"], _against_own, 1.25),
    Target(TENSOR_SETS, _against_own, 1.2),
    Target([*TENSOR_SUMS, *TENSOR_CONVERSIONS], _against_own, 1.5),
    Target(["session_pipeline"], Results.value, 2000),
    Target(["session_idle_cpu"], Results.value, 0.002),
    Target(["session_python_call"], _against_own, 0.333),
    Target(["session_python_64MiB"], _against_own, 0.2),
    Target(APPS, Results.against_peer, 1),
)
_TARGET_OF = {metric: target for target in _TARGETS for metric in target.metrics}
_MEANS = {"operations": (COMPARED, 0.35), "applications": (APPS, 0.5)}
_BASES: dict[object, str] = {
    Results.against_floor: "floor",
    _against_own: "own",
    Results.against_peer: "peer",
}
_ROW = "{:<30}{:>10}{:>8}{:>7}{:>7}  {:<15}{:<14}{}"


def _quantity(metric: str, value: float | None) -> str:
    if value is None:
        return "-"
    if metric.endswith("_cpu"):
        return f"{value:.1%}"
    if metric.endswith("_resident"):
        return f"{value / 1e6:.1f} MB"
    size, unit = (1e6, "ms") if value >= 1e6 else (1e3, "us") if value >= 1e3 else (1, "ns")
    return f"{value / size:.1f} {unit}"


def _ratio(value: float | None) -> str:
    return "-" if value is None else f"{value:.{3 if value < 0.1 else 2}f}"


def _verdict(figure: float | None, limit: float) -> str:
    if figure is None:
        return "not measured"
    return "met" if figure <= limit else "MISSED"


def _row(results: Results, metric: str) -> tuple[str, ...]:
    goal = verdict = ""
    if target := _TARGET_OF.get(metric):
        base = _BASES.get(target.figure)
        goal = f"{target.limit:g} x {base}" if base else _quantity(metric, target.limit)
        verdict = _verdict(target.figure(results, metric), target.limit)
    against_peer, peer = results.best_peer(metric)
    ratios = map(
        _ratio, (results.against_floor(metric), _against_own(results, metric), against_peer)
    )
    return metric, _quantity(metric, results.value(metric)), *ratios, peer, goal, verdict


def _mean_row(results: Results, kind: str) -> tuple[str, ...]:
    metrics, limit = _MEANS[kind]
    ratios = [ratio for ratio in map(results.against_peer, metrics) if ratio is not None]
    mean = geometric_mean(ratios) if ratios else None
    name, goal = f"geomean of {len(ratios)} {kind}", f"{limit:g} x peer"
    return name, "", "", "", _ratio(mean), "", goal, _verdict(mean, limit)


def table(results: Results, metrics: list[str]) -> Iterator[str]:
    rows = [_row(results, metric) for metric in metrics]
    rows += [_mean_row(results, kind) for kind, (of, _) in _MEANS.items() if {*of} <= {*metrics}]
    heading = ("metric", "median", "/floor", "/own", "/peer", "best peer", "at most", "")
    yield from (_ROW.format(*row).rstrip() for row in (heading, *rows))
    verdicts = Counter(row[-1] for row in rows)
    met, missed, unknown = (verdicts[word] for word in ("met", "MISSED", "not measured"))
    yield f"targets: {met} met, {missed} missed, {unknown} not measured"
