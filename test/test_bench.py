"""The benchmarks give every metric, and the report judges samples fairly. Nothing is timed here."""

from xml.etree import ElementTree

import pytest

from bench import contenders
from bench.contenders import FLOOR, OURS
from bench.measurements import (
    APP_PROGRAMS,
    JOBS,
    METRICS,
    ON_CHANNELS,
    ON_DEVICE,
    ON_SESSIONS,
    ON_TENSORS,
    OPERATIONS,
    PYTHON,
    TCP_OPERATIONS,
    time_device,
    time_python,
    time_sessions,
)
from bench.plot import plot
from bench.report import table
from bench.samples import Results, Sample, parse
from jobs import LAYOUTS
from outcomes import success


def row(metric, **samples):
    results = Results()
    for name, sample in samples.items():
        results.add({"ours": OURS, "floor": FLOOR}.get(name, name), {metric: sample})
    return " ".join(list(table(results, [metric]))[1].split())


def test_the_tcp_operations_check_out_and_match_the_reports_list(isomem):
    program = isomem.compile("bench/shmem_bench.c")
    job = isomem.run(2, program, "tcp", 0.0001, env={"ISOMEM_TRANSPORTS": "tcp"}, timeout=200)
    assert (job.returncode, job.stderr) == (0, "")
    assert sorted(parse(job.stdout)) == sorted(TCP_OPERATIONS)


def test_the_operations_check_out_and_match_the_reports_list(isomem):
    job = isomem.run(2, isomem.compile("bench/shmem_bench.c"), 0.0001, timeout=200)
    assert (job.returncode, job.stderr) == (0, "")
    assert sorted(parse(job.stdout)) == sorted(OPERATIONS)


@pytest.mark.plain_only
@pytest.mark.parametrize("kind", {job.mode: job for job in JOBS}.values(), ids=lambda job: job.mode)
def test_each_whole_job_gives_its_metrics(isomem, kind):
    job = isomem.run(kind.pes, isomem.compile("bench/job_bench.c"), kind.mode)
    assert (job.returncode, job.stderr) == (0, "")
    assert set(parse(job.stdout)) == set(kind.outputs) - {"time"}


@pytest.mark.plain_only
def test_the_python_benchmark_gives_its_metrics(isomem, tmp_path):
    pytest.importorskip("numpy")
    ours = contenders.isomem(isomem.prefix, tmp_path)
    ours.folder.mkdir()
    assert list(time_python(ours, isomem.prefix, 0.001)) == PYTHON


@pytest.mark.plain_only
def test_the_device_benchmark_gives_its_metrics(isomem, tmp_path):
    ours = contenders.isomem(isomem.prefix, tmp_path)
    ours.folder.mkdir()
    assert list(time_device(ours, METRICS, 0.001)) == ON_DEVICE


@pytest.mark.plain_only
def test_the_channel_benchmark_checks_out_and_gives_its_metrics(isomem):
    kernel = isomem.compile("bench/channel_kernel.cpp", "-O0", "-c")
    program = isomem.compile("bench/channel_bench.c", kernel, "-O0", "-lstdc++")
    on_node = isomem.run(2, program, 0.001)
    over_tcp = isomem.run(2, program, "tcp", 0.001, env={"ISOMEM_TRANSPORTS": "tcp"})
    assert sorted(parse("\n".join(success(on_node) + success(over_tcp)))) == sorted(ON_CHANNELS)


@pytest.mark.plain_only
def test_the_tensor_benchmark_checks_out_and_gives_its_metrics(isomem):
    done = isomem.run(2, isomem.compile("bench/tensor_bench.c"), 0.001)
    assert sorted(parse("\n".join(success(done)))) == sorted(ON_TENSORS)


@pytest.mark.plain_only
def test_the_session_benchmarks_check_out_and_give_their_metrics(isomem, tmp_path):
    pytest.importorskip("numpy")
    ours = contenders.isomem(isomem.prefix, tmp_path)
    ours.folder.mkdir()
    assert list(time_sessions(ours, isomem.prefix, METRICS, 0.001)) == ON_SESSIONS


@pytest.mark.plain_only
@pytest.mark.parametrize("name", APP_PROGRAMS)
def test_an_application_matches_its_serial_solution(isomem, name):
    done = isomem.run(4, isomem.compile(f"bench/{name}.c", "-O2"), env=LAYOUTS["pairs"])
    assert list(parse("\n".join(success(done)))) == [name]


def test_the_plot_has_a_bar_for_what_a_peer_has_run():
    results = Results()
    results.add(OURS, {"app_bfs": Sample(1), "put_8B": Sample(20), "get_8B": Sample(1)})
    results.add("peer", {"app_bfs": Sample(100), "put_8B": Sample(10)})
    _, faster, slower = ElementTree.fromstring(plot(results)).findall("{*}rect")
    assert int(faster.get("x")) + int(faster.get("width")) == int(slower.get("x"))
    assert (faster.get("width"), slower.get("width")) == ("300", "45")


def test_a_sample_is_dropped_if_the_cpus_moved_during_it():
    assert parse("a\t5\t70\t80\nnoise\nb\t5\t70\t400\n") == {"a": Sample(5, 70)}


def test_a_target_is_met_up_to_its_limit():
    floor = Sample(100, 70)
    assert row("get_8B", ours=Sample(200, 70), floor=floor).endswith("2.00 - - 2 x floor met")
    assert row("get_8B", ours=Sample(201, 70), floor=floor).endswith("2.01 - - 2 x floor MISSED")


@pytest.mark.parametrize(
    ("metric", "baseline"),
    [
        ("global_put_8B", "put_8B"),
        ("tcp_get_1MiB", "tcp_put_1MiB"),
        ("tcp_fetch_add", "tcp_put_8B"),
        ("tcp_iput_1024x8B", "tcp_put_8KiB"),
    ],
)
def test_a_metric_is_judged_against_our_own_like_one(metric, baseline):
    results = Results()
    results.add(OURS, {metric: Sample(300), baseline: Sample(100)})
    judged = list(table(results, [metric]))[1].split()
    assert (judged[4], judged[-2:]) == ("3.00", ["own", "MISSED"])


def test_samples_at_different_distances_are_not_compared():
    assert row("get_8B", ours=Sample(1, 70), floor=Sample(9, 400)).endswith("not measured")


def test_the_fastest_peer_sets_the_bar():
    judged = row("sum_1M_floats", ours=Sample(10), slow=Sample(100), fast=Sample(20))
    assert judged.endswith("0.50 fast 0.35 x peer MISSED")


def test_nothing_is_met_without_a_sample():
    assert list(table(Results(), METRICS))[-1].startswith("targets: 0 met, 0 missed,")
