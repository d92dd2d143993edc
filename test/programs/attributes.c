// Starting with attributes: what is refused, what takes effect, and the deadlines.
#include <math.h>

#include "embedding.h"

static void check_refused(unsigned flags, const shmemx_init_attr_t* attr, const char* reason) {
    CHECK(shmemx_init_attr(flags, attr) == SHMEMX_ERROR_MISUSE);
    SAYS(reason);
    shmemx_world_t world = (shmemx_world_t)&world;
    CHECK(shmemx_world_create(flags, attr, &world) == SHMEMX_ERROR_MISUSE);
    CHECK(world == SHMEMX_WORLD_NONE && shmemx_init_status() == SHMEMX_STATUS_NOT_STARTED);
}

SCENARIO(bad_attributes) {
    become_pes(1);
    const shmemx_init_attr_t good = attributes_of(0, 1);
#define CHECK_REFUSED(field, value)                             \
    do {                                                        \
        shmemx_init_attr_t bad = good;                          \
        bad.field = value;                                      \
        check_refused(SHMEMX_INIT_WITH_UNIQUEID, &bad, #field); \
    } while (0)
    CHECK_REFUSED(struct_size, 0);
    CHECK_REFUSED(struct_size, sizeof good - 1);
    CHECK_REFUSED(struct_size, SIZE_MAX);
    CHECK_REFUSED(transports, 1U << 20U);
    CHECK_REFUSED(rendezvous_timeout, -1);
    CHECK_REFUSED(heap_timeout, NAN);
    CHECK_REFUSED(control_timeout, -INFINITY);
    shmemx_init_attr_t too_high = good;
    too_high.thread_level = SHMEM_THREAD_MULTIPLE + 1;
    check_refused(SHMEMX_INIT_WITH_UNIQUEID, &too_high, "thread level");
    check_refused(SHMEMX_INIT_WITH_UNIQUEID | SHMEMX_INIT_WITH_ADDRESS, &good, "flags");
    check_refused(SHMEMX_INIT_WITH_UNIQUEID, NULL, "attr is NULL");
    check_refused(SHMEMX_INIT_WITH_ADDRESS, &good, "address is NULL");
    check_refused(SHMEMX_INIT_WITH_ALLGATHER, &good, "allgather is NULL");
    check_refused(SHMEMX_INIT_WITH_LAUNCHER, &good, "launcher");

    shmemx_init_attr_t zeroed = {0};
    CHECK(shmemx_set_attr_uniqueid_args(0, 1, &good.uniqueid, &zeroed) == SHMEMX_ERROR_MISUSE);
    CHECK(shmemx_get_uniqueid(NULL) == SHMEMX_ERROR_MISUSE);
    CHECK(shmemx_world_create(SHMEMX_INIT_WITH_UNIQUEID, &good, NULL) == SHMEMX_ERROR_MISUSE);
    shmemx_world_t world = SHMEMX_WORLD_NONE;
    CHECK(shmemx_world_create(SHMEMX_INIT_WITH_LAUNCHER, NULL, &world) == SHMEMX_ERROR_MISUSE);

    struct {
        shmemx_init_attr_t attr;
        long later_field;
    } longer = {good, 1};
    longer.attr.struct_size = sizeof longer;
    check_refused(SHMEMX_INIT_WITH_UNIQUEID, &longer.attr, "later Isomem");
    longer.later_field = 0;
    longer.attr.thread_level = SHMEM_THREAD_SINGLE;
    longer.attr.rendezvous_timeout = longer.attr.control_timeout = INFINITY;
    longer.attr.heap_timeout = 0;
    CHECK(try_init(&longer.attr) == SHMEMX_SUCCESS);
    check_world_works(0, 1);
    shmem_finalize();
}

SCENARIO(started_twice) {
    become_pes(2);
    for (int run = 0; run < 2; ++run) {
        init_all();
        const shmemx_init_attr_t attr = attributes_of_all();
        CHECK(try_init(&attr) == SHMEMX_ERROR_MISUSE);
        SAYS("running already");
        shmem_init();
        shmem_finalize();
        check_world_works(me, pes);
        if (run == 0) shmem_finalize();  // the second time, exit does it
    }
    // PE 0 must not wait for its forks before that.
    exit(0);
}

SCENARIO(heap_size) {
    become_pes(2);
    shmemx_init_attr_t attr = attributes_of_all();
    attr.heap_size = 3 * MIB;
    CHECK(try_init(&attr) == SHMEMX_SUCCESS);
    CHECK(shmemx_heap_size(SHMEMX_MEM_HOST) == 3 * MIB && shmemx_heap_used(SHMEMX_MEM_HOST) == 0);
    void* block = shmem_malloc(3 * MIB);
    CHECK(block != NULL && block == shmemx_heap_base(SHMEMX_MEM_HOST));
    CHECK(shmem_malloc(1) == NULL && shmemx_heap_used(SHMEMX_MEM_HOST) == 3 * MIB);
    SAYS("cannot allocate 1 bytes");
    shmem_free(block);
    check_world_works(me, pes);
    shmem_finalize();
}

SCENARIO(transports) {
    become_pes(2);
    shmemx_init_attr_t attr = attributes_of_all();
    attr.transports = argument_is(0, "shm") ? SHMEMX_TRANSPORT_SHM : SHMEMX_TRANSPORT_TCP;
    const int code = try_init(&attr);
    if (code != SHMEMX_SUCCESS) {
        // The first to fail may be the reason that the other gives.
        CHECK(code == SHMEMX_ERROR_SETTING || code == SHMEMX_ERROR_BROKEN);
        if (code == SHMEMX_ERROR_SETTING) puts(shmemx_error_message());
        return;
    }
    check_world_works(me, pes);
    say(shmem_ptr(shmem_malloc(8), next_pe()) != NULL ? "mapped" : "remote");
    shmem_finalize();
}

static void hold_up_the_start(int level, const char* message, void* context) {
    (void)context;
    if (level != SHMEMX_LOG_INFO || strstr(message, "has created its heap") == NULL) return;
    CHECK(shmemx_init_status() == SHMEMX_STATUS_HEAP_CREATED);
    AWAIT(board->flag != 0);
}

// PE 1 is held up, before it starts or once it has its heap, until PE 0 has given up.
SCENARIO(slow_start) {
    become_pes(2);
    shmemx_init_attr_t attr = attributes_of_all();
    const bool at_the_heap = argument_is(0, "heap_timeout");
    if (me == 0) {
        *(at_the_heap ? &attr.heap_timeout : &attr.rendezvous_timeout) = 0.3;
        CHECK(try_init(&attr) == SHMEMX_ERROR_TIMEOUT);
        SAYS("300 ms");
        SAYS(arguments[0]);
        board->flag = 1;
    } else if (at_the_heap) {
        shmemx_set_log_level(SHMEMX_LOG_INFO);
        shmemx_set_logger(hold_up_the_start, NULL);
        CHECK(try_init(&attr) != SHMEMX_SUCCESS);
    } else {
        AWAIT(board->flag != 0);
    }
    CHECK(shmemx_init_status() == SHMEMX_STATUS_NOT_STARTED);
    meet_outside();
    if (has_launcher()) {
        if (me == 0) CHECK(try_init(&attr) == SHMEMX_ERROR_BROKEN);
        if (me == 0) exit(3);
        for (;;) pause();
    }
    init_all();
    check_world_works(me, pes);
    shmem_finalize();
}

// Gives whether it succeeded.
static bool make_control_call(void* block) {
    shmem_team_t team = SHMEM_TEAM_INVALID;
    if (argument_is(0, "malloc")) return shmem_malloc(8) != NULL;
    if (argument_is(0, "split")) {
        return shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes, NULL, 0, &team) == 0;
    }
    if (argument_is(0, "free")) {
        shmem_free(block);
    } else {
        shmem_finalize();
    }
    return handled_code == SHMEMX_SUCCESS;
}

SCENARIO(control_timeout) {
    become_pes(2);
    handle_errors();
    shmemx_init_attr_t attr = attributes_of_all();
    const bool allocates_first = argument_is(0, "free");  // which must be in time
    if (me == 0) attr.control_timeout = allocates_first ? 3 : 0.2;
    CHECK(try_init(&attr) == SHMEMX_SUCCESS);
    meet_outside();
    void* block = allocates_first ? shmem_malloc(8) : NULL;
    if (me == 0) {
        CHECK(!make_control_call(block) && handled() == SHMEMX_ERROR_TIMEOUT);
        SAYS("control_timeout");
        SAYS("s of waiting for PE 1");
    } else {
        AWAIT(shmemx_init_status() == SHMEMX_STATUS_BROKEN);
    }
    shmem_finalize();
    CHECK(shmemx_init_status() == SHMEMX_STATUS_NOT_STARTED);
}

// The deadlines of the start end with it, and that of control operations is for those alone.
SCENARIO(late_pe) {
    become_pes(2);
    shmemx_init_attr_t attr = attributes_of_all();
    CHECK(attr.control_timeout == 0);
    if (argument_is(0, "barrier")) attr.control_timeout = 1e-3;
    CHECK(try_init(&attr) == SHMEMX_SUCCESS);
    if (me == 1) nap(400);
    if (argument_is(0, "barrier")) {
        shmem_barrier_all();
        say("done");
        fflush(stdout);
        meet_outside();
        shmem_global_exit(0);  // a finalize would have only that long
    }
    check_world_works(me, pes);
    say("done");
    shmem_finalize();
}

static atomic_int seen_status = -1;

static void* watch_status(void* unused) {
    (void)unused;
    for (int status = -1;
         seen_status != SHMEMX_STATUS_BROKEN || status != SHMEMX_STATUS_NOT_STARTED;) {
        status = shmemx_init_status();
        if (status == seen_status || seen_status == SHMEMX_STATUS_BROKEN) continue;
        CHECK(status == seen_status + 1);
        seen_status = status;
    }
    return NULL;
}

static void await_the_watcher(int level, const char* message, void* context) {
    (void)level;
    (void)context;
    if (strstr(message, "has created its heap") != NULL) {
        AWAIT(seen_status == SHMEMX_STATUS_HEAP_CREATED);
    }
}

// Another thread polls, and sees each state once and in order.
SCENARIO(every_status) {
    become_pes(1);
    handle_errors();
    shmemx_set_log_level(SHMEMX_LOG_INFO);
    shmemx_set_logger(await_the_watcher, NULL);
    for (int run = 0; run < 20; ++run) {
        seen_status = -1;
        const pthread_t watcher = start_thread(watch_status, NULL);
        AWAIT(seen_status == SHMEMX_STATUS_NOT_STARTED);
        init_all();
        AWAIT(seen_status == SHMEMX_STATUS_READY);
        shmem_free(&seen_status);
        AWAIT(seen_status == SHMEMX_STATUS_BROKEN);
        shmem_finalize();
        join(watcher);
    }
}

int main(int argc, char** argv) {
    shmemx_set_log_level(SHMEMX_LOG_FATAL);
    run_scenario(argc, argv);
    await_forks();
    return 0;
}
