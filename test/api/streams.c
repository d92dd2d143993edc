// The order of work on streams. These tests run on every back end; the typed forms are in the
// groups of their twins.
#include <stdlib.h>

#include "on_device.h"

static shmemx_stream_t create_stream(void) {
    shmemx_stream_t stream = NULL;
    EXPECT_EQUAL(shmemx_stream_create(&stream), SHMEMX_SUCCESS);
    EXPECT(stream != NULL);
    return stream;
}

static uint64_t* words_on(enum side side, size_t count) {
    return (uint64_t*)allocate_on(side, count * sizeof(uint64_t));
}

static void hold_one_stream(enum side side) {
    uint64_t* words = words_on(side, 3);
    shmemx_stream_t held = create_stream();
    shmemx_stream_t other = create_stream();
    shmemx_signal_wait_until_on_stream(&words[0], SHMEM_CMP_EQ, 1, held);
    shmemx_signal_set_on_stream(&words[1], 5, job.me, held);
    shmemx_signal_add_on_stream(&words[2], 7, job.me, other);
    shmemx_signal_op_on_stream(&words[2], 1, SHMEM_SIGNAL_ADD, job.me, NULL);
    shmemx_stream_synchronize(other);
    shmemx_stream_synchronize(NULL);
    EXPECT_EQUAL(read_word(&words[2]), 8);
    EXPECT_EQUAL(read_word(&words[1]), 0);
    EXPECT(!shmemx_stream_test(held) && shmemx_stream_test(other));
    shmem_barrier_all();

    shmemx_signal_op_on_stream(&words[0], 1, SHMEM_SIGNAL_SET, job.right, other);
    EXPECT_EQUAL(shmemx_stream_destroy(held), SHMEMX_SUCCESS);
    EXPECT_EQUAL(read_word(&words[1]), 5);
    shmemx_stream_destroy(other);
    shmem_free(words);
}

static void a_wait_holds_back_only_its_own_stream(void) {
    // To open a GPU may wait for the streams of the threads that share it.
    shmemx_device_kind();
    on_each_side(hold_one_stream);
}

// The values lie on both sides of the top bit, where a signed or wrapping comparison would err.
static void compare_both_widths(enum side side) {
    const struct {
        int comparison;
        int unmet;
        int met;
    } cases[] = {{SHMEM_CMP_EQ, 2, 1}, {SHMEM_CMP_NE, 1, 2}, {SHMEM_CMP_GT, 1, 2},
                 {SHMEM_CMP_GE, 0, 1}, {SHMEM_CMP_LT, 2, 0}, {SHMEM_CMP_LE, 2, 1}};
    const uint64_t wide[] = {0, UINT64_MAX / 2 + 1, UINT64_MAX};
    const uint32_t narrow[] = {0, UINT32_MAX / 2 + 1, UINT32_MAX};
    uint64_t* word = words_on(side, 2);
    uint32_t* half = (uint32_t*)&word[1];
    shmemx_stream_t streams[] = {create_stream(), create_stream()};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        shmem_signal_set(word, wide[cases[i].unmet], job.me);
        shmemx_signal32_set(half, narrow[cases[i].unmet], job.me);
        shmem_quiet();
        shmemx_signal_wait_until_on_stream(word, cases[i].comparison, wide[1], streams[0]);
        shmemx_signal32_wait_until_on_stream(half, cases[i].comparison, narrow[1], streams[1]);
        sleep_microseconds(1000);
        EXPECT(!shmemx_stream_test(streams[0]) && !shmemx_stream_test(streams[1]));
        shmem_barrier_all();
        shmemx_signal_set_on_stream(word, wide[cases[i].met], job.right, NULL);
        shmemx_signal32_op_on_stream(half, narrow[cases[i].met], SHMEM_SIGNAL_SET, job.right, NULL);
        shmemx_stream_synchronize(streams[0]);
        shmemx_stream_synchronize(streams[1]);
        shmemx_stream_synchronize(NULL);
    }
    shmemx_stream_destroy(streams[0]);
    shmemx_stream_destroy(streams[1]);
    shmem_free(word);
}

static void waits_make_all_six_comparisons(void) { on_each_side(compare_both_widths); }

// Each PE passes on what it was given, for all the rounds at once, and the host never helps.
static void pass_round_the_ring(enum side side) {
    const size_t bytes = 20000;
    const int rounds = 3 * job.size + 1;
    unsigned char* blocks = allocate_on(side, (size_t)(rounds + 1) * bytes);
    uint64_t* arrived = words_on(side == HOST_HEAP ? DEVICE_HEAP : HOST_HEAP, 1);
    uint32_t* counted = (uint32_t*)words_on(side, 1);
    write_noise(blocks, bytes, derive(job.seed, (uint64_t)job.me));
    shmemx_stream_t stream = create_stream();
    uint64_t wide = 0;
    uint32_t narrow = 0;
    for (int round = 0; round < rounds; round++) {
        unsigned char* own = blocks + (size_t)round * bytes;
        if (round % 3 == 0) {
            shmemx_putmem_signal_on_stream(own + bytes, own, bytes, arrived, ++wide,
                                           SHMEM_SIGNAL_SET, job.right, stream);
        } else if (round % 3 == 1) {
            shmemx_putmem_on_stream(own + bytes, own, bytes, job.right, stream);
            shmemx_signal_set_on_stream(arrived, ++wide, job.right, stream);
        } else {
            shmemx_ibput8_on_stream(own + bytes, own, 100, 100, 100, bytes / 100, job.right,
                                    stream);
            shmemx_signal32_add_on_stream(counted, 1, job.right, stream);
            narrow++;
        }
        shmemx_signal_wait_until_on_stream(arrived, SHMEM_CMP_GE, wide, stream);
        shmemx_signal32_wait_until_on_stream(counted, SHMEM_CMP_GE, narrow, stream);
    }
    shmemx_stream_destroy(stream);
    expect_noise(blocks + (size_t)rounds * bytes, bytes, derive(job.seed, (uint64_t)job.left));
    shmem_free(counted);
    shmem_free(arrived);
    shmem_free(blocks);
}

static void a_signal_follows_the_streams_puts(void) { on_each_side(pass_round_the_ring); }

static void complete_then_meet(enum side side) {
    const size_t bytes = 400000;
    unsigned char* block = allocate_on(side, bytes);
    unsigned char* source = allocate_on(DEVICE_HEAP, bytes);
    unsigned char* seen = allocate(bytes);
    for (uint64_t way = 0; way < 5; way++) {
        write_noise(source, bytes, derive(way, (uint64_t)job.me));
        shmemx_putmem_nbi_on_stream(block, source, bytes, job.right, NULL);
        if (way < 2) shmemx_quiet_on_stream(NULL);
        if (way == 0) shmemx_sync_all_on_stream(NULL);
        if (way == 1) EXPECT_EQUAL(shmemx_team_sync_on_stream(SHMEM_TEAM_WORLD, NULL), 0);
        if (way == 2) shmemx_barrier_all_on_stream(NULL);
        if (way == 3) EXPECT_EQUAL(shmemx_barrier_on_stream(SHMEM_TEAM_WORLD, NULL), 0);
        if (way == 4) {
            shmemx_stream_synchronize(NULL);
            shmem_barrier_all();
        }
        shmemx_getmem_on_stream(seen, block, bytes, job.me, NULL);
        shmemx_stream_synchronize(NULL);
        expect_noise(seen, bytes, derive(way, (uint64_t)job.left));
        shmem_barrier_all();
    }
    free(seen);
    shmem_free(source);
    shmem_free(block);
}

static void quiet_and_barriers_complete_the_streams_puts(void) { on_each_side(complete_then_meet); }

static void events_order_one_stream_after_another(void) {
    uint64_t* words = words_on(DEVICE_HEAP, 3);
    shmemx_stream_t first = create_stream();
    shmemx_stream_t second = create_stream();
    shmemx_event_t event = NULL;
    EXPECT_EQUAL(shmemx_event_create(&event), SHMEMX_SUCCESS);
    EXPECT(shmemx_event_test(event));
    shmemx_stream_wait_event(second, event);
    shmemx_stream_synchronize(second);

    shmemx_signal_wait_until_on_stream(&words[0], SHMEM_CMP_NE, 0, first);
    shmemx_signal_set_on_stream(&words[1], 9, job.me, first);
    EXPECT_EQUAL(shmemx_event_record(event, first), SHMEMX_SUCCESS);
    EXPECT_EQUAL(shmemx_stream_wait_event(second, event), SHMEMX_SUCCESS);
    shmemx_uint64_get_on_stream(&words[2], &words[1], 1, job.me, second);
    EXPECT(!shmemx_event_test(event));

    // Neither a new recording nor the end of the event frees the stream that waits.
    shmemx_event_record(event, NULL);
    EXPECT_EQUAL(shmemx_event_synchronize(event), SHMEMX_SUCCESS);
    EXPECT_EQUAL(shmemx_event_destroy(event), SHMEMX_SUCCESS);
    sleep_microseconds(1000);
    EXPECT(!shmemx_stream_test(second));
    shmem_signal_set(&words[0], 1, job.me);
    shmemx_stream_destroy(second);
    EXPECT_EQUAL(read_word(&words[2]), 9);
    shmemx_stream_destroy(first);
    shmem_free(words);
}

// The PEs give the same collectives to different streams, of which one starts late.
static void a_teams_collectives_run_in_the_order_of_their_calls(void) {
    enum { ROUNDS = 12 };
    uint64_t* go = words_on(HOST_HEAP, 1);
    uint64_t* values = words_on(DEVICE_HEAP, ROUNDS + 1);
    shmem_team_t team = reversed_world();
    shmemx_stream_t streams[] = {create_stream(), create_stream(), NULL};
    shmem_uint64_p(values, 1, job.me);
    shmemx_signal_wait_until_on_stream(go, SHMEM_CMP_EQ, 1, streams[0]);
    uint64_t expected = 1;
    for (int round = 0; round < ROUNDS; round++) {
        shmemx_stream_t stream = streams[(round + job.me) % 3];
        if (round % 2 == 0) {
            shmemx_uint64_sum_reduce_on_stream(team, &values[round + 1], &values[round], 1, stream);
            expected *= (uint64_t)job.size;
        } else {
            shmemx_uint64_broadcast_on_stream(team, &values[round + 1], &values[round], 1, 0,
                                              stream);
        }
    }
    shmem_barrier_all();
    shmem_signal_set(go, 1, job.me);
    uint64_t last = 0;
    shmem_uint64_max_reduce(team, &last, &values[ROUNDS], 1);
    EXPECT_EQUAL(last, expected);

    shmemx_barrier_on_stream(team, streams[1]);
    shmem_team_destroy(team);
    shmemx_stream_destroy(streams[0]);
    shmemx_stream_destroy(streams[1]);
    shmem_free(values);
    shmem_free(go);
}

struct visit {
    const uint64_t* word;
    uint64_t seen;
    int pe;
};

static void pay_visit(void* context) {
    struct visit* visit = context;
    visit->pe = shmem_my_pe();
    visit->seen = shmem_signal_fetch(visit->word);
}

static void a_function_runs_in_its_turn_and_its_world(void) {
    enum { VISITS = 200 };
    uint64_t* word = words_on(DEVICE_HEAP, 1);
    struct visit visits[VISITS];
    for (int i = 0; i < VISITS; i++) {
        visits[i] = (struct visit){word, 0, -1};
        shmemx_signal_add_on_stream(word, 1, job.me, NULL);
        EXPECT_EQUAL(shmemx_stream_call(NULL, pay_visit, &visits[i]), SHMEMX_SUCCESS);
    }
    EXPECT_EQUAL(shmemx_stream_synchronize(NULL), SHMEMX_SUCCESS);
    for (int i = 0; i < VISITS; i++) {
        EXPECT_EQUAL(visits[i].seen, i + 1);
        EXPECT_EQUAL(visits[i].pe, job.me);
    }
    shmem_free(word);
}

static void the_default_stream_has_a_name_for_other_libraries(void) {
    uint64_t* word = words_on(DEVICE_HEAP, 1);
    shmemx_stream_t named = NULL;
    EXPECT_EQUAL(shmemx_stream_get_default(&named), SHMEMX_SUCCESS);
    EXPECT((named == NULL) == (shmemx_device_kind() == SHMEMX_DEVICE_HOST));
    shmemx_signal_wait_until_on_stream(word, SHMEM_CMP_EQ, 1, named);
    EXPECT(!shmemx_stream_test(NULL));
    shmem_signal_set(word, 1, job.me);
    start_catching();
    shmemx_stream_destroy(named);
    expect_refusal("default stream");
    stop_catching();
    EXPECT_EQUAL(shmemx_stream_synchronize(NULL), SHMEMX_SUCCESS);
    shmem_free(word);
}

static void double_number(void* number) { *(int*)number *= 2; }

static void increase_number(void* number) { *(int*)number += 1; }

static void a_release_follows_its_function(void) {
    int number = 3;
    EXPECT_EQUAL(shmemx_stream_call_and_release(NULL, double_number, increase_number, &number), 0);
    EXPECT_EQUAL(shmemx_stream_synchronize(NULL), SHMEMX_SUCCESS);
    EXPECT_EQUAL(number, 7);
}

static void mistakes_are_refused_in_the_call(void) {
    uint64_t* words = words_on(DEVICE_HEAP, 2);
    uint64_t local = 1;
    start_catching();
    shmemx_uint64_put_on_stream(words, &local, 1, job.size, NULL);
    expect_refusal("shmemx_uint64_put_on_stream");
    shmemx_uint64_get_on_stream(words, &local, 1, job.right, NULL);
    expect_refusal("not symmetric");
    shmemx_uint64_put_signal_on_stream(words, &local, 1, &local, 1, SHMEM_SIGNAL_SET, job.me, NULL);
    expect_refusal("not symmetric");
    shmemx_signal_op_on_stream(words, 1, 7, job.me, NULL);
    expect_refusal("sig_op 7");
    shmemx_signal_wait_until_on_stream(words, 0, 1, NULL);
    expect_refusal("comparison 0");
    shmemx_stream_destroy(NULL);
    expect_refusal("default stream");
    shmemx_stream_call(NULL, NULL, NULL);
    expect_refusal("function is NULL");
    if (shmemx_device_kind() == SHMEMX_DEVICE_HOST) {  // CUDA cannot check its handles
        shmemx_stream_t gone = create_stream();
        shmemx_stream_destroy(gone);
        shmemx_quiet_on_stream(gone);
        expect_refusal("shmemx_stream_create");
        shmemx_event_record((shmemx_event_t)&local, NULL);
        expect_refusal("shmemx_event_create");
    }
    stop_catching();
    shmemx_stream_synchronize(NULL);
    EXPECT_EQUAL(read_word(words), 0);
    shmem_free(words);
}

// It must be the last: finalizing waits for what it leaves.
static void work_may_be_left_to_finalize(void) {
    uint64_t* word = words_on(DEVICE_HEAP, 1);
    shmemx_stream_t stream = create_stream();
    for (uint64_t round = 1; round <= 50; round++) {
        shmemx_signal_add_on_stream(word, 1, job.right, stream);
        shmemx_signal_wait_until_on_stream(word, SHMEM_CMP_GE, round, stream);
    }
}

const struct test streams_tests[] = {
    TEST(a_wait_holds_back_only_its_own_stream),
    TEST(waits_make_all_six_comparisons),
    TEST(a_signal_follows_the_streams_puts),
    TEST(quiet_and_barriers_complete_the_streams_puts),
    TEST(events_order_one_stream_after_another),
    TEST(a_teams_collectives_run_in_the_order_of_their_calls),
    TEST(a_function_runs_in_its_turn_and_its_world),
    TEST(the_default_stream_has_a_name_for_other_libraries),
    TEST(a_release_follows_its_function),
    TEST(mistakes_are_refused_in_the_call),
    TEST(work_may_be_left_to_finalize),
    END_OF_GROUP,
};
