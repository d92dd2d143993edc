// Any buffer can be registered, imported and deregistered again.
#include <stdlib.h>
#include <string.h>

#include "areas.h"
#include "channels.h"
#include "on_device.h"

static size_t size_on(int pe) { return 1000 + 333 * (size_t)pe; }

static bool can_map(enum home home, int pe) {
    return pe == job.me || (is_on_node(pe) && home != HOME_PRIVATE);
}

void memories_of_any_size_and_kind_are_imported_by_every_pe(void) {
    for (enum home home = 0; home < HOMES; home++) {
        const struct area area = open_area(home, size_on(job.me));
        EXPECT(shmemx_memory_ptr(area.own) == area.data);
        EXPECT_EQUAL(shmemx_memory_pe(area.own), job.me);
        EXPECT_EQUAL(shmemx_memory_size(area.own), area.bytes);
        fill_area(area, 0, area.bytes, seed_for(job.me, home));
        shmem_barrier_all();
        for (int pe = 0; pe < job.size; pe++) {
            describe("%s of PE %d", home_names[home], pe);
            shmemx_memory_t memory = import_area(area, pe);
            EXPECT_EQUAL(shmemx_memory_pe(memory), pe);
            EXPECT_EQUAL(shmemx_memory_size(memory), size_on(pe));
            const struct area seen = {.home = home, .data = shmemx_memory_ptr(memory)};
            EXPECT_EQUAL(seen.data != NULL, can_map(home, pe));
            if (seen.data != NULL) expect_filled(seen, 0, size_on(pe), seed_for(pe, home));
            SUCCEEDS(shmemx_memory_deregister(memory));
        }
        close_area(area);
    }
}

void mappable_blocks_are_aligned_and_zeroed_each_time(void) {
    const size_t sizes[] = {1, 255, 257, 70000};
    void* zeros = allocate(sizes[LENGTH(sizes) - 1]);
    const enum home homes[] = {HOME_MAPPABLE, HOME_MAPPABLE_ON_DEVICE};
    for (size_t h = 0; h < LENGTH(homes); h++) {
        const int kind = kind_of(homes[h]);
        void* keeps_its_chunk = shmemx_mappable_malloc(kind, 1);
        for (size_t i = 0; i < 2 * LENGTH(sizes); i++) {
            const size_t bytes = sizes[i / 2];
            const struct area block = {.home = homes[h],
                                       .data = shmemx_mappable_malloc(kind, bytes)};
            EXPECT(block.data != NULL && (uintptr_t)block.data % 256 == 0);
            expect_area(block, 0, zeros, bytes);
            fill_area(block, 0, bytes, job.seed);
            shmemx_mappable_free(block.data);
        }
        shmemx_mappable_free(keeps_its_chunk);
        EXPECT(shmemx_mappable_malloc(kind, 0) == NULL);
    }
    shmemx_mappable_free(NULL);
    free(zeros);
}

void a_memory_may_be_empty(void) {
    shmemx_memory_t own = NULL;
    shmemx_memory_t imported = NULL;
    shmemx_memory_id_t id;
    SUCCEEDS(shmemx_memory_register(NULL, 0, &own));
    SUCCEEDS(shmemx_memory_export(own, &id));
    SUCCEEDS(shmemx_uchar_send(SHMEM_TEAM_WORLD, id.bytes, sizeof id, job.left));
    SUCCEEDS(shmemx_uchar_recv(SHMEM_TEAM_WORLD, id.bytes, sizeof id, job.right));
    SUCCEEDS(shmemx_memory_import(&id, &imported));
    EXPECT_EQUAL(shmemx_memory_size(imported), 0);
    EXPECT_EQUAL(shmemx_memory_pe(imported), job.right);
    shmem_barrier_all();
    SUCCEEDS(shmemx_memory_deregister(own));
    SUCCEEDS(shmemx_memory_deregister(imported));
}

void each_import_ends_alone_and_all_end_with_the_registration(void) {
    for (enum home home = 0; home < HOMES; home++) {
        describe("%s", home_names[home]);
        struct area area = open_area(home, 100);
        shmemx_memory_t first = import_area(area, job.right);
        shmemx_memory_t second = import_area(area, job.right);
        SUCCEEDS(shmemx_memory_deregister(first));
        shmemx_memory_id_t id;
        SUCCEEDS(shmemx_memory_export(second, &id));
        EXPECT_BYTES(&id, &area.ids[job.right], sizeof id);
        shmem_barrier_all();

        SUCCEEDS(shmemx_memory_deregister(area.own));
        SUCCEEDS(shmemx_memory_register(area.data, area.bytes, &area.own));
        shmem_barrier_all();
        start_catching();
        EXPECT(shmemx_memory_ptr(second) == NULL);
        expect_refusal("has been deregistered");
        shmemx_memory_import(&id, &first);
        expect_refusal("has been deregistered");
        stop_catching();
        SUCCEEDS(shmemx_memory_deregister(second));
        close_area(area);
    }
}
