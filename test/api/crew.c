#include "crew.h"

#include <pthread.h>

#include "harness.h"

struct worker {
    void (*work)(int thread, void* shared);
    int thread;
    void* shared;
    const struct job* job;
    pthread_t handle;
};

static void* run_worker(void* argument) {
    const struct worker* worker = argument;
    join_pe(worker->job);
    describe("thread %d", worker->thread);
    worker->work(worker->thread, worker->shared);
    return NULL;
}

void run_crew(void (*work)(int thread, void* shared), void* shared) {
    struct worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){.work = work, .thread = i, .shared = shared, .job = &job};
        EXPECT_EQUAL(pthread_create(&workers[i].handle, NULL, run_worker, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) EXPECT_EQUAL(pthread_join(workers[i].handle, NULL), 0);
}
