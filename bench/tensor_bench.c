// Times 4 MiB through a tensor, beside the plain operation of that size. PE 1 sleeps.
//
// Each metric is the time of one operation, in ns. Wrong data exits 1.
#define _POSIX_C_SOURCE 200809L
#include <shmemx.h>

#include "harness.h"

enum { BYTES = 4 * MIB, FLOATS = BYTES / sizeof(float), TILE = 64, ITERATIONS = 12 };
enum { FLOAT = SHMEMX_TYPE_FLOAT, HALF = SHMEMX_TYPE_HALF, BFLOAT16 = SHMEMX_TYPE_BFLOAT16 };

typedef struct {
    const char* name;
    void (*operate)(void);
    int type;  // of the tensor
    int local_type;
    size_t columns;  // of the view
    size_t gaps;     // 1 if the view leaves out as much as it takes
} Case;

static Options options;
static shmemx_tensor_t view, local, floats;
static shmemx_tensor_t echo;  // of the local type, through which a result becomes floats
static float* sums;

static void put_plainly(void) { shmem_putmem(view.data, local.data, BYTES, 1); }
static void get_plainly(void) { shmem_getmem(local.data, view.data, BYTES, 1); }
static void set(void) { shmemx_tensor_put(&view, &local, SHMEMX_TENSOR_SET, 1, NULL); }
static void add(void) { shmemx_tensor_put(&view, &local, SHMEMX_TENSOR_ADD, 1, NULL); }
static void get(void) { shmemx_tensor_get(&local, &view, 1, NULL); }

__attribute__((noinline)) static void add_floats(float* restrict to, const float* restrict from) {
    LOOP (FLOATS) to[i] += from[i];
}
static void add_plainly(void) { add_floats(sums, local.data); }

static const Case cases[] = {
    {"tensor_plain_put", put_plainly, FLOAT, FLOAT, 1024, 0},
    {"tensor_set_rows_1KiB", set, FLOAT, FLOAT, 256, 1},
    {"tensor_set_rows_16KiB", set, FLOAT, FLOAT, 4096, 1},
    {"tensor_plain_add", add_plainly, FLOAT, FLOAT, 1024, 0},
    {"tensor_add", add, FLOAT, FLOAT, 1024, 0},
    {"tensor_add_half", add, FLOAT, HALF, 1024, 0},
    {"tensor_plain_get", get_plainly, FLOAT, FLOAT, 1024, 0},
    {"tensor_float_to_half", get, FLOAT, HALF, 1024, 0},
    {"tensor_float_to_bfloat16", get, FLOAT, BFLOAT16, 1024, 0},
    {"tensor_float_to_int8", get, FLOAT, SHMEMX_TYPE_INT8, 1024, 0},
    {"tensor_half_to_float", get, HALF, FLOAT, 1024, 0},
    {"tensor_bfloat16_to_float", get, BFLOAT16, FLOAT, 1024, 0},
    {"tensor_double_to_float", get, SHMEMX_TYPE_DOUBLE, FLOAT, 1024, 0},
};

static bool is_get(const Case* each) {
    return each->operate == get || each->operate == get_plainly;
}

static void check(const Case* each, long times) {
    const size_t count = view.shape[0] * view.shape[1];
    const bool adds = each->operate == add || each->operate == add_plainly;
    if (is_get(each)) {
        shmemx_tensor_put(&echo, &local, SHMEMX_TENSOR_SET, 0, NULL);
        shmemx_tensor_get(&floats, &echo, 0, NULL);
    } else if (each->operate != add_plainly) {
        shmemx_tensor_get(&floats, &view, 1, NULL);
    }
    LOOP ((long)count) {
        if (sums[i] == (float)(i % 7 * (adds ? times : 1))) continue;
        fprintf(stderr, "MISMATCH in %s\n", each->name);
        shmem_global_exit(1);
    }
}

static void run(const Case* each, void* buffer) {
    static long ended;
    const size_t count = each->type == SHMEMX_TYPE_DOUBLE ? FLOATS / 2 : FLOATS;
    const size_t shape[] = {count / each->columns, each->columns};
    const size_t whole[] = {shape[0], shape[1] * (1 + each->gaps)};
    shmemx_tensor_t tensor, numbers;
    shmemx_tensor_create(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, each->type, 2, whole,
                         (size_t[]){TILE, TILE}, &tensor);
    shmemx_tensor_create(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, FLOAT, 2, shape, NULL, &numbers);
    shmemx_tensor_create(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, each->local_type, 2, shape, NULL,
                         &echo);
    shmemx_tensor_view(&tensor, shape, (size_t[]){0, 0}, NULL, &view);
    shmemx_tensor_wrap(buffer, each->local_type, 2, shape, NULL, &local);
    shmemx_tensor_wrap(sums, FLOAT, 2, shape, NULL, &floats);
    LOOP ((long)count) ((float*)numbers.data)[i] = (float)(i % 7);
    memset(sums, 0, BYTES);
    memset(buffer, 0, BYTES);
    shmemx_tensor_get(is_get(each) ? &view : &local, &numbers, shmem_my_pe(), NULL);
    shmem_long_atomic_set(&ended, 0, shmem_my_pe());
    shmem_barrier_all();

    if (shmem_my_pe() == 0) {
        const long n = scaled(&options, ITERATIONS);
        double ns[1 + REPEATS];
        for (int repeat = 0; repeat <= REPEATS; repeat++) {
            const double start = now();
            LOOP (n) each->operate();
            shmem_quiet();
            ns[repeat] = (now() - start) / (double)n;
        }
        report(0, each->name, ns, 0);
        check(each, n * (1 + REPEATS));
        shmem_long_atomic_set(&ended, 1, 1);
    }
    while (shmem_my_pe() == 1 && shmem_long_atomic_fetch(&ended, 1) == 0)
        nanosleep(&(struct timespec){0, 5000000}, NULL);
    shmemx_tensor_destroy(&echo);
    shmemx_tensor_destroy(&numbers);
    shmemx_tensor_destroy(&tensor);
}

int main(int argc, char** argv) {
    read_options(&options, argc, argv);
    unsetenv("BENCH_PROBE_FILE");  // the probe needs both PEs awake
    shmem_init();
    if (shmem_n_pes() != 2) {
        fprintf(stderr, "tensor_bench needs 2 PEs\n");
        shmem_global_exit(2);
    }
    void* buffer = aligned_alloc(4096, BYTES);
    sums = aligned_alloc(4096, BYTES);
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        if (selected(&options, cases[at].name)) run(&cases[at], buffer);
    }
    shmem_finalize();
    free(buffer);
    free(sums);
    return 0;
}
