// For scenarios that start their own worlds. Their PEs come from oshrun, or else from forks, and
// talk outside the library through a file in the home folder.
#pragma once

#include <fcntl.h>
#include <pthread.h>
#include <shmemx.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "scenario.h"

#define SAYS(words) \
    check(strstr(shmemx_error_message(), words) != NULL, shmemx_error_message(), __LINE__)
#define AWAIT(condition)                             \
    for (int naps = 0; !(condition); nap(1)) {       \
        check(++naps < 40000, #condition, __LINE__); \
    }

static struct board {
    atomic_int arrivals;
    atomic_int flag;
    shmemx_uniqueid_t id;
} * board;

static inline bool has_launcher(void) { return getenv("ISOMEM_NPES") != NULL; }

// Sets `me` and `pes`. The count is for forks.
static inline void become_pes(int count) {
    char path[4096];
    snprintf(path, sizeof path, "%s/board", getenv("HOME"));
    const int file = open(path, O_RDWR | O_CREAT, 0600);
    CHECK(file >= 0 && ftruncate(file, sizeof *board) == 0);
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(board != MAP_FAILED && close(file) == 0);
    const char* rank = getenv("ISOMEM_PE");
    const char* size = getenv("ISOMEM_NPES");
    if (rank != NULL && size != NULL) {
        me = atoi(rank);
        pes = atoi(size);
        return;
    }
    pes = count;
    for (int pe = 1; pe < count && me == 0; ++pe) {
        if (fork() == 0) me = pe;
    }
}

static inline void await_forks(void) {
    for (int status = 0; wait(&status) > 0;) {
        CHECK(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
    }
}

static inline void meet_outside(void) {
    const int all = (atomic_fetch_add(&board->arrivals, 1) / pes + 1) * pes;
    AWAIT(board->arrivals >= all);
}

static inline shmemx_init_attr_t default_attributes(void) {
    return (shmemx_init_attr_t)SHMEMX_INIT_ATTR_INITIALIZER;
}

// Every process calls it, even one that will not join.
static inline shmemx_init_attr_t attributes_of(int rank, int size) {
    shmemx_init_attr_t attr = default_attributes();
    if (rank == 0) CHECK(shmemx_get_uniqueid(&board->id) == SHMEMX_SUCCESS);
    meet_outside();
    CHECK(shmemx_set_attr_uniqueid_args(rank, size, &board->id, &attr) == SHMEMX_SUCCESS);
    meet_outside();
    return attr;
}

static inline shmemx_init_attr_t attributes_of_all(void) {
    return has_launcher() ? default_attributes() : attributes_of(me, pes);
}

static inline int try_init(const shmemx_init_attr_t* attr) {
    return shmemx_init_attr(has_launcher() ? SHMEMX_INIT_WITH_LAUNCHER : SHMEMX_INIT_WITH_UNIQUEID,
                            attr);
}

static inline void init_all(void) {
    const shmemx_init_attr_t attr = attributes_of_all();
    check(try_init(&attr) == SHMEMX_SUCCESS, shmemx_error_message(), __LINE__);
}

static inline shmemx_world_t create_with(const shmemx_init_attr_t* attr) {
    shmemx_world_t world = SHMEMX_WORLD_NONE;
    const int code = shmemx_world_create(SHMEMX_INIT_WITH_UNIQUEID, attr, &world);
    check(code == SHMEMX_SUCCESS, shmemx_error_message(), __LINE__);
    return world;
}

// A process with a negative rank stays out.
static inline shmemx_world_t create_world(int rank, int size) {
    const shmemx_init_attr_t attr = attributes_of(rank, size);
    return rank < 0 ? SHMEMX_WORLD_NONE : create_with(&attr);
}

static inline void choose(shmemx_world_t world) {
    CHECK(shmemx_world_set_current(world) == SHMEMX_SUCCESS);
}

static inline void finalize_world(shmemx_world_t world) {
    CHECK(shmemx_world_finalize(world) == SHMEMX_SUCCESS);
}

// A put round the ring and a sum, in the current world.
static inline void check_world_works(int rank, int size) {
    CHECK(shmem_my_pe() == rank && shmem_n_pes() == size);
    int* word = shmem_calloc(1, sizeof *word);
    CHECK(word != NULL);
    shmem_int_p(word, rank + 1, (rank + 1) % size);
    shmem_barrier_all();
    CHECK(*word == (rank + size - 1) % size + 1);
    CHECK(shmem_int_sum_reduce(SHMEM_TEAM_WORLD, word, word, 1) == 0);
    CHECK(*word == size * (size + 1) / 2);
    shmem_free(word);
    CHECK(shmemx_init_status() == SHMEMX_STATUS_READY);
}

static _Thread_local int handled_code;
static _Thread_local shmemx_world_t handled_world;
static atomic_int handled_anywhere;

static inline void keep_code(shmemx_world_t world, int code, const char* message, void* context) {
    CHECK(message[0] != '\0' && context == &handled_anywhere);
    handled_code = code;
    handled_world = world;
    ++handled_anywhere;
}

static inline void handle_errors(void) { shmemx_set_error_handler(keep_code, &handled_anywhere); }

// What the handler has had on this thread since the last call.
static inline int handled(void) {
    const int code = handled_code;
    handled_code = SHMEMX_SUCCESS;
    return code;
}

static inline pthread_t start_thread(void* (*work)(void*), void* argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, argument) == 0);
    return thread;
}

static inline void* join(pthread_t thread) {
    void* result = NULL;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}
