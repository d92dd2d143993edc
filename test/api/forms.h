// Every typed, sized, generic and overloaded routine behind one signature.
//
// A form is one such routine for one element type. A test loops over the forms of the routines
// that it knows, so a new type or spelling needs a line in form_lists.h and no new test.
#pragma once

#include "elements.h"

#ifdef __cplusplus
extern "C" {
#endif

// clang-format off
enum routine {
    PUT, PUT_SIGNAL, PUT_VALUE, PUT_STRIDED, PUT_BLOCKS,
    GET, GET_VALUE, GET_STRIDED, GET_BLOCKS,
    FETCH, SET, COMPARE_SWAP, INCREMENT, ADD, AND, OR, XOR,
    WATCH_ONE, WATCH_CHANGE, WATCH_ALL, WATCH_ANY, WATCH_SOME,
    BROADCAST, COLLECT, FCOLLECT, ALLTOALL, ALLTOALLS, GATHER, SCATTER, ALLTOALL_COUNTS, MESSAGE,
    REDUCE, REDUCE_SCATTER, INSCAN, EXSCAN,
};
// clang-format on

enum trait {
    HAS_CONTEXT = 1,
    NONBLOCKING = 2,
    FETCHES = 4,
    WAITS = 8,
    VECTOR = 16,
    ON_ACTIVE_SET = 32,
    NARROW_SIGNAL = 64,
};

struct active_set {
    int start;
    int log_stride;
    int size;
    long* psync;
};

// The arguments of all routines; a form takes those it has. Single values go by address.
struct call {
    shmem_ctx_t ctx;  // SHMEM_CTX_INVALID selects the routine that takes none
    shmem_team_t team;
    struct active_set set;
    void* dest;  // or the word of an atomic, or the words of a wait
    const void* source;
    const void* condition;
    void* fetched;
    void* work;
    size_t count;
    size_t block;
    ptrdiff_t dest_stride;
    ptrdiff_t source_stride;
    int pe;  // or the root
    void* signal_word;
    uint64_t signal;
    int signal_op;
    int comparison;
    const int* status;
    size_t* indices;
    const size_t* dest_counts;
    const size_t* dest_offsets;
    const size_t* source_counts;
    const size_t* source_offsets;
    bool sending;
    size_t result;  // stays as it is if the routine returns nothing
};

struct form {
    const char* name;
    enum routine routine;
    unsigned traits;
    shmemx_op_t op;
    const struct element* element;
    void (*invoke)(struct call*);
};

// Each ends with a form that has no name.
extern const struct form typed_forms[], generic_forms[], overloaded_forms[], streamed_forms[];

struct forms {
    const struct form** at;
    size_t count;
};

// The forms of the routines from first to last, in every spelling. The caller frees `at`.
struct forms find_forms(enum routine first, enum routine last);

static inline bool has(const struct form* form, enum trait trait) {
    return (form->traits & (unsigned)trait) != 0;
}

#ifdef __cplusplus
}
#endif
