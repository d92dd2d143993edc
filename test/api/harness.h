// What every test uses: the job's shape, checks that end the job, and seeded random numbers.
#pragma once

#include <shmemx.h>
#include <stdbool.h>

#include "buffers.h"

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

struct test {
    const char* name;
    void (*run)(void);
    bool needs_processes;
};

// A group is an array of tests that ends with END_OF_GROUP. Every PE runs every test, but PEs that
// are threads leave out a PROCESS_TEST.
// clang-format off
#define TEST(function) {#function, function, false}
#define PROCESS_TEST(function) {#function, function, true}
#define END_OF_GROUP {NULL, NULL, false}
// clang-format on

struct job {
    int me;
    int size;
    int left;  // the PEs form a ring
    int right;
    uint64_t seed;
    int rounds;  // of each property test
    const char* test;
    struct arena arena;      // it has no room on the stack
    shmemx_stream_t stream;  // of this thread, once it needs one
    bool pes_are_threads;
    shmemx_world_t world;        // of a PE that is a thread
    unsigned char* static_data;  // likewise
};
extern _Thread_local struct job job;

// These two also set up and release the job's arena. A PE that is a thread brings its world.
void start_library(void);
void stop_library(void);
// For a thread that a PE has started.
void join_pe(const struct job* of_pe);

// Says what this thread is doing, for the message of a failed check.
__attribute__((format(printf, 1, 2))) void describe(const char* format, ...);

__attribute__((noreturn, format(printf, 3, 4))) void fail_at(const char* file, int line,
                                                             const char* format, ...);

static inline void expect_at(const char* file, int line, const char* text, bool holds) {
    if (!holds) fail_at(file, line, "%s is false", text);
}
void expect_equal_at(const char* file, int line, const char* text, long long actual,
                     long long expected);
void expect_bytes_at(const char* file, int line, const char* text, const void* actual,
                     const void* expected, size_t bytes);

// CMocka's own assertions do not know the PE, the seed or the case.
#define EXPECT(condition) expect_at(__FILE__, __LINE__, #condition, (condition))
#define EXPECT_EQUAL(actual, expected) \
    expect_equal_at(__FILE__, __LINE__, #actual, (long long)(actual), (long long)(expected))
#define EXPECT_BYTES(actual, expected, bytes) \
    expect_bytes_at(__FILE__, __LINE__, #actual, (actual), (expected), (bytes))

// A generator is a uint64_t. PEs that start from one value draw the same numbers.
uint64_t draw(uint64_t* generator);
size_t draw_below(uint64_t* generator, size_t limit);
int draw_int(uint64_t* generator, int limit);
// A generator that is independent of those with another parent or label.
uint64_t derive(uint64_t parent, uint64_t label);
void fill_with_noise(void* data, size_t bytes, uint64_t generator);

// Private zeroed memory; never NULL.
void* allocate(size_t bytes);
// Symmetric zeroed memory; never NULL.
void* allocate_symmetric(size_t bytes);
void sleep_microseconds(long microseconds);
// Sets a 64-bit word that is being watched, by a put. Among threads it is an atomic, since
// ThreadSanitizer takes such a put for a race and cannot see what a fence orders before it.
void put_flag(shmem_ctx_t ctx, void* word, uint64_t value, int pe);
// Waits for a local word without calling the library.
void poll_until_equal(const long* word, long value);

shmem_team_t split(shmem_team_t parent, int start, int stride, int size);
shmem_team_t reversed_world(void);
shmem_ctx_t create_context(shmem_team_t team, long options);
