// Buffers in each kind of memory, with guard bytes on both sides.
#pragma once

#include <stddef.h>

enum place { IN_HEAP, IN_STATIC_DATA, ON_STACK, IN_MALLOC, PLACES };
enum { SYMMETRIC_PLACES = ON_STACK, GUARD_BYTES = 64, UNTOUCHED = 0xa5 };
extern const char* const place_names[PLACES];

// Points to `count` elements that start out as zero, the same each time that this line runs. They
// are static data, unless the PEs are threads: then each has a copy of its own in the heap.
#define STATIC_DATA(type, count)                             \
    __extension__({                                          \
        static __typeof__(type) elements[count];             \
        (__typeof__(&elements[0]))own_static_data(elements); \
    })
void* own_static_data(void* zeroed_variable);

// Room for buffers. Every space starts at a multiple of GUARD_BYTES.
struct arena {
    struct space {
        unsigned char* start;
        size_t bytes;
    } spaces[IN_MALLOC];
};

// These also set up and release what stands in for static data among threads.
void open_job_arena(void);
void close_job_arena(void);
struct arena arena_part(struct arena whole, size_t part, size_t parts);

struct buffer {
    unsigned char* data;
    size_t bytes;
    enum place place;
    void* allocation;
};

// An arena holds one buffer at a time, which starts out UNTOUCHED. One that is too large for
// static data goes to the heap, and one that is too large for the heap or the stack to malloc.
struct buffer open_buffer(struct arena arena, enum place place, size_t bytes, size_t offset);
// Checks the guards.
void close_buffer(struct buffer buffer);
