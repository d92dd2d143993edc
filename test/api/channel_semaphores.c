// Each signal ends one wait, at the other end of its own semaphore.
#include <math.h>

#include "areas.h"
#include "channels.h"
#include "crew.h"

enum { SIGNALS = 15 };

static void signal_times(shmemx_semaphore_t semaphore, int count) {
    for (int i = 0; i < count; i++) SUCCEEDS(shmemx_semaphore_signal(semaphore));
}

static void take_exactly(shmemx_semaphore_t semaphore, int count) {
    for (int i = 0; i < count; i++) SUCCEEDS(shmemx_semaphore_wait(semaphore));
    EXPECT_EQUAL(shmemx_semaphore_poll(semaphore), 0);
}

void early_signals_are_counted_between_ends_of_any_kinds(void) {
    const int kinds[] = {SHMEMX_MEM_HOST, SHMEMX_MEM_DEVICE};
    for (int pairing = 0; pairing < 4; pairing++) {
        describe("pairing %d", pairing);
        const struct ring ring = open_ring(kinds[pairing >> job.me % 2 & 1]);
        signal_times(ring.right, SIGNALS + job.me);
        shmem_barrier_all();
        take_exactly(ring.left, SIGNALS + job.left);
        signal_times(ring.left, 2);
        take_exactly(ring.right, 2);
        close_ring(ring);
    }
}

void semaphores_are_matched_by_tag_and_then_in_order(void) {
    const int tags[] = {7, -7, 7, 0, 7};
    const size_t other_order[] = {3, 0, 1, 2, 4};
    for (int step = 0; step < job.size; step++) {
        const int pe = (step + job.size - job.me) % job.size;  // which picks this PE in turn
        describe("with PE %d", pe);
        shmemx_semaphore_t semaphores[LENGTH(tags)];
        for (size_t i = 0; i < LENGTH(tags); i++) {
            const size_t at = job.me < pe ? i : other_order[i];
            semaphores[at] = create_semaphore(pe, tags[at], SHMEMX_MEM_HOST);
        }
        for (size_t i = 0; i < LENGTH(tags); i++) signal_times(semaphores[i], (int)i + 1);
        for (size_t i = 0; i < LENGTH(tags); i++) {
            take_exactly(semaphores[i], (int)i + 1);
            SUCCEEDS(shmemx_semaphore_destroy(semaphores[i]));
        }
    }
}

void all_forms_share_one_count_and_a_deadline_takes_nothing(void) {
    const struct ring ring = open_ring(SHMEMX_MEM_HOST);
    EXPECT_EQUAL(shmemx_semaphore_relaxed_poll(ring.left), 0);
    EXPECT_EQUAL(shmemx_semaphore_wait_for(ring.left, 0), SHMEMX_ERROR_TIMEOUT);
    EXPECT_EQUAL(shmemx_semaphore_relaxed_wait_for(ring.left, 0.001), SHMEMX_ERROR_TIMEOUT);
    shmem_barrier_all();
    for (int i = 0; i < 3; i++) {
        SUCCEEDS(shmemx_semaphore_signal(ring.right));
        SUCCEEDS(shmemx_semaphore_relaxed_signal(ring.right));
    }
    SUCCEEDS(shmemx_semaphore_relaxed_wait(ring.left));
    SUCCEEDS(shmemx_semaphore_wait_for(ring.left, INFINITY));
    SUCCEEDS(shmemx_semaphore_relaxed_wait_for(ring.left, 1000));
    while (!shmemx_semaphore_poll(ring.left)) continue;
    while (!shmemx_semaphore_relaxed_poll(ring.left)) continue;
    while (shmemx_semaphore_wait_for(ring.left, 0) != SHMEMX_SUCCESS) sleep_microseconds(10);
    take_exactly(ring.left, 0);
    close_ring(ring);
}

static void signal_and_wait(int thread, void* shared) {
    const struct ring* ring = shared;
    for (int i = 0; i < SIGNALS * (thread + 1); i++) {
        SUCCEEDS(shmemx_semaphore_signal(ring->right));
        SUCCEEDS(shmemx_semaphore_wait(ring->left));
    }
}

void each_signal_ends_one_wait_among_threads(void) {
    struct ring ring = open_ring(SHMEMX_MEM_HOST);
    run_crew(signal_and_wait, &ring);
    shmem_barrier_all();
    take_exactly(ring.left, 0);
    close_ring(ring);
}

// More of them than may be unanswered on a network.
void signals_may_go_to_an_end_that_is_destroyed(void) {
    const struct ring ring = open_ring(SHMEMX_MEM_HOST);
    shmemx_semaphore_t abandoned = create_semaphore(job.right, 100 + job.me, SHMEMX_MEM_HOST);
    if (job.size > 1) {
        SUCCEEDS(
            shmemx_semaphore_destroy(create_semaphore(job.left, 100 + job.left, SHMEMX_MEM_HOST)));
    }
    shmem_barrier_all();
    signal_times(abandoned, 600);
    SUCCEEDS(shmemx_semaphore_destroy(abandoned));
    signal_times(ring.right, 1);
    take_exactly(ring.left, 1);
    close_ring(ring);
}

void a_semaphores_handle_shows_its_counts(void) {
    const struct ring ring = open_ring(SHMEMX_MEM_HOST);
    shmemx_semaphore_handle_t handle;
    SUCCEEDS(shmemx_semaphore_handle(ring.left, &handle));
    signal_times(ring.right, 2);
    take_exactly(ring.left, 2);
    EXPECT_EQUAL(handle.kind, SHMEMX_DEVICE_HOST);
    EXPECT_EQUAL(*handle.inbound, 2);
    EXPECT_EQUAL(*handle.consumed, 2);
    EXPECT_EQUAL(handle.remote_inbound != NULL, is_on_node(job.left));
    close_ring(ring);
}
