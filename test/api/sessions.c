// Sessions from C. PE 0 controls the others, or threads if it is alone.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"

#define VALUE(...) ((shmemx_value_t){__VA_ARGS__})
#define INT(number) VALUE(.kind = SHMEMX_VALUE_INT, .integer = (number))
#define REF(handle) VALUE(.kind = SHMEMX_VALUE_REF, .ref = (handle))
#define OK(call) EXPECT_EQUAL(call, SHMEMX_SUCCESS)
#define FAILS(call, code, words) \
    (EXPECT_EQUAL(call, code), EXPECT(strstr(shmemx_error_message(), words) != NULL))

enum { LONG_COUNT = 20000 };

static shmemx_session_t session;
static int workers;
static int groups;

static shmemx_value_t longs(void* data, size_t count) {
    return VALUE(.kind = SHMEMX_VALUE_TENSOR, .type = SHMEMX_TYPE_INT64, .ndim = 1, .data = data,
                 .shape = {count});
}

// Element i is i + 1000 * the worker.
static int count_up(int count, const shmemx_value_t* args, void* context) {
    (void)count, (void)context;
    shmemx_value_t result = longs(NULL, (size_t)args[0].integer);
    if (shmemx_worker_return(&result) != 0) return 1;
    int64_t* const data = result.data;
    for (int64_t at = 0; at < args[0].integer; at++) data[at] = at + 1000L * shmem_my_pe();
    return 0;
}

static int sum_in_group(int count, const shmemx_value_t* args, void* context) {
    (void)count, (void)args, (void)context;
    int64_t* const own = shmem_malloc(sizeof *own);
    shmem_int64_p(own, shmem_my_pe(), shmem_my_pe());
    shmemx_value_t sum = INT(0);
    shmem_int64_sum_reduce(shmemx_worker_group(), &sum.integer, own, 1);
    shmem_free(own);
    return shmemx_worker_return(&sum);
}

// With a second argument, the others wait for it.
static int fail_on(int count, const shmemx_value_t* args, void* context) {
    if (shmem_my_pe() == args[0].integer) return shmemx_worker_error(context);
    if (count > 1) shmem_barrier_all();
    return 0;
}

static int put_astray(int count, const shmemx_value_t* args, void* context) {
    (void)count, (void)args, (void)context;
    long word = 0;
    shmem_long_p(&word, 1, -7);
    return 0;
}

static _Thread_local int live_objects;
static _Thread_local shmemx_value_t kept;

static void free_object(void* owner) {
    free(owner);
    live_objects--;
}

static int make_object(int count, const shmemx_value_t* args, void* context) {
    (void)count, (void)args, (void)context;
    live_objects++;
    return shmemx_worker_return(
        &VALUE(.kind = SHMEMX_VALUE_OBJECT, .owner = malloc(1), .release = free_object));
}

// Lets go of the earlier argument, keeps the new one if there is one, and counts the objects.
static int keep(int count, const shmemx_value_t* args, void* context) {
    (void)args, (void)context;
    shmemx_value_release(&kept);
    if (count > 0) shmemx_worker_keep(0, &kept);
    return shmemx_worker_return(&INT(live_objects));
}

// False on a PE that has served.
static bool open_session(void) {
    OK(shmemx_worker_register("count_up", count_up, NULL));
    OK(shmemx_worker_register("sum_in_group", sum_in_group, NULL));
    OK(shmemx_worker_register("fail_on", fail_on, "as asked"));
    OK(shmemx_worker_register("put_astray", put_astray, NULL));
    OK(shmemx_worker_register("make_object", make_object, NULL));
    OK(shmemx_worker_register("keep", keep, NULL));
    OK(shmemx_session_serve(NULL));

    shmemx_session_attr_t attr = SHMEMX_SESSION_ATTR_INITIALIZER;
    attr.kind = job.size > 1 ? SHMEMX_WORKERS_JOB : SHMEMX_WORKERS_THREADS;
    attr.workers = job.size > 1 ? job.size - 1 : 4;
    attr.groups = attr.workers % 2 == 0 ? 2 : 1;
    shmemx_session_t made = SHMEMX_SESSION_NONE;
    OK(shmemx_session_create(&attr, &made));
    if (job.me != 0) {
        EXPECT(made == SHMEMX_SESSION_NONE);
        return false;
    }
    session = made;
    OK(shmemx_session_get_size(session, &workers, &groups));
    EXPECT(workers == attr.workers && groups == attr.groups);
    shmemx_set_log_level(SHMEMX_LOG_FATAL);
    return true;
}

static void close_session(void) {
    OK(shmemx_session_close(session, INFINITY));
    OK(shmemx_session_close(session, INFINITY));
    FAILS(shmemx_session_check(session), SHMEMX_ERROR_MISUSE, "closed");
    shmemx_set_log_level(SHMEMX_LOG_WARN);
}

static shmemx_ref_t call(const char* name, int count, const shmemx_value_t* args) {
    shmemx_ref_t ref = SHMEMX_REF_NONE;
    OK(shmemx_session_call(session, name, count, args, &ref));
    return ref;
}

static shmemx_ref_t blank(void) { return call("isomem.nothing", 0, NULL); }

static int64_t integer_on(int worker, shmemx_ref_t ref) {
    shmemx_value_t value;
    OK(shmemx_session_get(session, ref, worker, &value));
    EXPECT_EQUAL(value.kind, SHMEMX_VALUE_INT);
    return value.integer;
}

static void expect_line(shmemx_ref_t ref, int worker, size_t count, int64_t first, int64_t step) {
    int64_t* const data = allocate(count * sizeof *data);
    OK(shmemx_session_copy_from(session, ref, worker, data, count * sizeof *data));
    for (size_t at = 0; at < count; at++) EXPECT_EQUAL(data[at], first + (int64_t)at * step);
    free(data);
}

static void every_kind_of_value_comes_back(void) {
    const shmemx_value_t values[] = {
        VALUE(.kind = SHMEMX_VALUE_NONE),
        VALUE(.kind = SHMEMX_VALUE_BOOL, .integer = 1),
        INT(INT64_MIN),
        VALUE(.kind = SHMEMX_VALUE_FLOAT, .real = 0.1),
        VALUE(.kind = SHMEMX_VALUE_STRING, .data = "words", .size = 5),
        VALUE(.kind = SHMEMX_VALUE_BYTES, .data = "a\0b", .size = 3),
        VALUE(.kind = SHMEMX_VALUE_TYPE, .type = SHMEMX_TYPE_BFLOAT16),
        VALUE(.kind = SHMEMX_VALUE_SHAPE, .ndim = 3, .shape = {2, 0, 5}),
    };
    for (const shmemx_value_t* given = values; given < values + LENGTH(values); given++) {
        shmemx_value_t got;
        shmemx_ref_t first = call("isomem.identity", 1, given);
        OK(shmemx_session_get(session, call("isomem.identity", 1, &REF(first)), workers - 1, &got));
        EXPECT(got.kind == given->kind && got.integer == given->integer && got.real == given->real);
        EXPECT(got.type == given->type && got.ndim == given->ndim && got.size == given->size);
        EXPECT_BYTES(got.shape, given->shape, sizeof got.shape);
        if (got.size != 0) EXPECT_BYTES(got.data, given->data, got.size + 1);
        shmemx_value_release(&got);
    }
}

static void functions_use_the_library(void) {
    shmemx_ref_t sums = call("sum_in_group", 0, NULL);
    const int size = workers / groups;
    for (int worker = 0; worker < workers; worker++) {
        EXPECT_EQUAL(integer_on(worker, call("isomem.worker_id", 0, NULL)), worker);
        EXPECT_EQUAL(integer_on(worker, call("isomem.worker_count", 0, NULL)), workers);
        EXPECT_EQUAL(integer_on(worker, call("isomem.group_id", 0, NULL)), worker / size);
        EXPECT_EQUAL(integer_on(worker, sums), worker / size * size * size + size * (size - 1) / 2);
    }
    EXPECT(shmemx_worker_group() == SHMEM_TEAM_INVALID);
}

static void tensors_are_copied(size_t count, unsigned flags) {
    shmemx_ref_t ref = SHMEMX_REF_NONE;
    OK(shmemx_session_empty(session, SHMEMX_TYPE_INT64, 1, &count, flags, &ref));
    int64_t* const data = allocate(count * sizeof *data);
    for (size_t at = 0; at < count; at++) data[at] = 7 - 2 * (int64_t)at;
    OK(shmemx_session_copy_to(session, ref, 0, data, count * sizeof *data));
    FAILS(shmemx_session_copy_to(session, ref, 0, data, 8), SHMEMX_ERROR_MISUSE, "8 bytes");
    expect_line(ref, 0, count, 7, -2);

    for (size_t at = 0; at < count; at++) data[at] = (int64_t)at;
    const shmemx_value_t other = longs(data, count);
    OK(shmemx_session_set(session, ref, workers - 1, &other));
    shmemx_value_t seen;
    OK(shmemx_session_describe(session, ref, workers - 1, &seen));
    EXPECT(seen.shape[0] == count && seen.flags == flags && seen.data == NULL);
    expect_line(ref, workers - 1, count, 0, 1);
    free(data);
    OK(shmemx_session_release_ref(session, ref));
    FAILS(shmemx_session_release_ref(session, ref), SHMEMX_ERROR_MISUSE, "released");
}

static void collectives_move(size_t count) {
    const int size = workers / groups;
    const size_t whole = count * (size_t)workers;
    const int64_t all_bases = 1000L * workers * (workers - 1) / 2;
    shmemx_ref_t source = call("count_up", 1, &INT((int64_t)whole));
    const shmemx_ref_t dests[] = {blank(), blank(), blank(), blank(), blank(), blank(), blank()};
    OK(shmemx_session_allreduce(session, dests[0], source, SHMEMX_OP_SUM, 0));
    OK(shmemx_session_reducescatter(session, dests[1], source, SHMEMX_OP_MIN, 0));
    OK(shmemx_session_allgather(session, dests[2], dests[1], 0));
    OK(shmemx_session_broadcast(session, dests[3], source, SHMEMX_SESSION_IN_GROUP));
    OK(shmemx_session_scatter(session, dests[4], source, 0));
    OK(shmemx_session_gather(session, dests[5], dests[4], 0));
    OK(shmemx_session_send(session, dests[6], source, workers - 1, 0));
    OK(shmemx_session_send_to_next_group(session, source, source));
    for (int worker = 0; worker < workers; worker++) {
        expect_line(dests[0], worker, whole, all_bases, workers);
        expect_line(dests[1], worker, count, (int64_t)count * worker, 1);
        expect_line(dests[2], worker, whole, 0, 1);
        expect_line(dests[3], worker, whole, 1000L * (worker - worker % size), 1);
        expect_line(dests[4], worker, count, (int64_t)count * worker, 1);
        expect_line(source, worker, whole, 1000L * (worker < size ? worker : worker - size), 1);
    }
    expect_line(dests[5], 0, whole, 0, 1);
    expect_line(dests[6], 0, whole, 1000L * (workers - 1), 1);
}

static void a_value_lasts_while_it_is_needed(void) {
    shmemx_ref_t object = call("make_object", 0, NULL);
    shmemx_ref_t twin = call("isomem.identity", 1, &REF(object));
    OK(shmemx_session_release_ref(session, object));
    EXPECT_EQUAL(integer_on(0, call("keep", 1, &REF(twin))), 1);
    OK(shmemx_session_release_ref(session, twin));
    OK(shmemx_session_call_on(session, 0, "make_object", 0, NULL, NULL));
    EXPECT_EQUAL(integer_on(0, call("keep", 0, NULL)), 0);
}

static void failures_come_back(void) {
    const int last = workers - 1;
    shmemx_ref_t failed = call("fail_on", 1, &INT(last));
    shmemx_ref_t dependent = blank();
    OK(shmemx_session_allreduce(session, dependent, failed, SHMEMX_OP_SUM, 0));
    FAILS(shmemx_session_sync(session, SHMEMX_ALL_WORKERS), SHMEMX_ERROR_WORKER,
          "failed in fail_on: as asked");
    EXPECT_EQUAL(shmemx_session_failed_worker(), last);
    shmemx_value_t value;
    FAILS(shmemx_session_get(session, dependent, 0, &value), SHMEMX_ERROR_WORKER, "as asked");
    OK(shmemx_session_sync(session, SHMEMX_ALL_WORKERS));

    call("put_astray", 0, NULL);
    FAILS(shmemx_session_sync(session, 0), SHMEMX_ERROR_WORKER, "shmem_long_p");
    call("absent", 0, NULL);
    FAILS(shmemx_session_sync(session, last), SHMEMX_ERROR_WORKER, "no function");
    OK(shmemx_session_load(session, "./absent.so"));
    FAILS(shmemx_session_sync(session, SHMEMX_ALL_WORKERS), SHMEMX_ERROR_WORKER, "absent.so");
    FAILS(shmemx_session_sync(session, workers), SHMEMX_ERROR_MISUSE, "no worker");
    FAILS(shmemx_worker_return(&INT(1)), SHMEMX_ERROR_MISUSE, "not running a function");
    OK(shmemx_session_check(session));
}

static void a_session_runs_calls_and_collectives_and_survives_failures(void) {
    if (!open_session()) return;
    failures_come_back();
    every_kind_of_value_comes_back();
    functions_use_the_library();
    a_value_lasts_while_it_is_needed();
    tensors_are_copied(3, 0);
    tensors_are_copied(LONG_COUNT, SHMEMX_SESSION_ON_DEVICE);
    collectives_move(2);
    collectives_move(LONG_COUNT / 4);
    close_session();
}

static void a_failure_that_others_wait_for_breaks_the_session(void) {
    if (job.size == 2 || !open_session()) return;
    const shmemx_value_t args[] = {INT(1), INT(0)};
    call("fail_on", 2, args);
    FAILS(shmemx_session_sync(session, SHMEMX_ALL_WORKERS), SHMEMX_ERROR_WORKER, "as asked");
    EXPECT_EQUAL(shmemx_session_failed_worker(), 1);
    // On a slow machine the failure may come before the verdict.
    FAILS(shmemx_session_sync(session, SHMEMX_ALL_WORKERS), SHMEMX_ERROR_BROKEN, "worker 1 failed");
    FAILS(shmemx_session_call(session, "keep", 0, NULL, NULL), SHMEMX_ERROR_BROKEN, "close it");
    close_session();
}

const struct test sessions_tests[] = {
    TEST(a_session_runs_calls_and_collectives_and_survives_failures),
    TEST(a_failure_that_others_wait_for_breaks_the_session),
    END_OF_GROUP,
};
