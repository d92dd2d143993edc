// Empty calls to two worker processes, which run this program too. It takes no launcher.
#include <math.h>
#include <shmemx.h>

#include "harness.h"

static long calls;

static int count_call(int count, const shmemx_value_t* args, void* context) {
    (void)count, (void)args, (void)context;
    calls++;
    return 0;
}

static int tell_calls(int count, const shmemx_value_t* args, void* context) {
    (void)count, (void)args, (void)context;
    return shmemx_worker_return(&(shmemx_value_t){.kind = SHMEMX_VALUE_INT, .integer = calls});
}

static int tell_cpu_time(int count, const shmemx_value_t* args, void* context) {
    (void)count, (void)args, (void)context;
    const double ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    return shmemx_worker_return(&(shmemx_value_t){.kind = SHMEMX_VALUE_FLOAT, .real = ns});
}

static shmemx_session_t session;

static void require(bool holds) {
    if (!holds) exit(EXIT_FAILURE);
}

static shmemx_value_t ask(const char* name, int worker) {
    shmemx_ref_t ref = SHMEMX_REF_NONE;
    shmemx_value_t value;
    require(shmemx_session_call(session, name, 0, NULL, &ref) == 0);
    require(shmemx_session_get(session, ref, worker, &value) == 0);
    return value;
}

// Each result is kept and then dropped, as those of a real pipeline are.
static void pipeline(long count) {
    LOOP (count) {
        shmemx_ref_t ref = SHMEMX_REF_NONE;
        require(shmemx_session_call(session, "count", 0, NULL, &ref) == 0);
        require(shmemx_session_release_ref(session, ref) == 0);
    }
    require(shmemx_session_sync(session, SHMEMX_ALL_WORKERS) == 0);
}

static void one_by_one(long count) {
    LOOP (count) pipeline(1);
}

static void measure(const char* name, void (*run)(long), long count) {
    double ns[1 + REPEATS];
    for (int turn = 0; turn <= REPEATS; turn++) {
        const double start = now();
        run(count);
        ns[turn] = (now() - start) / (double)count;
    }
    calls += (1 + REPEATS) * count;
    require(ask("calls", 0).integer == calls && ask("calls", 1).integer == calls);
    report(0, name, ns, 0);
}

int main(int argc, char** argv) {
    shmemx_worker_register("count", count_call, NULL);
    shmemx_worker_register("calls", tell_calls, NULL);
    shmemx_worker_register("cpu_time", tell_cpu_time, NULL);
    shmemx_session_attr_t attr = SHMEMX_SESSION_ATTR_INITIALIZER;
    attr.kind = SHMEMX_WORKERS_PROCESSES;
    attr.workers = 2;
    require(shmemx_session_create(&attr, &session) == 0);

    Options options;
    read_options(&options, argc, argv);
    measure("session_pipeline", pipeline, scaled(&options, 100000));
    measure("session_call", one_by_one, scaled(&options, 5000));

    const double before = ask("cpu_time", 0).real;
    const double start = now();
    usleep((useconds_t)scaled(&options, 3000000));
    print_metric("session_idle_cpu", (ask("cpu_time", 0).real - before) / (now() - start), 0, 0);
    return shmemx_session_close(session, INFINITY);
}
