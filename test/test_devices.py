"""How jobs that use the device heap and streams fail, end and rest, with the host as the device."""

import pytest

from jobs import LAYOUTS
from outcomes import from_each, only_line, refusal, success

NEAR_AND_FAR = pytest.mark.parametrize("layout", ["one_node", "tcp"])
MIB = 1 << 20


@pytest.fixture
def run(isomem):
    def run_scenario(*scenario, pes=2, layout="one_node", **settings):
        env = {**LAYOUTS[layout], "ISOMEM_DEVICE": "host", **settings}
        return isomem.run(pes, isomem.compile("test/programs/devices.c"), *scenario, env=env)

    return run_scenario


def test_the_setting_is_read_as_people_type_it(run):
    assert success(run("kind", ISOMEM_DEVICE=" Host ")) == from_each(2, "host")
    refusal(run("kind", ISOMEM_DEVICE="tpu"), "ISOMEM_DEVICE", "tpu", "cuda")


@NEAR_AND_FAR
@pytest.mark.parametrize(
    ("is_open", "size", "words"),
    [
        (0, 64, "the opening of the device heap"),
        (1, 64, "64 bytes on the device"),
        (1, 64 * MIB, f"{64 * MIB} bytes on the device"),
    ],
)
def test_pes_that_allocate_in_different_heaps_are_told(run, layout, is_open, size, words):
    refusal(run("different_heaps", is_open, size, layout=layout), "shmemx_malloc_in", words)


def test_a_size_that_only_one_pe_must_grow_for_is_a_mismatch(run):
    refusal(run("different_sizes"), "64 bytes on the device", f"{64 * MIB} bytes on the device")


@NEAR_AND_FAR
@pytest.mark.parametrize(("attribute", "cap"), [(0, MIB), (3 * MIB, 3 * MIB)])
def test_each_heap_has_its_own_cap(run, layout, attribute, cap):
    done = run("capped", attribute, cap, layout=layout, SHMEM_SYMMETRIC_SIZE="1M")
    assert sorted(done.stdout.splitlines()) == from_each(2, "done"), done
    only_line(done, "device_heap_size", f"{cap // MIB} MiB")


@pytest.mark.parametrize(
    "room", ["size", *(pytest.param(files, marks=pytest.mark.plain_only) for files in range(3))]
)
def test_the_heap_goes_on_after_one_pe_could_not_grow(run, room):
    done = run("one_pe_cannot_grow", room, pes=3)
    assert sorted(done.stdout.splitlines()) == from_each(3, "done"), done
    only_line(done, "PE 1", "ulimit -f" if room == "size" else "ulimit -n")


@pytest.mark.parametrize("scenario", ["free_twice", "resize_the_base"])
def test_the_blocks_of_the_library_are_not_the_programs(run, scenario):
    refusal(run(scenario, layout="tcp"), "is not the start of a live block")


@NEAR_AND_FAR
@pytest.mark.parametrize("call", ["broadcast", "reduce", "send"])
def test_a_buffer_that_leaves_the_device_heap_is_refused(run, layout, call):
    assert call in refusal(run("overrun", call, layout=layout), "leaves the device heap")


@NEAR_AND_FAR
def test_a_failure_on_a_stream_ends_the_job_while_the_program_computes(run, layout):
    line = refusal(run("mismatch_on_a_stream", layout=layout), "a broadcast", "a reduction")
    assert "_on_stream" in line


@NEAR_AND_FAR
@pytest.mark.parametrize(
    "scenario", ["a_broken_world_empties_its_streams", "interrupted", "late_stream"]
)
def test_a_scenario(run, layout, scenario):
    assert success(run(scenario, layout=layout)) == from_each(2, "done")


def test_a_function_that_waits_for_its_own_stream_is_refused(run):
    refusal(run("a_function_waits_for_its_stream"), "shmemx_stream_synchronize", "must not wait")


def test_a_function_cannot_finalize(run):
    done = run("a_function_finalizes", pes=1)
    assert (done.returncode, done.stdout) == (0, "done 0\n"), done
    only_line(done, "shmemx_world_finalize", "must not finalize")
    refusal(run("a_function_exits"), "exit", "must not finalize")


@NEAR_AND_FAR
def test_a_global_exit_ends_waiting_streams(run, layout):
    done = run("global_exit", pes=3, layout=layout)
    assert (done.returncode, done.stderr) == (7, ""), done


@pytest.mark.plain_only
@NEAR_AND_FAR
def test_a_forked_child_leaves_the_streams_alone(run, layout):
    assert success(run("child", layout=layout)) == from_each(2, "done")


@pytest.mark.plain_only
def test_idle_streams_and_staging_sleep(isomem, run):
    if isomem.sanitized:
        pytest.skip("a sanitizer may have a thread of its own")
    wakes = success(run("idle", layout="tcp"))
    assert len(wakes) == 2
    assert all(int(count) < 30 for count in wakes)  # ticking would be 1,000
