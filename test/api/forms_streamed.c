// The forms on a stream. Each waits for its stream, and so acts as its twin does.
#include "form_lists.h"
#include "harness.h"

// Threads whose collectives shared a stream would give them in a different order on each PE.
static shmemx_stream_t own_stream(void) {
    if (job.stream == NULL) EXPECT_EQUAL(shmemx_stream_create(&job.stream), SHMEMX_SUCCESS);
    return job.stream;
}

static void complete(void) {
    shmemx_quiet_on_stream(job.stream);
    EXPECT_EQUAL(shmemx_stream_synchronize(job.stream), SHMEMX_SUCCESS);
}

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parts of names
#define STREAMED(id, routine, traits, op, name, keep, function, ...) \
    FORM(id, routine, traits, op, name, \
         keep function(__VA_ARGS__, own_stream()); complete())
#define TO_PE(S, name, stem, suffix, routine, traits, ...) \
    STREAMED(name##_##stem##suffix, routine, traits, 0, name, , \
             S(shmemx, , name, stem, suffix##_on_stream), __VA_ARGS__, c->pe)
#define AMONG(S, name, stem, routine, op, ...) \
    STREAMED(name##_##stem, routine, 0, op, name, RESULT, S(shmemx, , name, stem, _on_stream), \
             c->team, __VA_ARGS__)

#define PUT_AND_GET(S, name, T, suffix) \
    TO_PE(S, name, put, suffix, PUT, 0, BUFFERS(T), c->count) \
    TO_PE(S, name, get, suffix, GET, 0, BUFFERS(T), c->count)
#define SIGNALLING(S, name, T, suffix, traits, Word) \
    TO_PE(S, name, put, suffix, PUT_SIGNAL, traits, BUFFERS(T), c->count, SIGNAL(Word))
#define CONTIGUOUS(S, name, T) PUT_AND_GET(S, name, T, ) SIGNALLING(S, name, T, _signal, 0, uint64_t)
#define STRIDED(S, name, T) \
    TO_PE(S, name, iput, , PUT_STRIDED, 0, BUFFERS(T), STRIDES, c->count) \
    TO_PE(S, name, iget, , GET_STRIDED, 0, BUFFERS(T), STRIDES, c->count)
#define IN_BLOCKS(S, name, T) \
    TO_PE(S, name, ibput, , PUT_BLOCKS, 0, BUFFERS(T), STRIDES, c->block, c->count) \
    TO_PE(S, name, ibget, , GET_BLOCKS, 0, BUFFERS(T), STRIDES, c->block, c->count)
#define ONLY_FOR_BYTES \
    PUT_AND_GET(SIZED, mem, void, _nbi) SIGNALLING(SIZED, mem, void, _signal_nbi, 0, uint64_t) \
    SIGNALLING(SIZED, mem, void, _signal32, NARROW_SIGNAL, uint32_t) \
    SIGNALLING(SIZED, mem, void, _signal32_nbi, NARROW_SIGNAL, uint32_t) \
    STREAMED(signal32_set, SET, 0, 0, uint32, , shmemx_signal32_set_on_stream, DEST(uint32_t), \
             VALUE(uint32_t), c->pe)

#define MOVING(S, name, T) \
    AMONG(S, name, broadcast, BROADCAST, 0, BUFFERS(T), c->count, c->pe) \
    AMONG(S, name, fcollect, FCOLLECT, 0, BUFFERS(T), c->count) \
    AMONG(S, name, alltoall, ALLTOALL, 0, BUFFERS(T), c->count)
#define COMBINING(S, name, T, stem, OP) \
    AMONG(S, name, stem##reduce, REDUCE, SHMEMX_OP_##OP, BUFFERS(T), c->count)
#define BITWISE(S, name, T) BITWISE_OPS(COMBINING, S, name, T)
#define ARITHMETIC(S, name, T) ARITHMETIC_OPS(COMBINING, S, name, T)
#define ORDERED(S, name, T) ORDER_OPS(COMBINING, S, name, T) ARITHMETIC(S, name, T)
#define BY_VALUE(stem, routine) \
    STREAMED(stem##_by_value, routine, 0, SHMEMX_OP_AVG, float, RESULT, shmemx_##stem##_on_stream, \
             c->team, BUFFERS(void), c->count, SHMEMX_TYPE_FLOAT, SHMEMX_OP_AVG)

#define FORMS \
    RMA_TYPES(CONTIGUOUS, TYPED) SIZES(CONTIGUOUS, SIZED) CONTIGUOUS(SIZED, mem, void) \
    RMA_TYPES(STRIDED, TYPED) SIZES(STRIDED, SIZED) SIZES(IN_BLOCKS, SIZED) ONLY_FOR_BYTES \
    RMA_TYPES(MOVING, TYPED) MOVING(SIZED, mem, void) \
    BITWISE_REDUCE_TYPES(BITWISE, TYPED) RMA_TYPES(ORDERED, TYPED) HALF_TYPES(ORDERED, TYPED) \
    COMPLEX_TYPES(ARITHMETIC, TYPED) BY_VALUE(reduce, REDUCE) BY_VALUE(reducescatter, REDUCE_SCATTER)
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

#define TABLE streamed_forms
#define LABEL "on a stream"
#include "form_table.h"
