// The device heap, and the host's routines on it. These tests run on every back end.
#include <stdlib.h>
#include <string.h>

#include "on_device.h"

enum { KIB = 1024, MIB = KIB * KIB };

// Each side of the limits of an inline put and of a staging slot, and more than all slots hold.
static const size_t sizes[] = {1, 8, 8 * KIB, 8 * KIB + 1, 256 * KIB + 3, 3 * MIB + 512 * KIB};

static uint64_t seed_of(int pe, size_t label) {
    return derive(derive(job.seed, (uint64_t)pe), label);
}

static void the_heap_opens_on_demand_and_grows(void) {
    const size_t on_host = shmemx_heap_used(SHMEMX_MEM_HOST);
    EXPECT(shmemx_heap_base(SHMEMX_MEM_DEVICE) == NULL);
    const int kind = shmemx_device_kind();
    EXPECT(kind == SHMEMX_DEVICE_HOST || kind == SHMEMX_DEVICE_CUDA);
    EXPECT(kind == SHMEMX_DEVICE_HOST ? shmemx_device_index() == 0 : shmemx_device_index() >= 0);

    unsigned char* first = shmemx_malloc_in(SHMEMX_MEM_DEVICE, 100);
    EXPECT_EQUAL(shmemx_device_open(), SHMEMX_SUCCESS);
    write_noise(first, 100, job.seed);
    unsigned char* aligned = shmemx_align_in(SHMEMX_MEM_DEVICE, MIB, 9 * MIB);
    EXPECT_EQUAL((uintptr_t)aligned % MIB, 0);
    EXPECT(first >= (unsigned char*)shmemx_heap_base(SHMEMX_MEM_DEVICE) && aligned > first);
    EXPECT_EQUAL(shmemx_heap_used(SHMEMX_MEM_DEVICE), 9 * MIB + 100);
    EXPECT_EQUAL(shmemx_heap_used(SHMEMX_MEM_HOST), on_host);

    shmem_uchar_p(aligned + 9 * MIB - 1, (unsigned char)(job.me + 1), job.right);
    first = shmem_realloc(first, 5 * MIB);
    expect_noise(first, 100, job.seed);
    EXPECT_EQUAL(shmem_uchar_g(aligned + 9 * MIB - 1, job.me), job.left + 1);
    shmem_free(aligned);
    shmem_free(first);
    EXPECT_EQUAL(shmemx_heap_used(SHMEMX_MEM_DEVICE), 0);

    void* zeros = allocate(100);
    unsigned char* reused = allocate_on(DEVICE_HEAP, 100);
    expect_contents(reused, zeros, 100);
    shmem_free(reused);
    free(zeros);
}

static void a_peer_on_the_node_is_mapped(void) {
    unsigned char* block = allocate_on(DEVICE_HEAP, 8);
    write_noise(block, 8, seed_of(job.me, 0));
    shmem_barrier_all();
    EXPECT(shmem_ptr(block, job.me) == block);
    EXPECT(shmem_addr_accessible(block, job.right));
    const void* theirs = shmem_ptr(block, job.right);
    const bool is_near =
        shmem_team_translate_pe(SHMEM_TEAM_WORLD, job.right, SHMEM_TEAM_SHARED) >= 0;
    EXPECT(is_near || theirs == NULL);
    if (is_near && shmemx_device_kind() == SHMEMX_DEVICE_HOST) {
        EXPECT(theirs != NULL);
        expect_noise(theirs, 8, seed_of(job.right, 0));
    }
    shmem_free(block);
}

static void the_handle_for_kernels_outlasts_growth(void) {
    shmemx_device_handle_t first, later;
    EXPECT_EQUAL(sizeof first, 64);
    EXPECT_EQUAL(shmemx_device_handle(&first), SHMEMX_SUCCESS);
    EXPECT(first.version > 0 && (int)first.kind == shmemx_device_kind());
    EXPECT(first.pe == job.me && first.n_pes == shmem_n_pes());
    shmem_free(shmemx_malloc_in(SHMEMX_MEM_DEVICE, 20 * MIB));
    EXPECT_EQUAL(shmemx_device_handle(&later), SHMEMX_SUCCESS);
    EXPECT(memcmp(&first, &later, sizeof first) == 0);
    start_catching();
    shmemx_device_handle(NULL);
    expect_refusal("the place for the handle");
    stop_catching();
}

static void each_pair_of_sides(void (*test)(enum side remote, enum side local)) {
    for (enum side remote = 0; remote < (enum side)SYMMETRIC_SIDES; remote++) {
        for (enum side local = 0; local < SIDES; local++) {
            if (remote == DEVICE_HEAP || local == DEVICE_HEAP) test(remote, local);
        }
    }
}

static void put_and_get(enum side remote_side, enum side local_side) {
    const size_t most = sizes[LENGTH(sizes) - 1];
    unsigned char* remote = allocate_on(remote_side, most + 2);
    unsigned char* local = allocate_on(local_side, most);
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        const size_t bytes = sizes[i];
        describe("%zu bytes, %s and %s", bytes, side_names[local_side], side_names[remote_side]);
        write_noise(local, bytes, seed_of(job.me, i));
        (i % 2 == 0 ? shmem_putmem : shmem_putmem_nbi)(remote + 1, local, bytes, job.right);
        shmem_barrier_all();
        expect_noise(remote + 1, bytes, seed_of(job.left, i));
        EXPECT_EQUAL(shmem_uchar_g(remote, job.me) | shmem_uchar_g(remote + bytes + 1, job.me), 0);

        write_noise(local, bytes, job.seed);
        shmem_getmem(local, remote + 1, bytes, job.right);
        expect_noise(local, bytes, seed_of(job.me, i));
        shmem_barrier_all();
    }
    free_on(local_side, local);
    free_on(remote_side, remote);
}

static void puts_and_gets_take_the_device_on_either_side(void) { each_pair_of_sides(put_and_get); }

static void move_blocks(enum side remote_side, enum side local_side) {
    const size_t shapes[][2] = {{1, 7}, {24, 500}, {5000, 60}, {257 * KIB, 2}};
    const size_t span = 600 * KIB;
    unsigned char* remote = allocate_on(remote_side, span);
    unsigned char* local = allocate_on(local_side, span);
    unsigned char* noise = allocate(span);
    unsigned char* expected = allocate(span);
    for (size_t i = 0; i < LENGTH(shapes); i++) {
        const size_t block = shapes[i][0];
        const size_t count = shapes[i][1];
        describe("%zu blocks of %zu, %s and %s", count, block, side_names[local_side],
                 side_names[remote_side]);
        const ptrdiff_t near = (ptrdiff_t)block + 1;
        const ptrdiff_t far = i % 2 == 0 ? near + 2 : -near;
        const ptrdiff_t start = far < 0 ? (ptrdiff_t)(count - 1) * -far : 0;
        memset(expected, 0, span);
        write_bytes(remote, expected, span);
        write_noise(local, span, seed_of(job.me, i));
        shmem_barrier_all();
        shmem_ibput8(remote + start, local, far, near, block, count, job.right);
        shmem_barrier_all();
        fill_with_noise(noise, span, seed_of(job.left, i));
        for (ptrdiff_t n = 0; n < (ptrdiff_t)count; n++)
            memcpy(expected + start + n * far, noise + n * near, block);
        expect_contents(remote, expected, span);

        memset(expected, 0, span);
        write_bytes(local, expected, span);
        shmem_ibget8(local, remote + start, near, far, block, count, job.right);
        fill_with_noise(noise, span, seed_of(job.me, i));
        for (ptrdiff_t n = 0; n < (ptrdiff_t)count; n++)
            memcpy(expected + n * near, noise + n * near, block);
        expect_contents(local, expected, span);
        shmem_barrier_all();
    }
    free(expected);
    free(noise);
    free_on(local_side, local);
    free_on(remote_side, remote);
}

static void strided_transfers_leave_the_gaps_alone(void) { each_pair_of_sides(move_blocks); }

static void a_signal_follows_its_data_on_any_side(void) {
    const size_t bytes = 300 * KIB;
    for (int way = 1; way < 4; way++) {
        unsigned char* data = allocate_on((enum side)(way % 2), bytes);
        uint64_t* word = (uint64_t*)allocate_on((enum side)(way / 2), sizeof *word);
        unsigned char* source = allocate_on(DEVICE_HEAP, bytes);
        for (uint64_t round = 1; round <= 6; round++) {
            describe("way %d, round %d", way, (int)round);
            const size_t size = round % 3 == 0 ? 64 : bytes;
            write_noise(source, size, seed_of(job.me, round));
            if (round % 2 == 0) {
                shmem_putmem_signal(data, source, size, word, 1, SHMEM_SIGNAL_ADD, job.right);
            } else {
                shmem_putmem_nbi(data, source, size, job.right);
                shmem_fence();
                shmem_signal_set(word, round, job.right);
            }
            EXPECT_EQUAL(shmem_signal_wait_until(word, SHMEM_CMP_EQ, round), round);
            expect_noise(data, size, seed_of(job.left, round));
            shmem_barrier_all();
        }
        shmem_free(source);
        shmem_free(word);
        shmem_free(data);
    }
}

static void atomics_of_all_pes_exclude_each_other(void) {
    enum { ROUNDS = 40 };
    uint64_t* words = (uint64_t*)allocate_on(DEVICE_HEAP, 4 * sizeof *words);
    uint32_t* narrow = (uint32_t*)&words[2];
    uint64_t* on_host = allocate_symmetric(sizeof *on_host);
    uint64_t sum_of_fetched = 0;
    for (int round = 0; round < ROUNDS; round++) {
        shmem_uint64_atomic_add(&words[0], 3, 0);
        shmem_uint32_atomic_inc(&narrow[1], 0);
        sum_of_fetched += shmem_uint64_atomic_fetch_inc(&words[1], 0);
    }
    shmem_barrier_all();
    const uint64_t all = ROUNDS * (uint64_t)job.size;
    shmem_uint64_sum_reduce(SHMEM_TEAM_WORLD, &sum_of_fetched, &sum_of_fetched, 1);
    EXPECT_EQUAL(sum_of_fetched, all * (all - 1) / 2);
    EXPECT_EQUAL(shmem_uint64_atomic_fetch(&words[0], 0), 3 * all);
    EXPECT_EQUAL(shmem_uint32_atomic_fetch(&narrow[1], 0), all);
    shmem_barrier_all();

    EXPECT_EQUAL(shmem_uint32_atomic_swap(narrow, 12, job.right), 0);
    EXPECT_EQUAL(shmem_uint32_atomic_compare_swap(narrow, 11, 5, job.right), 12);
    EXPECT_EQUAL(shmem_uint32_atomic_compare_swap(narrow, 12, 6, job.right), 12);
    EXPECT_EQUAL(shmem_uint32_atomic_fetch_xor(narrow, 3, job.right), 6);
    EXPECT_EQUAL(shmem_uint32_atomic_fetch_or(narrow, 8, job.right), 5);
    EXPECT_EQUAL(shmem_uint32_atomic_fetch_and(narrow, 9, job.right), 13);
    EXPECT_EQUAL(shmem_uint32_atomic_fetch(narrow, job.right), 9);

    shmem_uint64_atomic_set(on_host, 77, job.right);
    shmem_fence();
    shmem_uint64_atomic_fetch_nbi(&words[3], on_host, job.right);
    shmem_quiet();
    EXPECT_EQUAL(read_word(&words[3]), 77);
    shmem_free(on_host);
    shmem_free(words);
}

static void waits_watch_words_on_the_device(void) {
    int* words = (int*)allocate_on(DEVICE_HEAP, 3 * sizeof *words);
    size_t indices[3] = {0};
    EXPECT_EQUAL(shmem_int_test_any(words, 3, NULL, SHMEM_CMP_NE, 0), SIZE_MAX);
    shmem_barrier_all();
    shmem_int_atomic_set(&words[2], -4, job.right);
    EXPECT_EQUAL(shmem_int_wait_until_any(words, 3, NULL, SHMEM_CMP_LT, 0), 2);
    EXPECT_EQUAL(shmem_int_wait_until_some(words, 3, indices, NULL, SHMEM_CMP_EQ, -4), 1);
    EXPECT_EQUAL(shmem_int_test_some(words, 3, indices, NULL, SHMEM_CMP_EQ, 0), 2);
    EXPECT(!shmem_int_test_all(words, 3, NULL, SHMEM_CMP_NE, 0));
    shmem_barrier_all();
    shmem_int_atomic_set(&words[0], 1, job.right);
    shmem_int_atomic_set(&words[1], 1, job.right);
    shmem_int_wait_until(&words[1], SHMEM_CMP_EQ, 1);
    shmem_int_wait_until_all(words, 3, NULL, SHMEM_CMP_NE, 0);
    shmem_free(words);
}

enum { COLLECTIVES = 12 };

static void call_collective(int which, int* dest, const int* source, size_t count) {
    shmem_team_t all = SHMEM_TEAM_WORLD;
    size_t* counts = allocate((size_t)job.size * 2 * sizeof *counts);
    size_t* offsets = counts + job.size;
    for (int pe = 0; pe < job.size; pe++) {
        counts[pe] = count;
        offsets[pe] = 2 * count * (size_t)pe;
    }
    const int root = job.size - 1;
    switch (which) {
        case 0: shmem_int_broadcast(all, dest, source, count, root); break;
        case 1: shmem_int_fcollect(all, dest, source, count); break;
        case 2: shmem_int_collect(all, dest, source, count + (size_t)job.me % 2); break;
        case 3: shmem_int_alltoall(all, dest, source, count); break;
        case 4: shmem_int_alltoalls(all, dest, source, 2, 1, count); break;
        case 5: shmem_int_sum_reduce(all, dest, source, count); break;
        case 6: shmem_int_sum_exscan(all, dest, source, count); break;
        case 7: shmemx_int_xor_reducescatter(all, dest, source, count); break;
        case 8: shmemx_int_gather(all, dest, source, count, root); break;
        case 9: shmemx_int_scatter(all, dest, source, count, root); break;
        case 10:
            shmemx_int_alltoall_counts(all, dest, counts, offsets, source, counts, NULL);
            break;
        default:
            if (job.me > 0) shmemx_int_recv(all, dest, count, job.left);
            if (job.right > 0) shmemx_int_send(all, source, count, job.right);
    }
    free(counts);
}

// Other groups check the results in host memory. Neighbouring PEs use different sides.
static void collectives_give_what_they_give_on_the_host(void) {
    const size_t counts[] = {3, 5000};
    const size_t bytes = 2 * (size_t)job.size * 5000 * sizeof(int);
    int* sources[SIDES];
    int* dests[SIDES];
    for (enum side side = 0; side < SIDES; side++) {
        sources[side] = (int*)allocate_on(side, bytes);
        dests[side] = (int*)allocate_on(side, bytes);
        write_noise(sources[side], bytes, seed_of(job.me, 0));
    }
    for (int trial = 0; trial < 2 * COLLECTIVES; trial++) {
        const size_t count = counts[trial % 2];
        describe("collective %d of %zu", trial / 2, count);
        const int way = (trial + job.me) % 3 + 1;
        write_noise(dests[PRIVATE_HOST], bytes, job.seed);
        write_noise(dests[way % 2], bytes, job.seed);
        call_collective(trial / 2, dests[PRIVATE_HOST], sources[PRIVATE_HOST], count);
        call_collective(trial / 2, dests[way % 2], sources[way / 2], count);
        expect_contents(dests[way % 2], dests[PRIVATE_HOST], bytes);
    }
    for (enum side side = 0; side < SIDES; side++) {
        free_on(side, dests[side]);
        free_on(side, sources[side]);
    }
}

static void mistakes_are_refused(void) {
    unsigned char* block = allocate_on(DEVICE_HEAP, 64);
    unsigned char* large = shmem_malloc(64 * (size_t)MIB);
    const char* overrun =
        getenv("ISOMEM_CHECK") ? "past the end of its block" : "leaves the device heap";
    start_catching();
    shmem_putmem(block, large, 64 * (size_t)MIB, job.right);
    expect_refusal(overrun);
    shmem_ibget8(block, large, 64 * (ptrdiff_t)MIB, 1, 1, 2, job.right);
    expect_refusal(overrun);
    shmem_int_atomic_inc((int*)(block + 1), job.right);
    expect_refusal("misaligned");
    shmem_set_lock((long*)block);
    expect_refusal("a lock cannot be in the device heap");
    shmemx_heap_size(2);
    expect_refusal("SHMEMX_MEM_");
    stop_catching();
    shmem_free(large);
    shmem_free(block);
}

const struct test devices_tests[] = {
    TEST(the_heap_opens_on_demand_and_grows),
    TEST(a_peer_on_the_node_is_mapped),
    TEST(puts_and_gets_take_the_device_on_either_side),
    TEST(strided_transfers_leave_the_gaps_alone),
    TEST(a_signal_follows_its_data_on_any_side),
    TEST(atomics_of_all_pes_exclude_each_other),
    TEST(waits_watch_words_on_the_device),
    TEST(collectives_give_what_they_give_on_the_host),
    TEST(mistakes_are_refused),
    TEST(the_handle_for_kernels_outlasts_growth),
    END_OF_GROUP,
};
