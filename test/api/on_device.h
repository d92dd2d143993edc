// Buffers for the tests that also run on a GPU, whose memory the CPU must not touch.
#pragma once

#include "harness.h"

enum side { HOST_HEAP, DEVICE_HEAP, PRIVATE_HOST, SIDES };
enum { SYMMETRIC_SIDES = PRIVATE_HOST };
extern const char* const side_names[SIDES];

// Zeroed, and never NULL. Both are collective, except for PRIVATE_HOST.
unsigned char* allocate_on(enum side side, size_t bytes);
void free_on(enum side side, void* block);

// Runs the test for each heap.
void on_each_side(void (*test)(enum side));

// These take this PE's memory on any side.
void write_bytes(void* dest, const void* source, size_t bytes);
void read_bytes(void* dest, const void* source, size_t bytes);
void write_noise(void* dest, size_t bytes, uint64_t generator);
uint64_t read_word(const uint64_t* word);
void expect_contents(const void* buffer, const void* expected, size_t bytes);
void expect_noise(const void* buffer, size_t bytes, uint64_t generator);

// Keeps the errors of this world from ending the job, until stop_catching().
void start_catching(void);
void stop_catching(void);
// The last call was a mistake, whose message has those words.
void expect_refusal(const char* words);
