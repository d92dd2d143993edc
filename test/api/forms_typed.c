// The forms that call an exported function by its own name.
#include "form_lists.h"

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parts of names
#define OLD_WAIT(S, name, T) PLAIN(S, name, wait, WATCH_CHANGE, WAITS, 0, , DEST(T), VALUE(T))
#define EXTENDED(prefix, ctx, name, stem, suffix) TYPED(shmemx, ctx, name, stem, suffix)
#define SMALL_WATCHES(S, name, T) \
    WORD_WATCHES(S, name, T) SET_WATCHES(S, name, T) OLD_WAIT(S, name, T)

// The parentheses keep the generics of the same names from expanding.
#define UNTYPED_FORMS \
    FORM(swap, SET, FETCHES, 0, long, \
         *(long*)c->fetched = (shmem_swap)(DEST(long), VALUE(long), c->pe)) \
    FORM(wait, WATCH_CHANGE, WAITS, 0, long, (shmem_wait)(DEST(long), VALUE(long))) \
    FORM(wait_until, WATCH_ONE, WAITS, 0, long, \
         (shmem_wait_until)(DEST(long), c->comparison, VALUE(long))) \
    FORM(signal_wait_until, WATCH_ONE, WAITS | FETCHES, 0, uint64, \
         RESULT shmem_signal_wait_until(DEST(uint64_t), c->comparison, VALUE(uint64_t))) \
    FORM(signal32_wait_until, WATCH_ONE, WAITS | FETCHES, 0, uint32, \
         RESULT shmemx_signal32_wait_until(DEST(uint32_t), c->comparison, VALUE(uint32_t))) \
    SIGNAL_UPDATE(shmem, signal_set, SET, uint64) SIGNAL_UPDATE(shmem, signal_add, ADD, uint64) \
    SIGNAL_UPDATE(shmemx, signal32_set, SET, uint32) \
    SIGNAL_UPDATE(shmemx, signal32_add, ADD, uint32)
#define SIGNAL_UPDATE(prefix, stem, routine, name) \
    FORM(stem, routine, HAS_CONTEXT, 0, name, \
         c->ctx == SHMEM_CTX_INVALID \
             ? (prefix##_##stem)(DEST(name##_t), VALUE(name##_t), c->pe) \
             : prefix##_ctx_##stem(c->ctx, DEST(name##_t), VALUE(name##_t), c->pe))

#define SET_MOVER(S, name, stem, routine, ...) \
    PLAIN(S, name, stem, routine, ON_ACTIVE_SET, 0, , __VA_ARGS__, TRIPLET, c->set.psync)
#define SET_MOVERS(S, name, T) \
    SET_MOVER(S, name, broadcast, BROADCAST, BUFFERS(T), c->count, c->pe) \
    SET_MOVER(S, name, collect, COLLECT, BUFFERS(T), c->count) \
    SET_MOVER(S, name, fcollect, FCOLLECT, BUFFERS(T), c->count) \
    SET_MOVER(S, name, alltoall, ALLTOALL, BUFFERS(T), c->count) \
    SET_MOVER(S, name, alltoalls, ALLTOALLS, BUFFERS(T), STRIDES, c->count)
#define TO_ALL(S, name, T, stem, OP) \
    PLAIN(S, name, stem##to_all, REDUCE, ON_ACTIVE_SET, SHMEMX_OP_##OP, , BUFFERS(T), \
          (int)c->count, TRIPLET, (T*)c->work, c->set.psync)
#define BITWISE_TO_ALL(S, name, T) BITWISE_OPS(TO_ALL, S, name, T)
#define ARITHMETIC_TO_ALL(S, name, T) ARITHMETIC_OPS(TO_ALL, S, name, T)
#define REAL_TO_ALL(S, name, T) ORDER_OPS(TO_ALL, S, name, T) ARITHMETIC_TO_ALL(S, name, T)

#define LAYOUTS(T) \
    DEST(T), c->dest_counts, c->dest_offsets, SOURCE(T), c->source_counts, c->source_offsets
#define NEW_MOVERS(S, name, T) \
    ON_TEAM(S, shmemx, name, gather, GATHER, 0, BUFFERS(T), c->count, c->pe) \
    ON_TEAM(S, shmemx, name, scatter, SCATTER, 0, BUFFERS(T), c->count, c->pe) \
    ON_TEAM(S, shmemx, name, alltoall_counts, ALLTOALL_COUNTS, 0, LAYOUTS(T)) \
    FORM(name##_message, MESSAGE, 0, 0, name, \
         RESULT (c->sending ? shmemx_##name##_send(c->team, SOURCE(T), c->count, c->pe) \
                            : shmemx_##name##_recv(c->team, DEST(T), c->count, c->pe)))
#define FLOAT_OPS(X, S, name, T) ORDER_OPS(X, S, name, T) COMPLEX_OPS(X, S, name, T)
#define COMPLEX_OPS(X, S, name, T) ARITHMETIC_OPS(X, S, name, T) X(S, name, T, avg_, AVG)
#define HALF_REDUCTIONS(S, name, T) FLOAT_OPS(NEW_REDUCTION, S, name, T)

// The routines that take the type as a value.
#define BY_VALUE(id, name, stem, routine, op, ...) \
    FORM(id##_by_value, routine, 0, op, name, RESULT shmemx_##stem(c->team, __VA_ARGS__))
#define REDUCTION_BY_VALUE(type, name, T, stem, OP) \
    BY_VALUE(name##_##stem##reduce, name, reduce, REDUCE, SHMEMX_OP_##OP, BUFFERS(T), c->count, \
             type, SHMEMX_OP_##OP) \
    BY_VALUE(name##_##stem##reducescatter, name, reducescatter, REDUCE_SCATTER, SHMEMX_OP_##OP, \
             BUFFERS(T), c->count, type, SHMEMX_OP_##OP)
#define TYPE_VALUE(name, type, OPS) \
    OPS(REDUCTION_BY_VALUE, type, name, void) \
    BY_VALUE(name##_gather, name, gather, GATHER, 0, BUFFERS(void), c->count, c->pe, type) \
    BY_VALUE(name##_scatter, name, scatter, SCATTER, 0, BUFFERS(void), c->count, c->pe, type) \
    BY_VALUE(name##_alltoall_counts, name, alltoall_counts, ALLTOALL_COUNTS, 0, LAYOUTS(void), \
             type) \
    FORM(name##_message_by_value, MESSAGE, 0, 0, name, \
         RESULT (c->sending ? shmemx_send(c->team, c->source, c->count, c->pe, type) \
                            : shmemx_recv(c->team, c->dest, c->count, c->pe, type)))
#define INTEGER_OPS(X, S, name, T) BITWISE_OPS(X, S, name, T) FLOAT_OPS(X, S, name, T)
#define FORMS_BY_VALUE \
    TYPE_VALUE(int8, SHMEMX_TYPE_INT8, INTEGER_OPS) \
    TYPE_VALUE(int16, SHMEMX_TYPE_INT16, INTEGER_OPS) \
    TYPE_VALUE(int32, SHMEMX_TYPE_INT32, INTEGER_OPS) \
    TYPE_VALUE(int64, SHMEMX_TYPE_INT64, INTEGER_OPS) \
    TYPE_VALUE(uint8, SHMEMX_TYPE_UINT8, INTEGER_OPS) \
    TYPE_VALUE(uint16, SHMEMX_TYPE_UINT16, INTEGER_OPS) \
    TYPE_VALUE(uint32, SHMEMX_TYPE_UINT32, INTEGER_OPS) \
    TYPE_VALUE(uint64, SHMEMX_TYPE_UINT64, INTEGER_OPS) \
    TYPE_VALUE(half, SHMEMX_TYPE_HALF, FLOAT_OPS) \
    TYPE_VALUE(bfloat16, SHMEMX_TYPE_BFLOAT16, FLOAT_OPS) \
    TYPE_VALUE(float, SHMEMX_TYPE_FLOAT, FLOAT_OPS) \
    TYPE_VALUE(double, SHMEMX_TYPE_DOUBLE, FLOAT_OPS) \
    TYPE_VALUE(longdouble, SHMEMX_TYPE_LONGDOUBLE, FLOAT_OPS) \
    TYPE_VALUE(complexf, SHMEMX_TYPE_COMPLEXF, COMPLEX_OPS) \
    TYPE_VALUE(complexd, SHMEMX_TYPE_COMPLEXD, COMPLEX_OPS)

#define FORMS \
    FORMS_IN_EVERY_SPELLING(TYPED) UNTYPED_FORMS OLD_INTEGER_TYPES(OLD_WAIT, TYPED) \
    SIZES(CONTIGUOUS_TRANSFERS, SIZED) SIZES(STRIDED_TRANSFERS, SIZED) \
    CONTIGUOUS_TRANSFERS(SIZED, mem, void) MOVERS(SIZED, mem, void) \
    ACTIVE_SET_SIZES(SET_MOVERS, SIZED) \
    OLD_INTEGER_TYPES(BITWISE_TO_ALL, TYPED) OLD_INTEGER_TYPES(REAL_TO_ALL, TYPED) \
    REAL_TYPES(REAL_TO_ALL, TYPED) COMPLEX_TYPES(ARITHMETIC_TO_ALL, TYPED) \
    RMA_TYPES(NEW_MOVERS, TYPED) HALF_TYPES(NEW_MOVERS, TYPED) HALF_TYPES(HALF_REDUCTIONS, TYPED) \
    SMALL_WORD_TYPES(SMALL_WATCHES, EXTENDED) FORMS_BY_VALUE
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

#define TABLE typed_forms
#define LABEL "typed"
#include "form_table.h"
