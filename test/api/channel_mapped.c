// Memory channels, round the PEs of each node.
#include <math.h>

#include "areas.h"
#include "channels.h"
#include "crew.h"

struct link {
    int to;
    int from;
    shmemx_semaphore_t outgoing;
    shmemx_semaphore_t incoming;
    shmemx_memory_t remote;
    shmemx_memory_channel_t channel;
};

static int neighbour_on_node(int step) {
    const int size = shmem_team_n_pes(SHMEM_TEAM_SHARED);
    const int member = (shmem_team_my_pe(SHMEM_TEAM_SHARED) + size + step) % size;
    return shmem_team_translate_pe(SHMEM_TEAM_SHARED, member, SHMEM_TEAM_WORLD);
}

// `target` is the remote memory on the next PE, and so the packet buffer on this one.
static struct link open_link(struct area target, struct area local) {
    struct link link = {.to = neighbour_on_node(1), .from = neighbour_on_node(-1)};
    const int kind = kind_of(target.home);
    link.outgoing = create_semaphore(link.to, job.me, kind);
    link.incoming =
        link.from != job.me ? create_semaphore(link.from, link.from, kind) : link.outgoing;
    link.remote = import_area(target, link.to);
    SUCCEEDS(shmemx_memory_channel_create(link.outgoing, link.remote, local.own, target.own,
                                          &link.channel));
    return link;
}

static void close_link(struct link link) {
    SUCCEEDS(shmemx_memory_channel_destroy(link.channel));
    SUCCEEDS(shmemx_memory_deregister(link.remote));
    close_ring((struct ring){link.incoming, link.outgoing});
}

static void hand_over(struct link link) {
    SUCCEEDS(shmemx_semaphore_signal(link.outgoing));
    SUCCEEDS(shmemx_semaphore_wait(link.incoming));
}

static void hand_back(struct link link) {
    SUCCEEDS(shmemx_semaphore_signal(link.incoming));
    SUCCEEDS(shmemx_semaphore_wait(link.outgoing));
}

void reads_and_writes_reach_each_kind_of_mapped_memory(void) {
    const size_t sizes[] = {0, 1, 2, 4, 8, 13, 1000};
    for (enum home home = HOME_MAPPABLE; home < HOMES; home++) {
        const struct area area = open_area(home, 1000);
        const struct link link = open_link(area, area);
        for (size_t i = 0; i < LENGTH(sizes); i++) {
            describe("%zu bytes at the end of %s", sizes[i], home_names[home]);
            const size_t offset = area.bytes - sizes[i];
            unsigned char sent[1000];
            unsigned char read[1000];
            fill_with_noise(sent, sizes[i], seed_for(job.me, i));
            SUCCEEDS(shmemx_memory_channel_write(link.channel, offset, sent, sizes[i]));
            SUCCEEDS(shmemx_memory_channel_read(link.channel, read, offset, sizes[i]));
            EXPECT_BYTES(read, sent, sizes[i]);
            hand_over(link);
            expect_filled(area, offset, sizes[i], seed_for(link.from, i));
            hand_back(link);
        }
        close_link(link);
        close_area(area);
    }
}

struct shared_copy {
    int (*copy)(shmemx_memory_channel_t, size_t, size_t, size_t, int, int);
    shmemx_memory_channel_t channel;
    size_t dest_offset;
    size_t source_offset;
    size_t bytes;
};

static void copy_a_part(int thread, void* shared) {
    const struct shared_copy* all = shared;
    SUCCEEDS(
        all->copy(all->channel, all->dest_offset, all->source_offset, all->bytes, thread, THREADS));
}

static void copy_alone_or_shared(struct shared_copy all, bool is_shared) {
    if (is_shared) {
        run_crew(copy_a_part, &all);
    } else {
        SUCCEEDS(all.copy(all.channel, all.dest_offset, all.source_offset, all.bytes, 0, 1));
    }
}

void puts_and_gets_are_shared_among_threads(void) {
    const size_t sizes[] = {0, 2, 191, 50001};
    const enum home homes[][2] = {{HOME_MAPPABLE, HOME_PRIVATE},
                                  {HOME_DEVICE_HEAP, HOME_MAPPABLE_ON_DEVICE}};
    for (size_t i = 0; i < LENGTH(homes) * LENGTH(sizes); i++) {
        const enum home* pair = homes[i / LENGTH(sizes)];
        const size_t bytes = sizes[i % LENGTH(sizes)];
        describe("%zu bytes to %s", bytes, home_names[pair[0]]);
        const struct area target = open_area(pair[0], 3 + bytes);
        const struct area local = open_area(pair[1], 5 + 2 * bytes);
        const struct link link = open_link(target, local);
        for (size_t is_shared = 0; is_shared < 2; is_shared++) {
            fill_area(local, 5, bytes, seed_for(job.me, is_shared));
            copy_alone_or_shared(
                (struct shared_copy){shmemx_memory_channel_put, link.channel, 3, 5, bytes},
                is_shared);
            hand_over(link);
            expect_area(target, 0, "\0\0\0", 3);
            expect_filled(target, 3, bytes, seed_for(link.from, is_shared));
            copy_alone_or_shared(
                (struct shared_copy){shmemx_memory_channel_get, link.channel, 5 + bytes, 3, bytes},
                is_shared);
            expect_filled(local, 5 + bytes, bytes, seed_for(job.me, is_shared));
            hand_back(link);
        }
        close_link(link);
        close_area(local);
        close_area(target);
    }
}

enum { DATA_BYTES = 808, PACKET_BYTES = 2 * DATA_BYTES };

// A PE can be as many rounds ahead of the next as the ring is long. So it waits for a signal that
// a half is free, which says nothing about the packets.
void packets_alternate_between_halves_with_two_flags_each(void) {
    for (int packet = 8; packet <= 16; packet *= 2) {
        const struct area packets = open_area(HOME_MAPPABLE, (size_t)2 * PACKET_BYTES);
        const struct area local = open_area(HOME_PRIVATE, (size_t)2 * DATA_BYTES);
        const struct link link = open_link(packets, local);
        for (size_t round = 0; round < 100; round++) {
            describe("packets of %d bytes, round %zu", packet, round);
            const size_t half = round % 2 * PACKET_BYTES;
            const uint32_t flag = round / 2 % 2 == 0 ? 1 : UINT32_MAX;
            fill_area(local, 0, DATA_BYTES, seed_for(job.me, round));
            if (round >= 2) SUCCEEDS(shmemx_semaphore_wait(link.outgoing));
            SUCCEEDS(shmemx_memory_channel_put_packets(link.channel, half, 0, DATA_BYTES, packet,
                                                       flag, 0, 1));
            SUCCEEDS(shmemx_memory_channel_unpack_packets(link.channel, DATA_BYTES, half,
                                                          DATA_BYTES, packet, flag, 0, 1));
            SUCCEEDS(shmemx_semaphore_signal(link.incoming));
            expect_filled(local, DATA_BYTES, DATA_BYTES, seed_for(link.from, round));
        }
        close_link(link);
        close_area(local);
        close_area(packets);
    }
}

static void exchange_a_part(int thread, void* channel) {
    SUCCEEDS(shmemx_memory_channel_put_packets(channel, 0, 0, DATA_BYTES, 16, 5, thread, THREADS));
    SUCCEEDS(shmemx_memory_channel_unpack_packets_for(channel, DATA_BYTES, 0, DATA_BYTES, 16, 5,
                                                      THREADS - 1 - thread, THREADS, INFINITY));
}

void threads_share_packets_and_a_missing_one_runs_out_the_time(void) {
    const struct area packets = open_area(HOME_HEAP, PACKET_BYTES);
    const struct area local = open_area(HOME_PRIVATE, (size_t)2 * DATA_BYTES);
    const struct link link = open_link(packets, local);
    fill_area(local, 0, DATA_BYTES, seed_for(job.me, 0));
    SUCCEEDS(shmemx_memory_channel_put_packets(link.channel, 0, 0, DATA_BYTES - 8, 16, 4, 0, 1));
    hand_over(link);
    SUCCEEDS(shmemx_memory_channel_unpack_packets_for(link.channel, DATA_BYTES, 0, DATA_BYTES - 8,
                                                      16, 4, 0, 1, 0));
    EXPECT_EQUAL(shmemx_memory_channel_unpack_packets_for(link.channel, DATA_BYTES, 0, DATA_BYTES,
                                                          16, 4, 0, 1, 0.001),
                 SHMEMX_ERROR_TIMEOUT);
    hand_back(link);
    fill_area(local, 0, DATA_BYTES, seed_for(job.me, 1));
    run_crew(exchange_a_part, link.channel);
    expect_filled(local, DATA_BYTES, DATA_BYTES, seed_for(link.from, 1));
    close_link(link);
    close_area(local);
    close_area(packets);
}

void a_memory_channels_handle_shows_its_parts(void) {
    const struct area target = open_area(HOME_MAPPABLE, 100 + (size_t)job.me);
    const struct area local = open_area(HOME_PRIVATE, 50);
    const struct link link = open_link(target, local);
    shmemx_memory_channel_handle_t full;
    SUCCEEDS(shmemx_memory_channel_handle(link.channel, &full));
    EXPECT(full.remote == shmemx_memory_ptr(link.remote));
    EXPECT_EQUAL(full.remote_size, 100 + link.to);
    EXPECT(full.local == local.data && full.local_size == local.bytes);
    EXPECT(full.packets == target.data && full.packets_size == target.bytes);

    shmemx_memory_channel_t base = NULL;
    shmemx_memory_channel_handle_t bare;
    SUCCEEDS(shmemx_memory_channel_create(link.outgoing, NULL, NULL, NULL, &base));
    SUCCEEDS(shmemx_memory_channel_handle(base, &bare));
    EXPECT(bare.semaphore.remote_inbound == full.semaphore.remote_inbound);
    EXPECT_EQUAL(bare.remote_size + bare.local_size + bare.packets_size, 0);
    SUCCEEDS(shmemx_memory_channel_destroy(base));
    close_link(link);
    close_area(local);
    close_area(target);
}
