"""Channels in whole jobs: mistakes, huge memories, peers that do not take part, and lifetimes."""

import signal

import pytest

from jobs import LAYOUTS
from outcomes import assert_names, from_each, refusal, success

pytestmark = pytest.mark.timeout(120)

both_layouts = pytest.mark.parametrize("layout", ["one_node", "tcp"])
# A put is a copy, messages to the peer's thread, or a put of the network.
each_path = pytest.mark.parametrize(
    ("layout", "memory"), [("one_node", "mappable"), ("one_node", "private"), ("tcp", "private")]
)


@pytest.fixture(scope="module")
def run(isomem):
    program = isomem.compile("test/programs/channels.c", "-pthread")

    def job(layout, *scenario, pes=2):
        return isomem.run(pes, program, *scenario, env=LAYOUTS[layout])

    return job


def assert_done(done, pes=2):
    assert success(done) == from_each(pes, "done")


@both_layouts
def test_bad_buffers_ids_and_handles_are_refused_and_change_nothing(run, layout):
    assert_done(run(layout, "object_mistakes"))


def test_a_memory_channels_mistakes_are_refused_and_change_nothing(run):
    assert_done(run("one_node", "memory_channel_mistakes"))


@pytest.mark.parametrize(
    ("layout", "why_unmapped"),
    [("one_node", "private to PE 1"), ("tcp", "PE 1 is on another node")],
)
def test_a_proxys_mistakes_are_refused_and_change_nothing(run, layout, why_unmapped):
    assert_done(run(layout, "proxy_mistakes", why_unmapped))


def test_without_a_handler_a_mistake_ends_the_job_with_one_line(run):
    refusal(run("one_node", "unhandled_mistake"), "PE 0", "shmemx_proxy_put", 25, 1000, 1024)


@each_path
def test_access_after_deregistration_is_refused_where_it_is_made(run, layout, memory):
    assert_done(run(layout, "after_deregistration", memory))


def test_a_queued_put_to_deregistered_memory_ends_the_job(run):
    done = run("one_node", "deregistered_in_the_queue")
    refusal(done, "PE 0", "a proxy service", "memory of PE 1 has been deregistered")


@pytest.mark.parametrize("source", ["registration", "import"])
def test_deregistration_waits_until_the_network_has_read_the_source(run, source):
    assert_done(run("tcp", "source_deregistered_in_flight", source))


def test_a_request_that_meets_a_stop_is_refused_and_not_lost(run):
    assert_done(run("one_node", "stopped_meanwhile"))


def test_a_table_does_not_keep_the_pages_of_a_memory_that_has_ended(run):
    assert_done(run("one_node", "ended_in_a_table"))


def test_a_wait_for_packets_ends_with_their_buffer(run):
    assert_done(run("one_node", "deregistered_while_waiting"))


def test_ids_and_handles_do_not_outlive_their_world(run):
    assert_done(run("one_node", "from_an_earlier_world"))


@pytest.mark.parametrize(
    ("tags", "activity"),
    [("matched", ["a semaphore"]), ("unmatched", ["with tag", "which it has not created"])],
)
def test_a_deadlock_on_semaphores_is_reported(run, tags, activity):
    done = run("one_node", "deadlock", tags)
    refusal(done, "deadlock", "PE 0 waits for PE 1", "PE 1 waits for PE 0", *activity)


@each_path
def test_offsets_and_pitches_past_4_gib(run, layout, memory):
    done = run(layout, "past_4_gib", memory)
    if "no room" in done.stdout:
        pytest.skip("this machine has no room for a memory of 4 GiB")
    assert_done(done)


@both_layouts
def test_a_stopped_peer_with_a_full_queue_does_not_stall_another(run, layout):
    assert_done(run(layout, "stopped_peer", pes=3), 3)


@both_layouts
def test_the_target_may_sleep_outside_the_library(run, layout):
    assert_done(run(layout, "sleeping_target"))


@both_layouts
def test_a_peer_that_dies_ends_the_job(run, layout):
    done = run(layout, "dying_peer")
    assert done.returncode == 128 + signal.SIGKILL, done
    assert_names(done.stderr, "PE 1")


@both_layouts
def test_a_broken_world_lets_go_of_buffers_and_can_be_finalized(run, layout):
    assert_done(run(layout, "broken_world"))


@each_path
def test_finalizing_completes_the_puts_and_ends_all_that_is_open(run, layout, memory):
    assert_done(run(layout, "all_left_open", memory))


@each_path
def test_cycles_leak_no_descriptor_thread_or_semaphore(run, layout, memory):
    assert_done(run(layout, "cycles", memory))
