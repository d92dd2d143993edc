"""A mistake ends the job with one line naming routine, PE and value; a valid program goes on."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from marks import plain_only
from outcomes import assert_names, from_each, refusal, success

pytestmark = pytest.mark.timeout(120)

PUTS = ["long_put", "put64_nbi", "ctx_long_put", "long_iput", "long_ibput", "long_put_signal"]
GETS = ["long_get", "long_iget", "long_ibget"]
BYTES = ["putmem", "getmem_nbi"]
UPDATES = [
    "long_atomic_add",
    "long_atomic_compare_swap",
    "long_atomic_fetch_inc_nbi",
    "ctx_uint64_atomic_xor",
    "double_atomic_set",
    "long_fadd",
    "signal_add",
    "putmem_signal",
]
LOCKS = ["set_lock", "test_lock"]
WRITES = [*PUTS, "putmem", "long_p", *UPDATES]
READS = [*GETS, "getmem_nbi", "long_g", "long_atomic_fetch"]


def overlapped(run, cases):
    """Maps each case to its finished job. A failing job mostly sleeps, so many run at once."""
    with ThreadPoolExecutor(8) as pool:
        return dict(zip(cases, pool.map(run, cases), strict=True))


@pytest.fixture(scope="module")
def call(isomem):
    """Runs a job for each routine, in which PE 1 prints the remote address and makes one call."""
    program = isomem.compile("test/programs/mistakes_operands.c")

    def run(routines, place="heap", pe=0, count=2):
        def job(routine):
            return isomem.run(2, program, f"call_shmem_{routine}", place, pe, count)

        return overlapped(job, routines)

    return run


@pytest.fixture(scope="module")
def alone(isomem):
    return isomem.compile("test/programs/mistakes_alone.c")


@pytest.fixture(scope="module")
def together(isomem):
    return isomem.compile("test/programs/mistakes_together.c")


@pytest.fixture(scope="module")
def valid(isomem):
    return isomem.compile("test/programs/mistakes_none.c")


def assert_refused(jobs, *values):
    for routine, done in jobs.items():
        assert refusal(done, *values).startswith(f"isomem: PE 1: shmem_{routine}: ")


def assert_address_refused(jobs, reason):
    assert_refused(jobs, reason)
    for done in jobs.values():
        assert_names(done.stderr, done.stdout.strip())


@pytest.mark.parametrize(
    ("routines", "place"), [(WRITES + READS + LOCKS, "heap"), (READS, "constant")]
)
def test_the_calls_succeed_with_good_operands(call, routines, place):
    for done in call(routines, place).values():
        success(done)


@pytest.mark.parametrize("pe", [2, -1])
def test_a_pe_out_of_range(call, pe):
    assert_refused(call(WRITES + READS, pe=pe), f"PE {pe} is out of range")


@pytest.mark.parametrize(
    ("place", "pe"), [("stack", 0), ("stack", 1), ("malloc", 0), ("thread_local", 0)]
)
def test_an_address_that_is_not_symmetric(call, place, pe):
    assert_address_refused(call(WRITES + READS + LOCKS, place, pe), "not symmetric")


def test_a_remote_address_that_is_null(call):
    assert_refused(call(WRITES + READS + LOCKS, "null"), "NULL")


@pytest.mark.parametrize("place", ["heap", "global"])
def test_a_range_that_runs_past_the_end(call, place):
    assert_address_refused(call(PUTS + GETS + BYTES, place, count=1 << 24), "not symmetric")


def test_a_size_that_overflows(call):
    count = (1 << 61) + 1  # times 8, it wraps to a size that would fit
    assert_refused(call(PUTS + GETS, count=count), count, "overflows")


def test_a_count_of_minus_one(call):
    assert_refused(call(PUTS + GETS + BYTES, count=-1), (1 << 64) - 1)


def test_a_misaligned_word(call):
    jobs = call([*UPDATES, "long_atomic_fetch", *LOCKS], "misaligned")
    assert_address_refused(jobs, "misaligned")


@pytest.mark.parametrize("place", ["constant", "relocated"])
def test_a_write_to_a_constant(call, place):
    assert_address_refused(call(WRITES + LOCKS, place), "constant")


# Scenario: the routine, and what the line names besides any address that the program prints.
ALONE = {
    "free_twice": ("shmem_free", "freed already"),
    "free_inside": ("shmem_free", "not the start"),
    "free_global": ("shmem_free", "not in the symmetric heap"),
    "free_from_malloc": ("shmem_free", "not in the symmetric heap"),
    "realloc_freed": ("shmem_realloc", "freed already"),
    "align_swapped": ("shmem_align", "alignment 1000"),
    "sync_dead_team": ("shmem_team_sync", "destroyed"),
    "reduce_dead_team": ("shmem_long_sum_reduce", "destroyed"),
    "destroy_dead_team": ("shmem_team_destroy", "destroyed"),
    "destroy_world": ("shmem_team_destroy", "SHMEM_TEAM_WORLD"),
    "sync_invalid_team": ("shmem_team_sync", "SHMEM_TEAM_INVALID"),
    "broadcast_invalid_team": ("shmem_long_broadcast", "SHMEM_TEAM_INVALID"),
    "put_dead_context": ("shmem_ctx_long_p", "destroyed"),
    "quiet_dead_context": ("shmem_ctx_quiet", "destroyed"),
    "destroy_dead_context": ("shmem_ctx_destroy", "destroyed"),
    "add_context_of_dead_team": ("shmem_ctx_long_atomic_add", "destroyed"),
    "get_invalid_context": ("shmem_ctx_long_g", "SHMEM_CTX_INVALID"),
    "destroy_default_context": ("shmem_ctx_destroy", "SHMEM_CTX_DEFAULT"),
    "pe_outside_team": ("shmem_ctx_long_p", "PE 1 is out of range"),
    "root_too_high": ("shmem_long_broadcast", "root 77"),
    "root_negative": ("shmemx_long_gather", "root -3"),
    "send_to_nobody": ("shmemx_long_send", "PE 77"),
    "root_outside_set": ("shmem_broadcast64", "root 77"),
    "set_too_large": ("shmem_barrier", "PE_size 77"),
    "set_negative_stride": ("shmem_fcollect64", "logPE_stride -3"),
    "set_huge_stride": ("shmem_barrier", "logPE_stride 77"),
    "set_without_caller": ("shmem_long_sum_to_all", "PE_size 1"),
    "reduce_negative_count": ("shmem_long_sum_to_all", "negative"),
    "fcollect_overflow": ("shmem_long_fcollect", (1 << 63) - 1),
    "alltoalls_stride": ("shmem_long_alltoalls", -3),
    "stride_overflow": ("shmem_long_iput", (1 << 63) - 1),
    "stride_before_heap": ("shmem_long_iput", "not symmetric"),
    "unknown_type": ("shmemx_reduce", 77),
    "unknown_op": ("shmemx_reduce", 77),
    "wait_comparison": ("shmem_long_wait_until", "comparison 77"),
    "test_comparison": ("shmem_long_test_any", "comparison 77"),
    "signal_comparison": ("shmem_signal_wait_until", "comparison 77"),
    "signal_op": ("shmem_putmem_signal", "sig_op 77"),
    "thread_level": ("shmem_init_thread", "level 77"),
    "clear_free_lock": ("shmem_clear_lock", "does not hold"),
    "put_from_null": ("shmem_long_put", "source is NULL"),
    "get_into_null": ("shmem_getmem", "dest is NULL"),
    "iget_into_null": ("shmem_long_iget", "dest is NULL"),
    "fetch_into_null": ("shmem_long_atomic_fetch_nbi", "NULL"),
    "wait_on_null": ("shmem_long_wait_until", "NULL"),
    "indices_null": ("shmem_long_test_some", "NULL"),
    "reduce_into_null": ("shmem_long_sum_reduce", "dest is NULL"),
    "collect_from_null": ("shmem_long_collect", "source is NULL"),
    "psync_null": ("shmem_barrier", "NULL"),
    "context_into_null": ("shmem_ctx_create", "NULL"),
    "broadcast_past_the_heap": ("shmem_broadcastmem", 9999999),
    "local_span_overflows": ("shmem_long_iput", "overflows"),
}


@pytest.fixture(scope="module")
def jobs_with_a_bad_argument(isomem, alone):
    return overlapped(lambda scenario: isomem.run(2, alone, scenario), ALONE)


@pytest.mark.parametrize("scenario", ALONE)
def test_a_bad_argument(jobs_with_a_bad_argument, scenario):
    routine, value = ALONE[scenario]
    done = jobs_with_a_bad_argument[scenario]
    assert refusal(done, value, *done.stdout.split()).startswith(f"isomem: PE 1: {routine}: ")


def test_a_mistake_without_a_launcher(isomem, alone):
    refusal(isomem.run(None, alone, "root_too_high"), "PE 0: shmem_long_broadcast", "root 77")


NEED_THE_LIBRARY = [
    "shmem_my_pe",
    "shmem_malloc",
    "shmem_long_p",
    "shmem_long_atomic_inc",
    "shmem_quiet",
    "shmem_barrier_all",
    "shmem_team_sync",
    "shmem_set_lock",
    "shmem_long_test",
]


@pytest.mark.parametrize(
    ("scenario", "pes", "culprit", "reason"),
    [
        ("before_init", None, "0", "before shmem_init"),
        ("before_init", 3, "[0-2]", "before shmem_init"),
        ("after_finalize", 2, "1", "after shmem_finalize"),
    ],
)
def test_a_call_while_the_library_is_not_running(isomem, alone, scenario, pes, culprit, reason):
    jobs = overlapped(lambda routine: isomem.run(pes, alone, scenario, routine), NEED_THE_LIBRARY)
    for routine, done in jobs.items():
        assert re.match(rf"isomem: PE {culprit}: {routine}: ", refusal(done, reason))


# Scenario: a pattern for the routines of both sides, as either may report, and what the line names.
DISAGREEMENTS = {
    "malloc_sizes": ("shmem_malloc", 1000, 1001),
    "calloc_sizes": ("shmem_calloc", 1000, 1100),
    "realloc_sizes": ("shmem_realloc", 1000, 1001),
    "alignments": ("shmem_align", 256, 512),
    "blocks_freed": ("shmem_free", "offset 0", "offset 4096"),
    "malloc_or_barrier": ("shmem_malloc|shmem_barrier_all", "allocation", "barrier"),
    "tensor_tiles": ("shmemx_tensor_create", "tiles of (100)", "tiles of (101)"),
    "tensor_or_barrier": ("shmemx_tensor_create|shmem_barrier_all", "every PE calls", "barrier"),
    "tensors_in_one_block": ("shmemx_tensor_create_at", "the memory holds", "shape (5)"),
    "reduce_or_barrier": ("shmem_long_sum_reduce|shmem_barrier_all", "reduction", "barrier"),
    "broadcast_or_collect": ("shmem_long_(broadcast|collect)", "broadcast", "collect"),
    "scans": ("shmem_long_sum_(in|ex)scan", "inclusive", "exclusive"),
    "types": ("shmem_(long|double)_sum_reduce", "double"),
    "operations": ("shmem_long_(sum|max)_reduce", "sum", "max"),
    "roots": ("shmem_long_broadcast", "root 0", "root 1"),
    "broadcast_counts": ("shmem_broadcastmem", 24, 100000),
    "reduce_counts": ("shmem_long_sum_reduce", 24, 100000),
    "fcollect_counts": ("shmem_fcollectmem", 24, 48),
    "alltoall_sizes": ("shmem_alltoallmem", 24, 48),
    "alltoall_counts": ("shmemx_long_alltoall_counts", 24, 48),
    "active_set_counts": ("shmem_long_sum_to_all", "5 x", "7 x"),
    "split_sizes": ("shmem_team_split_strided", "size 1", "size 2"),
    "finalize_or_barrier": ("shmem_finalize|shmem_barrier_all", "shmem_finalize", "barrier"),
    "exit_or_barrier": ("exit|shmem_barrier_all", "exit", "barrier"),
    "barrier_or_exit": ("exit|shmem_barrier_all", "exit", "barrier"),
    "destroy_or_sync": ("shmem_team_sync", "destroyed"),
    "exit_or_team_sync": ("shmem_team_sync", "finalizing"),
}


# Larger teams meet in a tree, where the odd PE may be a leaf or a root.
@pytest.mark.parametrize(("pes", "odd"), [(2, 1), (9, 8), plain_only(20, 0), plain_only(20, 13)])
def test_pes_that_disagree(isomem, together, pes, odd):
    jobs = overlapped(lambda scenario: isomem.run(pes, together, scenario, odd), DISAGREEMENTS)
    for scenario, (routines, *values) in DISAGREEMENTS.items():
        line = refusal(jobs[scenario], f"PE {odd}", *values)
        assert re.match(rf"isomem: PE \d+: ({routines}): ", line)


# Of three nodes, the second meets the others only through the first. The odd PE leads that one,
# the last one, or none.
@pytest.mark.parametrize(("pes", "per_node", "odd"), [(3, 1, 1), (5, 2, 4), (4, 2, 3)])
def test_pes_on_several_nodes_that_disagree(isomem, together, pes, per_node, odd):
    env = {"ISOMEM_PES_PER_NODE": str(per_node)}
    jobs = overlapped(lambda name: isomem.run(pes, together, name, odd, env=env), DISAGREEMENTS)
    for scenario, (_, *values) in DISAGREEMENTS.items():
        refusal(jobs[scenario], f"PE {odd}", *values)


@pytest.mark.parametrize("transport", ["shm", "tcp"])
@pytest.mark.parametrize(
    ("sent", "expected"), [(3, 2), (2, 3), (100000, 2), (2, 100000), (100001, 100000)]
)
def test_a_message_of_another_size(isomem, together, sent, expected, transport):
    env = {"ISOMEM_TRANSPORTS": transport}
    done = isomem.run(2, together, "message_sizes", 0, sent, expected, env=env)
    refusal(done, "PE 1: shmemx_long_recv", "PE 0", 8 * sent, 8 * expected)


# The number of PEs, the scenario, and what one of them is reported to wait in.
DEADLOCKS = [
    (2, "crossed_teams", "sync"),
    (20, "crossed_teams", "sync"),
    (2, "crossed_teams_once_a_thread_has_ended", "sync"),
    (2, "crossed_psyncs", "active set"),
    (9, "crossed_psyncs_in_use", "barrier"),
    (3, "active_set_or_barrier", "active set"),
    (2, "lock_cycle", "shmem_set_lock"),
    (9, "lock_cycle", "shmem_set_lock"),
    (2, "lock_twice", "shmem_set_lock"),
    (2, "lock_held_into_barrier", "shmem_set_lock"),
    (3, "all_receive", "receive"),
]


@pytest.mark.parametrize("mode", ["auto", "spin", "sleep"])
def test_a_deadlock(isomem, together, mode):
    def job(case):
        return isomem.run(case[0], together, case[1], 1, env={"ISOMEM_WAIT": mode})

    # Spinning is for PEs that have a CPU each.
    cases = DEADLOCKS[:1] if mode == "spin" else DEADLOCKS
    for (*_, activity), done in overlapped(job, cases).items():
        line = refusal(done, activity)
        assert re.match(r"isomem: PE \d+: shmem\w+: deadlock: PE \d+ waits for PE \d+ ", line)


@pytest.mark.parametrize(
    ("scenario", "pes"),
    [
        ("late_to_collectives", 3),
        ("late_behind_a_chain", 9),
        ("second_thread_makes_the_call", 3),
        ("barriers_and_syncs_match", 3),
        ("barriers_and_syncs_match", 20),
        ("teams_keep_their_own_sequence", 5),
        ("queries_never_abort", 2),
        ("get_from_constants", 3),
        ("local_operands_are_anywhere", 3),
        ("nothing_needs_no_buffer", 3),
        ("put_to_global", 2),
        ("sends_to_a_polling_receiver", 2),
        ("long_collect_over_its_source", 3),
    ],
)
@pytest.mark.parametrize("env", [{}, {"ISOMEM_PES_PER_NODE": "2"}], ids=["one_node", "nodes"])
def test_a_valid_program_is_let_through(isomem, valid, scenario, pes, env):
    assert success(isomem.run(pes, valid, scenario, env=env)) == from_each(pes, "done")


@pytest.mark.parametrize("transport", ["shm", "tcp"])
def test_between_different_executables_only_the_heap_is_symmetric(isomem, valid, transport):
    other = isomem.compile("test/programs/mistakes_none.c", "-DPADDING=4096")
    script = 'if [ "$ISOMEM_PE" = 0 ]; then exec "$1" "$3"; else exec "$2" "$3"; fi'
    wrapper = ("env", f"ISOMEM_TRANSPORTS={transport}", "sh", "-c", script, "sh", valid, other)
    assert success(isomem.run(2, *wrapper, "heap_between_executables")) == from_each(2, "done")
    refusal(isomem.run(2, *wrapper, "put_to_global"), "PE 1: shmem_long_p", "another executable")
