"""Runs Isomem, the floor and the packaged peers in turn, and prints ratios and targets."""

import argparse
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import contenders
from .contenders import FLOOR, OURS, Contender, RunError, note
from .measurements import (
    APPS,
    BASELINES,
    JOBS,
    METRICS,
    ON_CHANNELS,
    ON_DEVICE,
    ON_SESSIONS,
    ON_TENSORS,
    PYTHON,
    cpus,
    time_app,
    time_channels,
    time_device,
    time_operations,
    time_python,
    time_sessions,
    time_tensors,
)
from .plot import plot
from .report import table
from .samples import Results, Sample


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--rounds", type=int, default=5, metavar="N", help="runs of each contender (default: 5)")
    add("--only", default="", metavar="REGEX", help="measure only the metrics that match")
    add("--scale", type=float, default=1, help="multiplies the iteration counts")
    add("--no-peers", action="store_true", help="compare with the floor alone")
    add("--open-mpi", type=Path, metavar="PREFIX", help="an Open MPI in place of conda-forge's")
    add("--plot", type=Path, metavar="FILE", help="draw the ratios to the peers there, as SVG")
    add("--isomem", type=Path, required=True, metavar="PREFIX", help="set by ./dev")
    add("--work", type=Path, required=True, metavar="FOLDER", help="set by ./dev")
    arguments = parser.parse_args()

    if arguments.rounds < 1 or not arguments.scale > 0:
        parser.error("--rounds and --scale must be above zero")
    try:
        matching = {name for name in METRICS if re.search(arguments.only, name)}
    except re.error as error:
        parser.error(f"--only is not a regular expression: {error}")
    if not matching:
        parser.error(f"--only matches none of: {' '.join(METRICS)}")
    matching |= {BASELINES.get(name, name) for name in matching}
    arguments.metrics = [name for name in METRICS if name in matching]
    return arguments


def _excuse(contender: Contender, error: RunError) -> None:
    """A peer that fails is left out of that measurement, and the run goes on."""
    if contender.name in (OURS, FLOOR):
        raise SystemExit(f"bench: {contender.name} failed: {error}")
    note(f"{contender.name} failed and is left out of this measurement: {error}")


def _build(field: list[Contender]) -> list[Contender]:
    built = []
    for contender in field:
        try:
            contender.build()
            built.append(contender)
        except RunError as error:
            _excuse(contender, error)
    return built


def _measure(field: list[Contender], arguments: argparse.Namespace) -> Results:
    metrics, rounds, scale = arguments.metrics, arguments.rounds, arguments.scale
    prefix = arguments.isomem.resolve()
    runs: list[Callable[[Contender], dict[str, Sample]]]
    runs = [
        partial(time_operations, metrics=metrics, scale=scale, tcp=tcp) for tcp in (False, True)
    ]
    runs += [job.run for job in JOBS if set(job.metrics) & set(metrics)]
    if set(PYTHON) & set(metrics):
        runs.append(partial(time_python, prefix=prefix, scale=scale))
    if set(ON_DEVICE) & set(metrics):
        runs.append(partial(time_device, metrics=metrics, scale=scale))
    if set(ON_CHANNELS) & set(metrics):
        runs.append(partial(time_channels, metrics=metrics, scale=scale))
    if set(ON_TENSORS) & set(metrics):
        runs.append(partial(time_tensors, metrics=metrics, scale=scale))
    if set(ON_SESSIONS) & set(metrics):
        runs.append(partial(time_sessions, prefix=prefix, metrics=metrics, scale=scale))
    runs += [partial(time_app, metric=name) for name in APPS if name in metrics]
    turns = [(run, contender) for run in runs for contender in field]
    results = Results()
    for number in range(1, rounds + 1):
        note(f"round {number} of {rounds}")
        for run, contender in turns.copy():
            try:
                results.add(contender.name, run(contender))
            except RunError as error:
                _excuse(contender, error)
                turns.remove((run, contender))
    return results


def main() -> None:
    arguments = _arguments()
    if len(cpus()) < 2:
        raise SystemExit("bench: the benchmarks need two CPUs, and this process may use only one")
    work = arguments.work.resolve()
    field = [contenders.isomem(arguments.isomem, work), contenders.floor(work)]
    if not arguments.no_peers:
        field += contenders.peers(arguments.open_mpi, work)
    field = _build(field)
    note(f"measuring {', '.join(contender.name for contender in field)}")
    results = _measure(field, arguments)
    print(*table(results, arguments.metrics), sep="\n")
    if arguments.plot:
        arguments.plot.write_text(plot(results))


if __name__ == "__main__":
    main()
