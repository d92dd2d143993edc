// Checks, random numbers and small conveniences.
#include "harness.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "report.h"

_Thread_local struct job job;
static _Thread_local char description[256];

void start_library(void) {
    if (job.pes_are_threads) {
        EXPECT_EQUAL(shmemx_world_set_current(job.world), SHMEMX_SUCCESS);
    } else {
        int provided = -1;
        EXPECT_EQUAL(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided), 0);
        EXPECT_EQUAL(provided, SHMEM_THREAD_MULTIPLE);
    }
    job.stream = NULL;
    job.me = shmem_my_pe();
    job.size = shmem_n_pes();
    job.left = (job.me + job.size - 1) % job.size;
    job.right = (job.me + 1) % job.size;
    open_job_arena();
}

void stop_library(void) {
    close_job_arena();
    shmem_finalize();
}

void join_pe(const struct job* of_pe) {
    job = *of_pe;
    job.stream = NULL;
    if (job.pes_are_threads) EXPECT_EQUAL(shmemx_world_set_current(job.world), SHMEMX_SUCCESS);
}

void describe(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(description, sizeof description, format, arguments);
    va_end(arguments);
}

void fail_at(const char* file, int line, const char* format, ...) {
    char reason[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    char message[1024];
    (void)snprintf(message, sizeof message, "PE %d of %d, seed %llu, %s [%s]: %s", job.me, job.size,
                   (unsigned long long)job.seed, job.test, description, reason);
    report_failure(file, line, message);
}

void expect_equal_at(const char* file, int line, const char* text, long long actual,
                     long long expected) {
    if (actual != expected) fail_at(file, line, "%s is %lld, not %lld", text, actual, expected);
}

void expect_bytes_at(const char* file, int line, const char* text, const void* actual,
                     const void* expected, size_t bytes) {
    if (memcmp(actual, expected, bytes) == 0) return;
    const unsigned char* got = actual;
    const unsigned char* wanted = expected;
    for (size_t i = 0; i < bytes; i++) {
        if (got[i] == wanted[i]) continue;
        fail_at(file, line, "byte %zu of %zu in %s is %#x, not %#x", i, bytes, text, got[i],
                wanted[i]);
    }
    fail_at(file, line, "%s was still changing", text);
}

// SplitMix64.
uint64_t draw(uint64_t* generator) {
    *generator += 0x9e3779b97f4a7c15U;
    uint64_t bits = *generator;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31U);
}

size_t draw_below(uint64_t* generator, size_t limit) { return draw(generator) % limit; }

int draw_int(uint64_t* generator, int limit) { return (int)draw_below(generator, (size_t)limit); }

uint64_t derive(uint64_t parent, uint64_t label) {
    uint64_t child = draw(&parent) ^ label;
    return draw(&child);
}

void fill_with_noise(void* data, size_t bytes, uint64_t generator) {
    unsigned char* next = data;
    for (; bytes >= sizeof(uint64_t); bytes -= sizeof(uint64_t), next += sizeof(uint64_t)) {
        const uint64_t bits = draw(&generator);
        memcpy(next, &bits, sizeof bits);
    }
    const uint64_t rest = draw(&generator);
    memcpy(next, &rest, bytes);
}

void* allocate(size_t bytes) {
    void* block = calloc(bytes + 1, 1);
    EXPECT(block != NULL);
    return block;
}

void* allocate_symmetric(size_t bytes) {
    void* block = shmem_calloc(bytes, 1);
    EXPECT(block != NULL);
    return block;
}

void sleep_microseconds(long microseconds) {
    const struct timespec time = {microseconds / 1000000, microseconds % 1000000 * 1000};
    nanosleep(&time, NULL);
}

void put_flag(shmem_ctx_t ctx, void* word, uint64_t value, int pe) {
    (job.pes_are_threads ? shmem_ctx_uint64_atomic_set : shmem_ctx_uint64_p)(ctx, word, value, pe);
}

void poll_until_equal(const long* word, long value) {
    while (__atomic_load_n(word, __ATOMIC_ACQUIRE) != value) sched_yield();
}

shmem_team_t split(shmem_team_t parent, int start, int stride, int size) {
    shmem_team_t team = SHMEM_TEAM_WORLD;
    EXPECT_EQUAL(shmem_team_split_strided(parent, start, stride, size, NULL, 0, &team), 0);
    return team;
}

shmem_team_t reversed_world(void) { return split(SHMEM_TEAM_WORLD, job.size - 1, -1, job.size); }

shmem_ctx_t create_context(shmem_team_t team, long options) {
    shmem_ctx_t ctx = SHMEM_CTX_INVALID;
    EXPECT_EQUAL(shmem_team_create_ctx(team, options, &ctx), 0);
    EXPECT(ctx != SHMEM_CTX_INVALID);
    return ctx;
}
