// Messages keep their order, small ones do not wait, and teams and collectives stay apart.
#include <stdlib.h>
#include <string.h>

#include "buffers.h"
#include "harness.h"

// As shmemx_send documents them.
enum { SMALL_BYTES = 4096, SMALL_BACKLOG = 64 };

static void send_noise(shmem_team_t team, int to, size_t bytes, uint64_t seed) {
    const struct buffer source =
        open_buffer(job.arena, (enum place)(seed % PLACES), bytes, seed % 61);
    fill_with_noise(source.data, bytes, seed);
    EXPECT_EQUAL(shmemx_uchar_send(team, source.data, bytes, to), 0);
    memset(source.data, 0, bytes);
    close_buffer(source);
}

static void receive_noise(shmem_team_t team, int from, size_t bytes, uint64_t seed) {
    describe("%zu bytes from member %d", bytes, from);
    const struct buffer dest =
        open_buffer(job.arena, (enum place)(seed % 5 % PLACES), bytes, seed % 59);
    unsigned char* expected = allocate(bytes);
    fill_with_noise(expected, bytes, seed);
    EXPECT_EQUAL(shmemx_uchar_recv(team, dest.data, bytes, from), 0);
    EXPECT_BYTES(dest.data, expected, bytes);
    close_buffer(dest);
    free(expected);
}

static uint64_t seed_of(int sender, int number) {
    return derive(derive(job.seed, (uint64_t)sender), (uint64_t)number);
}

static void a_full_backlog_to_every_member_does_not_wait(void) {
    for (int n = 0; n < SMALL_BACKLOG; n++) {
        for (int pe = 0; pe < job.size; pe++) {
            send_noise(SHMEM_TEAM_WORLD, pe, SMALL_BYTES, seed_of(job.me, n));
        }
    }
    shmem_barrier_all();
    for (int pe = job.size - 1; pe >= 0; pe--) {
        for (int n = 0; n < SMALL_BACKLOG; n++) {
            receive_noise(SHMEM_TEAM_WORLD, pe, SMALL_BYTES, seed_of(pe, n));
        }
    }
}

static size_t any_length(uint64_t seed) {
    const size_t limit = (size_t)1 << draw_below(&seed, 19);
    return draw_below(&seed, limit + 1);
}

static void small_and_large_messages_pass_down_a_chain_in_order(void) {
    for (int n = 0; n < 300; n++) {
        const uint64_t in = seed_of(job.left, n);
        const uint64_t out = seed_of(job.me, n);
        if (job.me > 0) receive_noise(SHMEM_TEAM_WORLD, job.left, any_length(in), in);
        if (job.right > 0) send_noise(SHMEM_TEAM_WORLD, job.right, any_length(out), out);
    }
}

static void senders_that_outrun_the_receiver_lose_nothing(void) {
    enum { MESSAGES = 5 * SMALL_BACKLOG };
    if (job.me > 0) {
        for (int n = 0; n < MESSAGES; n++) {
            send_noise(SHMEM_TEAM_WORLD, 0, (size_t)n * 97 % SMALL_BYTES, seed_of(job.me, n));
        }
        return;
    }
    sleep_microseconds(10000);
    for (int pe = 1; pe < job.size; pe++) {
        for (int n = 0; n < MESSAGES; n++) {
            receive_noise(SHMEM_TEAM_WORLD, pe, (size_t)n * 97 % SMALL_BYTES, seed_of(pe, n));
        }
    }
}

// New teams are likely to get the resources of the ones before.
static void teams_and_collectives_do_not_disturb_messages(void) {
    for (int round = 0; round < 20; round++) {
        shmem_team_t twin = split(SHMEM_TEAM_WORLD, 0, 1, job.size);
        shmem_team_t reversed = reversed_world();
        const int last = job.size - 1;
        send_noise(SHMEM_TEAM_WORLD, job.right, 8, seed_of(job.me, 3 * round));
        send_noise(twin, job.right, 8, seed_of(job.me, 3 * round + 1));
        send_noise(reversed, last - job.right, 8, seed_of(job.me, 3 * round + 2));
        int members = 1;
        shmem_int_sum_reduce(twin, &members, &members, 1);
        EXPECT_EQUAL(members, job.size);
        receive_noise(reversed, last - job.left, 8, seed_of(job.left, 3 * round + 2));
        receive_noise(twin, job.left, 8, seed_of(job.left, 3 * round + 1));
        receive_noise(SHMEM_TEAM_WORLD, job.left, 8, seed_of(job.left, 3 * round));
        shmem_team_destroy(twin);
        shmem_team_destroy(reversed);
    }
}

static void a_message_outlives_the_senders_part_in_the_team(void) {
    for (int round = 0; round < 5; round++) {
        shmem_team_t team = split(SHMEM_TEAM_WORLD, 0, 1, job.size);
        if (job.me > 0) send_noise(team, 0, 1000, seed_of(job.me, round));
        if (job.me == 0) sleep_microseconds(2000);
        for (int pe = 1; job.me == 0 && pe < job.size; pe++) {
            receive_noise(team, pe, 1000, seed_of(pe, round));
        }
        shmem_team_destroy(team);
    }
}

const struct test messages_tests[] = {
    TEST(a_full_backlog_to_every_member_does_not_wait),
    TEST(small_and_large_messages_pass_down_a_chain_in_order),
    TEST(senders_that_outrun_the_receiver_lose_nothing),
    TEST(teams_and_collectives_do_not_disturb_messages),
    TEST(a_message_outlives_the_senders_part_in_the_team),
    END_OF_GROUP,
};
