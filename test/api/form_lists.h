// How each routine is called, and for which types it exists.
//
// A list is expanded twice by form_table.h, with two meanings of
// FORM(id, routine, traits, op, element, statement). The statement sees the struct call as `c`.
#pragma once

#include "forms.h"

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parts of names

// The spellings, which the lists take as S.
#define TYPED(prefix, ctx, name, stem, suffix) prefix##ctx##_##name##_##stem##suffix
#define SIZED(prefix, ctx, name, stem, suffix) prefix##ctx##_##stem##name##suffix
#define GENERIC(prefix, ctx, name, stem, suffix) prefix##_##stem##suffix

#define DEST(T) (T*)c->dest
#define SOURCE(T) (const T*)c->source
#define VALUE(T) *(const T*)c->source
#define CONDITION(T) *(const T*)c->condition
#define BUFFERS(T) DEST(T), SOURCE(T)
#define STRIDES c->dest_stride, c->source_stride
#define SIGNAL(T) (T*)c->signal_word, (T)c->signal, c->signal_op
#define TRIPLET c->set.start, c->set.log_stride, c->set.size
#define RESULT c->result = (size_t)

// `keep` takes the routine's result.
#define PLAIN(S, name, stem, routine, traits, op, keep, ...) \
    FORM(name##_##stem, routine, traits, op, name, keep S(shmem, , name, stem, )(__VA_ARGS__))
#define WITH_CONTEXT_IN(prefix, S, name, stem, suffix, routine, traits, keep, ...) \
    FORM(name##_##stem##suffix, routine, HAS_CONTEXT | (traits), 0, name, \
         keep (c->ctx == SHMEM_CTX_INVALID \
                   ? S(prefix, , name, stem, suffix)(__VA_ARGS__, c->pe) \
                   : S(prefix, _ctx, name, stem, suffix)(c->ctx, __VA_ARGS__, c->pe)))
#define WITH_CONTEXT(...) WITH_CONTEXT_IN(shmem, __VA_ARGS__)
#define ON_TEAM(S, prefix, name, stem, routine, op, ...) \
    FORM(name##_##stem, routine, 0, op, name, \
         RESULT S(prefix, , name, stem, )(c->team, __VA_ARGS__))

#define SIGNALLING_PUTS(prefix, S, name, T, suffix, traits, Word) \
    WITH_CONTEXT_IN(prefix, S, name, put, suffix, PUT_SIGNAL, traits, , BUFFERS(T), c->count, \
                    SIGNAL(Word)) \
    WITH_CONTEXT_IN(prefix, S, name, put, suffix##_nbi, PUT_SIGNAL, NONBLOCKING | (traits), , \
                    BUFFERS(T), c->count, SIGNAL(Word))
#define CONTIGUOUS_TRANSFERS(S, name, T) \
    WITH_CONTEXT(S, name, put, , PUT, 0, , BUFFERS(T), c->count) \
    WITH_CONTEXT(S, name, get, , GET, 0, , BUFFERS(T), c->count) \
    WITH_CONTEXT(S, name, put, _nbi, PUT, NONBLOCKING, , BUFFERS(T), c->count) \
    WITH_CONTEXT(S, name, get, _nbi, GET, NONBLOCKING, , BUFFERS(T), c->count) \
    SIGNALLING_PUTS(shmem, S, name, T, _signal, 0, uint64_t) \
    SIGNALLING_PUTS(shmemx, S, name, T, _signal32, NARROW_SIGNAL, uint32_t)
#define STRIDED_TRANSFERS(S, name, T) \
    WITH_CONTEXT(S, name, iput, , PUT_STRIDED, 0, , BUFFERS(T), STRIDES, c->count) \
    WITH_CONTEXT(S, name, iget, , GET_STRIDED, 0, , BUFFERS(T), STRIDES, c->count) \
    WITH_CONTEXT(S, name, ibput, , PUT_BLOCKS, 0, , BUFFERS(T), STRIDES, c->block, c->count) \
    WITH_CONTEXT(S, name, ibget, , GET_BLOCKS, 0, , BUFFERS(T), STRIDES, c->block, c->count)
#define VALUE_TRANSFERS(S, name, T) \
    WITH_CONTEXT(S, name, p, , PUT_VALUE, 0, , DEST(T), VALUE(T)) \
    WITH_CONTEXT(S, name, g, , GET_VALUE, 0, *DEST(T) =, SOURCE(T))

#define FETCHING(S, name, T, stem, routine, ...) \
    WITH_CONTEXT(S, name, stem, , routine, FETCHES, *(T*)c->fetched =, __VA_ARGS__) \
    WITH_CONTEXT(S, name, stem, _nbi, routine, FETCHES | NONBLOCKING, , (T*)c->fetched, __VA_ARGS__)
#define UPDATE(S, name, T, stem, routine, ...) \
    WITH_CONTEXT(S, name, atomic##stem, , routine, 0, , __VA_ARGS__) \
    FETCHING(S, name, T, atomic_fetch##stem, routine, __VA_ARGS__)
#define MOVING_ATOMICS(S, name, T) \
    FETCHING(S, name, T, atomic_fetch, FETCH, (const T*)c->dest) \
    FETCHING(S, name, T, atomic_swap, SET, DEST(T), VALUE(T)) \
    WITH_CONTEXT(S, name, atomic_set, , SET, 0, , DEST(T), VALUE(T))
#define COUNTING_ATOMICS(S, name, T) \
    FETCHING(S, name, T, atomic_compare_swap, COMPARE_SWAP, DEST(T), CONDITION(T), VALUE(T)) \
    UPDATE(S, name, T, _inc, INCREMENT, DEST(T)) \
    UPDATE(S, name, T, _add, ADD, DEST(T), VALUE(T))
#define BITWISE_ATOMICS(S, name, T) \
    UPDATE(S, name, T, _and, AND, DEST(T), VALUE(T)) \
    UPDATE(S, name, T, _or, OR, DEST(T), VALUE(T)) \
    UPDATE(S, name, T, _xor, XOR, DEST(T), VALUE(T))
#define OLD_FETCHING(S, name, T, stem, routine, ...) \
    PLAIN(S, name, stem, routine, FETCHES, 0, *(T*)c->fetched =, __VA_ARGS__, c->pe)
#define OLD_MOVING_ATOMICS(S, name, T) \
    OLD_FETCHING(S, name, T, fetch, FETCH, (const T*)c->dest) \
    OLD_FETCHING(S, name, T, swap, SET, DEST(T), VALUE(T)) \
    PLAIN(S, name, set, SET, 0, 0, , DEST(T), VALUE(T), c->pe)
#define OLD_COUNTING_ATOMICS(S, name, T) \
    OLD_FETCHING(S, name, T, cswap, COMPARE_SWAP, DEST(T), CONDITION(T), VALUE(T)) \
    OLD_FETCHING(S, name, T, finc, INCREMENT, DEST(T)) \
    OLD_FETCHING(S, name, T, fadd, ADD, DEST(T), VALUE(T)) \
    PLAIN(S, name, inc, INCREMENT, 0, 0, , DEST(T), c->pe) \
    PLAIN(S, name, add, ADD, 0, 0, , DEST(T), VALUE(T), c->pe)

#define WORD_WATCHES(S, name, T) \
    PLAIN(S, name, wait_until, WATCH_ONE, WAITS, 0, , DEST(T), c->comparison, VALUE(T)) \
    PLAIN(S, name, test, WATCH_ONE, 0, 0, RESULT, DEST(T), c->comparison, VALUE(T))
#define SET_WATCH(S, name, T, stem, routine, traits, keep, ...) \
    PLAIN(S, name, stem, routine, traits, 0, keep, __VA_ARGS__, c->status, \
          c->comparison, VALUE(T)) \
    PLAIN(S, name, stem##_vector, routine, (traits) | VECTOR, 0, keep, __VA_ARGS__, c->status, \
          c->comparison, SOURCE(T))
#define SET_WATCHES(S, name, T) \
    SET_WATCH(S, name, T, wait_until_all, WATCH_ALL, WAITS, , DEST(T), c->count) \
    SET_WATCH(S, name, T, wait_until_any, WATCH_ANY, WAITS, RESULT, DEST(T), c->count) \
    SET_WATCH(S, name, T, wait_until_some, WATCH_SOME, WAITS, RESULT, DEST(T), c->count, \
              c->indices) \
    SET_WATCH(S, name, T, test_all, WATCH_ALL, 0, RESULT, DEST(T), c->count) \
    SET_WATCH(S, name, T, test_any, WATCH_ANY, 0, RESULT, DEST(T), c->count) \
    SET_WATCH(S, name, T, test_some, WATCH_SOME, 0, RESULT, DEST(T), c->count, c->indices)

#define MOVERS(S, name, T) \
    ON_TEAM(S, shmem, name, broadcast, BROADCAST, 0, BUFFERS(T), c->count, c->pe) \
    ON_TEAM(S, shmem, name, collect, COLLECT, 0, BUFFERS(T), c->count) \
    ON_TEAM(S, shmem, name, fcollect, FCOLLECT, 0, BUFFERS(T), c->count) \
    ON_TEAM(S, shmem, name, alltoall, ALLTOALL, 0, BUFFERS(T), c->count) \
    ON_TEAM(S, shmem, name, alltoalls, ALLTOALLS, 0, BUFFERS(T), STRIDES, c->count)

// These take the macro that makes the forms of one operation as X.
#define BITWISE_OPS(X, S, name, T) \
    X(S, name, T, and_, AND) X(S, name, T, or_, OR) X(S, name, T, xor_, XOR)
#define ORDER_OPS(X, S, name, T) X(S, name, T, max_, MAX) X(S, name, T, min_, MIN)
#define ARITHMETIC_OPS(X, S, name, T) X(S, name, T, sum_, SUM) X(S, name, T, prod_, PROD)

#define REDUCTION_IN(prefix, S, name, T, stem, op) \
    ON_TEAM(S, prefix, name, stem##reduce, REDUCE, op, BUFFERS(T), c->count) \
    ON_TEAM(S, shmemx, name, stem##reducescatter, REDUCE_SCATTER, op, BUFFERS(T), c->count)
#define REDUCTION(S, name, T, stem, OP) REDUCTION_IN(shmem, S, name, T, stem, SHMEMX_OP_##OP)
#define NEW_REDUCTION(S, name, T, stem, OP) REDUCTION_IN(shmemx, S, name, T, stem, SHMEMX_OP_##OP)
#define BITWISE_REDUCTIONS(S, name, T) BITWISE_OPS(REDUCTION, S, name, T)
#define ORDER_REDUCTIONS(S, name, T) ORDER_OPS(REDUCTION, S, name, T)
#define ARITHMETIC_REDUCTIONS(S, name, T) \
    ARITHMETIC_OPS(REDUCTION, S, name, T) NEW_REDUCTION(S, name, T, avg_, AVG) \
    ON_TEAM(S, shmem, name, sum_inscan, INSCAN, SHMEMX_OP_SUM, BUFFERS(T), c->count) \
    ON_TEAM(S, shmem, name, sum_exscan, EXSCAN, SHMEMX_OP_SUM, BUFFERS(T), c->count)

// The routines that have a typed name, a C11 generic and a C++ overload.
#define FORMS_IN_EVERY_SPELLING(S) \
    RMA_TYPES(CONTIGUOUS_TRANSFERS, S) RMA_TYPES(STRIDED_TRANSFERS, S) \
    RMA_TYPES(VALUE_TRANSFERS, S) \
    AMO_TYPES(MOVING_ATOMICS, S) FLOAT_AMO_TYPES(MOVING_ATOMICS, S) \
    AMO_TYPES(COUNTING_ATOMICS, S) BITWISE_AMO_TYPES(BITWISE_ATOMICS, S) \
    AMO_TYPES(OLD_MOVING_ATOMICS, S) FLOAT_AMO_TYPES(OLD_MOVING_ATOMICS, S) \
    AMO_TYPES(OLD_COUNTING_ATOMICS, S) \
    AMO_TYPES(WORD_WATCHES, S) SHORT_TYPES(WORD_WATCHES, S) AMO_TYPES(SET_WATCHES, S) \
    SHORT_TYPES(SET_WATCHES, S) \
    RMA_TYPES(MOVERS, S) \
    BITWISE_REDUCE_TYPES(BITWISE_REDUCTIONS, S) RMA_TYPES(ORDER_REDUCTIONS, S) \
    RMA_TYPES(ARITHMETIC_REDUCTIONS, S) COMPLEX_TYPES(ARITHMETIC_REDUCTIONS, S)

// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
