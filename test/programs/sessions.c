// Sessions from C whose workers are processes, or the PEs of a job.
#include <math.h>
#include <shmemx.h>

#include "scenario.h"

static int greet(int count, const shmemx_value_t* args, void* context) {
    (void)count, (void)args, (void)context;
    me = shmem_my_pe();
    say("greeted");
    return 0;
}

static int crash(int count, const shmemx_value_t* args, void* context) {
    (void)count, (void)args, (void)context;
    if (shmem_my_pe() == 1) _exit(9);
    shmem_barrier_all();
    return 0;
}

static int leave(int count, const shmemx_value_t* args, void* context) {
    (void)count, (void)args, (void)context;
    if (shmem_my_pe() == 1) exit(0);
    return 0;
}

static int finalize(int count, const shmemx_value_t* args, void* context) {
    (void)count, (void)args, (void)context;
    shmem_finalize();
    return 0;
}

static int create(int kind, const char* const* command, shmemx_session_t* session) {
    shmemx_session_attr_t attr = SHMEMX_SESSION_ATTR_INITIALIZER;
    attr.kind = kind;
    attr.workers = 2;
    attr.command = command;
    return shmemx_session_create(&attr, session);
}

static shmemx_session_t calling(const char* name) {
    shmemx_session_t session = SHMEMX_SESSION_NONE;
    const int kind = argument_is(0, "job") ? SHMEMX_WORKERS_JOB : SHMEMX_WORKERS_PROCESSES;
    if (create(kind, NULL, &session) != 0) exit(1);
    if (session == SHMEMX_SESSION_NONE) exit(0);
    CHECK(shmemx_session_call(session, name, 0, NULL, NULL) == 0);
    return session;
}

SCENARIO(closes) { CHECK(shmemx_session_close(calling("greet"), INFINITY) == 0); }

SCENARIO(exits) { calling("greet"); }

SCENARIO(finalizes) {
    calling("greet");
    shmem_finalize();
}

SCENARIO(loses_a_worker) {
    shmemx_session_t session = calling("crash");
    CHECK(shmemx_session_sync(session, SHMEMX_ALL_WORKERS) == SHMEMX_ERROR_WORKER);
    CHECK(shmemx_session_failed_worker() == 1 && shmemx_session_close(session, INFINITY) == 0);
}

SCENARIO(is_left_by_a_worker) { shmemx_session_sync(calling("leave"), SHMEMX_ALL_WORKERS); }

SCENARIO(finalizes_on_a_worker) {
    CHECK(shmemx_session_close(calling("finalize"), INFINITY) == SHMEMX_ERROR_WORKER);
}

SCENARIO(runs) {
    shmemx_session_t session = SHMEMX_SESSION_NONE;
    exit(create(SHMEMX_WORKERS_PROCESSES, (const char* const*)arguments, &session));
}

int main(int argc, char** argv) {
    shmemx_worker_register("greet", greet, NULL);
    shmemx_worker_register("leave", leave, NULL);
    shmemx_worker_register("crash", crash, NULL);
    shmemx_worker_register("finalize", finalize, NULL);
    shmemx_session_serve(NULL);
    run_scenario(argc, argv);
    return 0;
}
