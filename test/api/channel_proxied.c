// Proxy channels, to peers on the node and beyond.
#include <stdlib.h>
#include <string.h>

#include "areas.h"
#include "channels.h"
#include "crew.h"

// A running service that puts to the PE on the right.
struct way {
    shmemx_proxy_t proxy;
    struct ring ring;
    shmemx_memory_t remote;
    int semaphore;
    int dest;
    int source;
    shmemx_proxy_channel_t channel;
};

static int add_memory(shmemx_proxy_t proxy, shmemx_memory_t memory) {
    int id = -1;
    SUCCEEDS(shmemx_proxy_add_memory(proxy, memory, &id));
    return id;
}

static int add_semaphore(shmemx_proxy_t proxy, shmemx_semaphore_t semaphore) {
    int id = -1;
    SUCCEEDS(shmemx_proxy_add_semaphore(proxy, semaphore, &id));
    return id;
}

static struct way open_way(struct area dest, shmemx_memory_t source) {
    struct way way = {.ring = open_ring(kind_of(dest.home)),
                      .remote = import_area(dest, job.right)};
    SUCCEEDS(shmemx_proxy_create(&way.proxy));
    way.semaphore = add_semaphore(way.proxy, way.ring.right);
    way.dest = add_memory(way.proxy, way.remote);
    way.source = add_memory(way.proxy, source);
    SUCCEEDS(
        shmemx_proxy_channel_create(way.proxy, way.semaphore, way.dest, way.source, &way.channel));
    SUCCEEDS(shmemx_proxy_start(way.proxy));
    return way;
}

static void close_way(struct way way) {
    SUCCEEDS(shmemx_proxy_channel_destroy(way.channel));
    SUCCEEDS(shmemx_proxy_destroy(way.proxy));
    SUCCEEDS(shmemx_memory_deregister(way.remote));
    close_ring(way.ring);
}

void a_service_gives_a_semaphore_back_by_its_number(void) {
    const struct ring ring = open_ring(SHMEMX_MEM_HOST);
    shmemx_proxy_t proxy = NULL;
    shmemx_semaphore_t again = NULL;
    SUCCEEDS(shmemx_proxy_create(&proxy));
    add_semaphore(proxy, ring.left);
    SUCCEEDS(shmemx_proxy_get_semaphore(proxy, add_semaphore(proxy, ring.right), &again));
    SUCCEEDS(shmemx_semaphore_signal(again));
    SUCCEEDS(shmemx_semaphore_wait(ring.left));
    SUCCEEDS(shmemx_semaphore_destroy(again));
    SUCCEEDS(shmemx_semaphore_signal(ring.right));
    SUCCEEDS(shmemx_semaphore_wait(ring.left));
    SUCCEEDS(shmemx_proxy_destroy(proxy));
    close_ring(ring);
}

static void await_left(struct way way) { SUCCEEDS(shmemx_semaphore_wait(way.ring.left)); }

void a_signal_follows_puts_between_all_kinds_of_memory_on_all_pes(void) {
    enum { BYTES = 20001 };
    shmemx_semaphore_t* semaphores = allocate((size_t)job.size * sizeof(shmemx_semaphore_t));
    shmemx_proxy_t proxy = NULL;
    SUCCEEDS(shmemx_proxy_create(&proxy));
    SUCCEEDS(shmemx_proxy_start(proxy));
    for (int pe = 0; pe < job.size; pe++) {
        semaphores[pe] = create_semaphore(pe, -1, SHMEMX_MEM_HOST);
        EXPECT_EQUAL(add_semaphore(proxy, semaphores[pe]), pe);
    }
    for (enum home home = 0; home < HOMES; home++) {
        const struct area dest = open_area(home, (size_t)job.size * BYTES);
        const struct area source = open_area((home + HOMES - 1) % HOMES, BYTES);
        describe("%s to %s", home_names[source.home], home_names[home]);
        fill_area(source, 0, BYTES, seed_for(job.me, home));
        const int from = add_memory(proxy, source.own);
        for (int pe = 0; pe < job.size; pe++) {
            const int to = add_memory(proxy, import_area(dest, pe));
            const size_t offset = (size_t)job.me * BYTES;
            SUCCEEDS(shmemx_proxy_put(proxy, pe, to, offset + 7, from, 7, BYTES - 7, 0));
            SUCCEEDS(shmemx_proxy_put(proxy, pe, to, offset, from, 0, 7, 0));
            SUCCEEDS(shmemx_proxy_signal(proxy, pe));
        }
        for (int pe = 0; pe < job.size; pe++) {
            SUCCEEDS(shmemx_semaphore_wait(semaphores[pe]));
            expect_filled(dest, (size_t)pe * BYTES, BYTES, seed_for(pe, home));
        }
        close_area(source);
        close_area(dest);
    }
    SUCCEEDS(shmemx_proxy_destroy(proxy));
    for (int pe = 0; pe < job.size; pe++) SUCCEEDS(shmemx_semaphore_destroy(semaphores[pe]));
    free((void*)semaphores);
}

static void put_signal_and_flush(struct way way, size_t bytes, int flags, bool is_bound) {
    if (is_bound) {
        SUCCEEDS(shmemx_proxy_channel_put(way.channel, 0, 0, bytes, flags));
        if (!(flags & SHMEMX_PROXY_THEN_SIGNAL)) SUCCEEDS(shmemx_proxy_channel_signal(way.channel));
        if (!(flags & SHMEMX_PROXY_THEN_FLUSH)) SUCCEEDS(shmemx_proxy_channel_flush(way.channel));
    } else {
        SUCCEEDS(
            shmemx_proxy_put(way.proxy, way.semaphore, way.dest, 0, way.source, 0, bytes, flags));
        if (!(flags & SHMEMX_PROXY_THEN_SIGNAL))
            SUCCEEDS(shmemx_proxy_signal(way.proxy, way.semaphore));
        if (!(flags & SHMEMX_PROXY_THEN_FLUSH))
            SUCCEEDS(shmemx_proxy_flush(way.proxy, way.semaphore));
    }
}

static const enum home one_of_each_path[] = {HOME_PRIVATE, HOME_HEAP, HOME_MAPPABLE_ON_DEVICE};

void a_flush_frees_the_source_with_any_flags_in_both_forms(void) {
    const size_t sizes[] = {150000, 0, 1, 30000, 4096, 150000, 14337, 8};
    for (size_t h = 0; h < LENGTH(one_of_each_path); h++) {
        const struct area dest = open_area(one_of_each_path[h], sizes[0]);
        const struct area source = open_area(HOME_PRIVATE, sizes[0]);
        const struct way way = open_way(dest, source.own);
        for (size_t i = 0; i < LENGTH(sizes); i++) {
            describe("%s, case %zu", home_names[dest.home], i);
            fill_area(source, 0, sizes[i], seed_for(job.me, i));
            put_signal_and_flush(way, sizes[i], (int)i % 4, i >= 4);
            memset(source.data, 0, sizes[i]);
            await_left(way);
            expect_filled(dest, 0, sizes[i], seed_for(job.left, i));
            EXPECT_EQUAL(shmemx_semaphore_poll(way.ring.left), 0);
            shmem_barrier_all();
        }
        // A flush alone delivers, too.
        fill_area(source, 0, sizes[0], seed_for(job.me, 99));
        SUCCEEDS(shmemx_proxy_channel_put(way.channel, 0, 0, sizes[0], SHMEMX_PROXY_THEN_FLUSH));
        shmem_sync_all();
        expect_filled(dest, 0, sizes[0], seed_for(job.left, 99));
        close_way(way);
        close_area(source);
        close_area(dest);
    }
}

struct rows {
    size_t width;
    size_t height;
    size_t dest_pitch;
    size_t source_pitch;
};

enum { ROWS_BYTES = 64000, DEST_OFFSET = 3, SOURCE_OFFSET = 5 };

static void put_rows(struct way way, struct rows rows, bool by_semaphore) {
    const size_t unused = 1;  // less than a width
    SUCCEEDS(shmemx_proxy_set_pitches(way.proxy, way.semaphore,
                                      by_semaphore ? rows.dest_pitch : unused,
                                      by_semaphore ? rows.source_pitch : unused));
    const int flags = SHMEMX_PROXY_THEN_SIGNAL | SHMEMX_PROXY_THEN_FLUSH;
    if (by_semaphore) {
        SUCCEEDS(shmemx_proxy_channel_put_2d(way.channel, DEST_OFFSET, SOURCE_OFFSET, rows.width,
                                             rows.height, 0, 0, flags));
    } else {
        SUCCEEDS(shmemx_proxy_put_2d(way.proxy, way.semaphore, way.dest, DEST_OFFSET, way.source,
                                     SOURCE_OFFSET, rows.width, rows.height, rows.dest_pitch,
                                     rows.source_pitch, flags));
    }
}

void rows_arrive_and_leave_the_bytes_between_them(void) {
    // A message holds 14 KiB.
    const struct rows cases[] = {{1, 100, 2, 3},           {100, 300, 130, 100},
                                 {100, 300, 100, 117},     {15000, 3, 20001, 15001},
                                 {7169, 5, 7170, 7169},    {64, 64, 64, 64},
                                 {15000, 3, 15000, 16000}, {10, 0, 20, 20}};
    unsigned char* sent = allocate(ROWS_BYTES);
    unsigned char* expected = allocate(ROWS_BYTES);
    fill_with_noise(sent, ROWS_BYTES, seed_for(job.left, 0));
    for (size_t h = 0; h < LENGTH(one_of_each_path); h++) {
        const struct area dest = open_area(one_of_each_path[h], ROWS_BYTES);
        const struct area source = open_area(one_of_each_path[h], ROWS_BYTES);
        fill_area(source, 0, ROWS_BYTES, seed_for(job.me, 0));
        const struct way way = open_way(dest, source.own);
        for (size_t i = 0; i < LENGTH(cases); i++) {
            const struct rows rows = cases[i];
            describe("%s, case %zu", home_names[dest.home], i);
            fill_area(dest, 0, ROWS_BYTES, i);
            fill_with_noise(expected, ROWS_BYTES, i);
            for (size_t row = 0; row < rows.height; row++) {
                memcpy(expected + DEST_OFFSET + row * rows.dest_pitch,
                       sent + SOURCE_OFFSET + row * rows.source_pitch, rows.width);
            }
            shmem_barrier_all();
            put_rows(way, rows, (i + h) % 2 == 0);
            await_left(way);
            expect_area(dest, 0, expected, ROWS_BYTES);
        }
        close_way(way);
        close_area(source);
        close_area(dest);
    }
    free(expected);
    free(sent);
}

enum { PUTS_OF_A_THREAD = 400, PUT_BYTES = 8 };

static void put_many(int thread, void* channel) {
    for (size_t i = 0; i < PUTS_OF_A_THREAD; i++) {
        const size_t offset = (i * THREADS + (size_t)thread) * PUT_BYTES;
        SUCCEEDS(shmemx_proxy_channel_put(channel, offset, offset, PUT_BYTES, 0));
    }
    SUCCEEDS(shmemx_proxy_channel_signal(channel));
}

void threads_make_more_requests_than_the_queue_has_slots(void) {
    const size_t bytes = (size_t)THREADS * PUTS_OF_A_THREAD * PUT_BYTES;
    const struct area dest = open_area(HOME_PRIVATE, bytes);
    const struct area source = open_area(HOME_PRIVATE, bytes);
    fill_area(source, 0, bytes, seed_for(job.me, 0));
    const struct way way = open_way(dest, source.own);
    run_crew(put_many, way.channel);
    for (int i = 0; i < THREADS; i++) await_left(way);
    expect_filled(dest, 0, bytes, seed_for(job.left, 0));
    close_way(way);
    close_area(source);
    close_area(dest);
}

void two_services_complete_their_puts_each_time_they_stop(void) {
    enum { BYTES = 40000 };
    const struct area dest = open_area(HOME_PRIVATE, (size_t)2 * BYTES);
    const struct area source = open_area(HOME_MAPPABLE, (size_t)2 * BYTES);
    const struct way ways[] = {open_way(dest, source.own), open_way(dest, source.own)};
    for (size_t round = 0; round < 3; round++) {
        fill_area(source, 0, source.bytes, seed_for(job.me, round));
        for (size_t i = 0; i < LENGTH(ways); i++) {
            SUCCEEDS(shmemx_proxy_start(ways[i].proxy));
            SUCCEEDS(shmemx_proxy_channel_put(ways[i].channel, i * BYTES, i * BYTES, BYTES, 0));
        }
        for (size_t i = 0; i < 2 * LENGTH(ways); i++)
            SUCCEEDS(shmemx_proxy_stop(ways[i / 2].proxy));
        shmem_sync_all();
        expect_filled(dest, 0, dest.bytes, seed_for(job.left, round));
        shmem_sync_all();
    }
    for (size_t i = 0; i < LENGTH(ways); i++) close_way(ways[i]);
    close_area(source);
    close_area(dest);
}

enum { CHANNELS = 256, CHANNEL_TAG = -256 };

static void put_through_each(struct way way, const shmemx_semaphore_t* semaphores) {
    shmemx_proxy_channel_t channels[CHANNELS];
    for (size_t i = 0; i < CHANNELS; i++) {
        SUCCEEDS(shmemx_proxy_channel_create(way.proxy, add_semaphore(way.proxy, semaphores[i]),
                                             way.dest, way.source, &channels[i]));
    }
    for (size_t i = 0; i < CHANNELS; i++) {
        SUCCEEDS(shmemx_proxy_channel_put(channels[i], i * PUT_BYTES, i * PUT_BYTES, PUT_BYTES,
                                          SHMEMX_PROXY_THEN_SIGNAL));
        SUCCEEDS(shmemx_proxy_channel_destroy(channels[i]));
    }
}

// From the last PE to the first, which in most layouts is on another node.
void one_service_keeps_256_channels_apart(void) {
    const struct area dest = open_area(HOME_MAPPABLE, (size_t)CHANNELS * PUT_BYTES);
    const struct area source = open_area(HOME_PRIVATE, dest.bytes);
    for (size_t i = 0; i < CHANNELS; i++) fill_area(source, i * PUT_BYTES, PUT_BYTES, i);
    const struct way way = open_way(dest, source.own);
    const bool sends = job.right == 0;
    const bool receives = job.me == 0;
    const size_t count = sends || receives ? CHANNELS : 0;
    shmemx_semaphore_t semaphores[CHANNELS];
    for (size_t i = 0; i < count; i++)
        semaphores[i] = create_semaphore(sends ? 0 : job.left, CHANNEL_TAG, SHMEMX_MEM_HOST);
    if (sends) put_through_each(way, semaphores);
    for (size_t i = count; receives && i-- > 0;) {
        SUCCEEDS(shmemx_semaphore_wait(semaphores[i]));
        EXPECT_EQUAL(shmemx_semaphore_poll(semaphores[i]), 0);
        expect_filled(dest, i * PUT_BYTES, PUT_BYTES, i);
    }
    for (size_t i = 0; i < count; i++) SUCCEEDS(shmemx_semaphore_destroy(semaphores[i]));
    close_way(way);
    close_area(source);
    close_area(dest);
}

void read_only_memory_is_a_source(void) {
    static const char constant[] = "These bytes lie on a page that cannot be written.";
    const struct area dest = open_area(HOME_PRIVATE, sizeof constant);
    shmemx_memory_t source = NULL;
    SUCCEEDS(shmemx_memory_register((void*)constant, sizeof constant, &source));
    const struct way way = open_way(dest, source);
    SUCCEEDS(
        shmemx_proxy_channel_put(way.channel, 0, 0, sizeof constant, SHMEMX_PROXY_THEN_SIGNAL));
    await_left(way);
    expect_area(dest, 0, constant, sizeof constant);
    close_way(way);
    SUCCEEDS(shmemx_memory_deregister(source));
    close_area(dest);
}

void a_buffer_that_is_registered_again_takes_puts_again(void) {
    struct area area = open_area(HOME_PRIVATE, 2000);
    for (size_t round = 0; round < 3; round++) {
        fill_area(area, 1000, 1000, seed_for(job.me, round));
        const struct way way = open_way(area, area.own);
        SUCCEEDS(shmemx_proxy_channel_put(way.channel, 0, 1000, 1000, SHMEMX_PROXY_THEN_SIGNAL));
        await_left(way);
        expect_filled(area, 0, 1000, seed_for(job.left, round));
        shmem_barrier_all();
        shmemx_memory_id_t id;
        SUCCEEDS(shmemx_memory_deregister(area.own));
        SUCCEEDS(shmemx_memory_register(area.data, area.bytes, &area.own));
        SUCCEEDS(shmemx_memory_export(area.own, &id));
        SUCCEEDS(shmem_fcollectmem(SHMEM_TEAM_WORLD, area.ids, &id, sizeof id));
        close_way(way);
    }
    close_area(area);
}

void a_proxys_handles_show_their_numbers(void) {
    const struct area area = open_area(HOME_PRIVATE, 1);
    const struct way way = open_way(area, area.own);
    shmemx_proxy_handle_t named;
    shmemx_proxy_channel_handle_t bound;
    SUCCEEDS(shmemx_proxy_handle(way.proxy, add_semaphore(way.proxy, way.ring.right), &named));
    SUCCEEDS(shmemx_proxy_channel_handle(way.channel, &bound));
    EXPECT(named.semaphore_id == 1 && bound.channel.semaphore_id == 0);
    EXPECT(bound.dest_id == 0 && bound.source_id == 1);
    EXPECT(named.queue != NULL && named.queue == bound.channel.queue);
    close_way(way);
    close_area(area);
}
