// PE 1 makes one call with the operands on the command line: ROUTINE PLACE PE COUNT.
#include <stdint.h>

#include "scenario.h"

// Defines the scenario call_ROUTINE.
#define CALL(routine, ...) \
    SCENARIO(call_##routine) { (void)routine(__VA_ARGS__); }

static long* remote;
static int pe;
static size_t count;

static long global[8];
static const long constant[8] = {1};
static const char* const relocated[8] = {"set by the loader"};
static _Thread_local long thread_local_words[8];
static long local[64];
static uint64_t signal_word;
static shmem_ctx_t context;

CALL(shmem_long_p, remote, 1, pe)
CALL(shmem_long_put, remote, local, count, pe)
CALL(shmem_put64_nbi, remote, local, count, pe)
CALL(shmem_putmem, remote, local, count, pe)
CALL(shmem_ctx_long_put, context, remote, local, count, pe)
CALL(shmem_long_iput, remote, local, 2, 1, count, pe)
CALL(shmem_long_ibput, remote, local, 2, 2, 2, count, pe)
CALL(shmem_long_put_signal, remote, local, count, &signal_word, 1, SHMEM_SIGNAL_SET, pe)
CALL(shmem_long_g, remote, pe)
CALL(shmem_long_get, local, remote, count, pe)
CALL(shmem_getmem_nbi, local, remote, count, pe)
CALL(shmem_long_iget, local, remote, 1, 2, count, pe)
CALL(shmem_long_ibget, local, remote, 2, 2, 2, count, pe)
CALL(shmem_long_atomic_fetch, remote, pe)
CALL(shmem_long_atomic_add, remote, 1, pe)
CALL(shmem_long_atomic_compare_swap, remote, 0, 1, pe)
CALL(shmem_long_atomic_fetch_inc_nbi, local, remote, pe)
CALL(shmem_ctx_uint64_atomic_xor, context, (uint64_t*)remote, 1, pe)
CALL(shmem_double_atomic_set, (double*)remote, 1, pe)
CALL(shmem_long_fadd, remote, 1, pe)
CALL(shmem_signal_add, (uint64_t*)remote, 1, pe)
CALL(shmem_putmem_signal, global, local, count, (uint64_t*)remote, 1, SHMEM_SIGNAL_ADD, pe)
CALL(shmem_set_lock, remote)
CALL(shmem_test_lock, remote)

static void* place_named(const char* name, long* heap, long* stack, long* from_malloc) {
    const struct {
        const char* name;
        const void* address;
    } places[] = {
        {"heap", heap},
        {"global", global},
        {"stack", stack},
        {"malloc", from_malloc},
        {"thread_local", thread_local_words},
        {"null", NULL},
        {"constant", constant},
        {"relocated", relocated},
        {"misaligned", (char*)heap + 4},
    };
    size_t at = 0;
    while (strcmp(places[at].name, name) != 0) CHECK(++at < sizeof places / sizeof *places);
    return (void*)places[at].address;
}

int main(int argc, char** argv) {
    CHECK(argc == 5);
    start();
    CHECK(shmem_ctx_create(0, &context) == 0);
    long stack[8] = {0};
    long* from_malloc = calloc(8, sizeof(long));
    remote = place_named(argv[2], shmem_calloc(8, sizeof(long)), stack, from_malloc);
    pe = atoi(argv[3]);
    count = strtoull(argv[4], NULL, 0);
    if (me == 1) {
        printf("%p\n", (void*)remote);
        run_scenario(argc, argv);
    }
    shmem_finalize();
    remote = NULL;
    free(from_malloc);
    return 0;
}
