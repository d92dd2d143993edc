#include "on_device.h"

#include <stdlib.h>
#include <string.h>

const char* const side_names[SIDES] = {"host heap", "device heap", "private host memory"};

unsigned char* allocate_on(enum side side, size_t bytes) {
    if (side == PRIVATE_HOST) return allocate(bytes);
    void* block =
        shmemx_calloc_in(side == HOST_HEAP ? SHMEMX_MEM_HOST : SHMEMX_MEM_DEVICE, bytes, 1);
    EXPECT(block != NULL);
    return block;
}

void free_on(enum side side, void* block) { (side == PRIVATE_HOST ? free : shmem_free)(block); }

void on_each_side(void (*test)(enum side)) {
    for (enum side side = 0; side < (enum side)SYMMETRIC_SIDES; side++) {
        describe("%s", side_names[side]);
        test(side);
    }
}

void write_bytes(void* dest, const void* source, size_t bytes) {
    if (shmem_addr_accessible(dest, job.me)) {
        shmem_putmem(dest, source, bytes, job.me);
    } else {
        memcpy(dest, source, bytes);
    }
}

void read_bytes(void* dest, const void* source, size_t bytes) {
    if (shmem_addr_accessible(source, job.me)) {
        shmem_getmem(dest, source, bytes, job.me);
    } else {
        memcpy(dest, source, bytes);
    }
}

void write_noise(void* dest, size_t bytes, uint64_t generator) {
    void* noise = allocate(bytes);
    fill_with_noise(noise, bytes, generator);
    write_bytes(dest, noise, bytes);
    free(noise);
}

uint64_t read_word(const uint64_t* word) { return shmem_signal_fetch(word); }

void expect_contents(const void* buffer, const void* expected, size_t bytes) {
    void* actual = allocate(bytes);
    read_bytes(actual, buffer, bytes);
    EXPECT_BYTES(actual, expected, bytes);
    free(actual);
}

void expect_noise(const void* buffer, size_t bytes, uint64_t generator) {
    void* noise = allocate(bytes);
    fill_with_noise(noise, bytes, generator);
    expect_contents(buffer, noise, bytes);
    free(noise);
}

void start_catching(void) { shmemx_defer_errors(); }

void stop_catching(void) {
    EXPECT_EQUAL(shmemx_take_error(), SHMEMX_SUCCESS);
    shmemx_set_error_handler(NULL, NULL);
}

void expect_refusal(const char* words) {
    describe("wanted '%s' in: %s", words, shmemx_error_message());
    EXPECT_EQUAL(shmemx_take_error(), SHMEMX_ERROR_MISUSE);
    EXPECT(strstr(shmemx_error_message(), words) != NULL);
}
