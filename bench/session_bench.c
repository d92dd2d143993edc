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
static double pipeline(long count) {
    const double start = now();
    LOOP (count) {
        shmemx_ref_t ref = SHMEMX_REF_NONE;
        require(shmemx_session_call(session, "count", 0, NULL, &ref) == 0);
        require(shmemx_session_release_ref(session, ref) == 0);
    }
    require(shmemx_session_sync(session, SHMEMX_ALL_WORKERS) == 0);
    return now() - start;
}

static double one_by_one(long count) {
    double ns = 0;
    LOOP (count) ns += pipeline(1);
    return ns;
}

static void run(const Options* options, const char* name, double (*time)(long), long iterations) {
    if (!selected(options, name)) return;
    const long count = scaled(options, iterations);
    measure(0, name, time, count);
    calls += (1 + REPEATS) * count;
    require(ask("calls", 0).integer == calls && ask("calls", 1).integer == calls);
}

static double idle_share(long microseconds) {
    const double before = ask("cpu_time", 0).real;
    const double start = now();
    usleep((useconds_t)microseconds);
    return (ask("cpu_time", 0).real - before) / (now() - start);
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
    run(&options, "session_pipeline", pipeline, 100000);
    run(&options, "session_call", one_by_one, 5000);
    if (selected(&options, "session_idle_cpu"))
        print_metric("session_idle_cpu", idle_share(scaled(&options, 3000000)), 0, 0);
    return shmemx_session_close(session, INFINITY);
}
