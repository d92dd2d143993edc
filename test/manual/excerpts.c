// What surrounds the manual's excerpts in C. With an argument, it makes a mistake that is quoted.
#include <shmemx.h>
#include <string.h>

static const size_t shape[] = {4, 6};
static float ones[24];

static void add_in_order(shmemx_tensor_t view, shmemx_tensor_t source, int rank) {
    shmemx_stream_t stream;
    shmemx_event_t computed;
    shmemx_event_t sent;
    shmemx_stream_create(&stream);
    shmemx_event_create(&computed);
    shmemx_event_record(computed, NULL);

    shmemx_order_t order = SHMEMX_ORDER_INITIALIZER;
    order.stream = stream;    // without one it runs in the call
    order.after = &computed;  // events to run after
    order.after_count = 1;
    order.done = &sent;  // receives a new event, which the caller destroys
    shmemx_tensor_put(&view, &source, SHMEMX_TENSOR_ADD, rank, &order);

    shmemx_event_synchronize(sent);
    shmemx_event_destroy(sent);
}

static void make_mistake(const char* which, const shmemx_tensor_t* tensor, void* block) {
    const int me = shmem_my_pe();
    if (strcmp(which, "pe") == 0 && me == 1) shmem_long_p(block, 0, 4);
    if (strcmp(which, "overrun") == 0 && me == 2) shmem_putmem((char*)block + 16, ones, 72, 0);
    if (strcmp(which, "shape") == 0 && me == 0) {
        shmemx_tensor_t turned;
        shmemx_tensor_wrap(ones, SHMEMX_TYPE_FLOAT, 2, (size_t[]){6, 4}, NULL, &turned);
        shmemx_tensor_put(tensor, &turned, SHMEMX_TENSOR_SET, 0, NULL);
    }
}

int main(int argc, char** argv) {
    shmem_init();
    for (int at = 0; at < 24; at++) ones[at] = 1;
    shmemx_tensor_t sums;
    shmemx_tensor_t source;
    shmemx_tensor_create(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, SHMEMX_TYPE_FLOAT, 2, shape, shape,
                         &sums);
    shmemx_tensor_wrap(ones, SHMEMX_TYPE_FLOAT, 2, shape, NULL, &source);
    if (argc > 1) make_mistake(argv[1], &sums, shmem_malloc(80));

    add_in_order(sums, source, (sums.rank + 1) % sums.ranks);
    shmemx_tensor_barrier(&sums, NULL);
    const int is_right = ((float*)sums.data)[23] == 1;
    shmem_finalize();
    return !is_right;
}
