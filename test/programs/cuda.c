// What only the CUDA back end does, in a program that calls the driver itself.
#include <cuda.h>
#include <pthread.h>
#include <shmemx.h>
#include <sys/wait.h>

#include "scenario.h"

// Only the stand-in has these.
__attribute__((weak)) void model_fail_context(void);
__attribute__((weak)) void model_set_device_lazily(int gpu);

#define CU(call) CHECK((call) == CUDA_SUCCESS)

static void* on_device(size_t bytes) {
    void* block = shmemx_calloc_in(SHMEMX_MEM_DEVICE, bytes, 1);
    CHECK(block != NULL);
    return block;
}

static CUstream new_stream(void) {
    CUstream stream = NULL;
    CU(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, 0));
    return stream;
}

static void use_gpu(int index) {
    CUdevice device = 0;
    CUcontext context = NULL;
    CU(cuDeviceGet(&device, index));
    CU(cuDevicePrimaryCtxRetain(&context, device));
    CU(cuCtxSetCurrent(context));
}

static void expect_error(int code, const char* words) {
    CHECK(strstr(shmemx_error_message(), words) != NULL);
    CHECK(shmemx_take_error() == code);
}

static void finish(void) {
    shmem_finalize();
    say("done");
}

SCENARIO(choice) {
    start();
    if (!argument_is(0, "none")) CU(cuInit(0));
    if (argument_is(0, "current")) use_gpu(pes - 1 - me);
    if (argument_is(0, "lazy")) model_set_device_lazily(pes - 1 - me);
    const int index = shmemx_device_index();
    CUdevice current = -1;
    CU(cuCtxGetDevice(&current));
    CHECK(current == index);
    const void* theirs = shmem_ptr(on_device(1), next_pe());
    printf("%d takes %d and %s\n", me, index, theirs != NULL ? "maps" : "stages");
}

static int tell_gpu(int count, const shmemx_value_t* args, void* context) {
    (void)count, (void)args, (void)context;
    CUdevice current = -1;
    CU(cuCtxGetDevice(&current));
    CHECK(current == shmemx_device_index());
    printf("%d has %d\n", shmem_my_pe(), current);
    return 0;
}

SCENARIO(bound_workers) {
    shmemx_session_attr_t attr = SHMEMX_SESSION_ATTR_INITIALIZER;
    const int devices[] = {(int)number(0), 0};
    attr.workers = 2;
    attr.devices = devices;
    shmemx_session_t session = SHMEMX_SESSION_NONE;
    shmemx_worker_register("tell_gpu", tell_gpu, NULL);
    if (shmemx_session_create(&attr, &session) != 0) exit(1);
    CHECK(shmemx_session_call(session, "tell_gpu", 0, NULL, NULL) == 0);
    CHECK(shmemx_session_close(session, 60) == 0);
    exit(0);
}

SCENARIO(touch) {
    start();
    *(volatile char*)on_device(1) = 1;
}

SCENARIO(one_gpu_is_full) {
    start();
    uint64_t* word = on_device(sizeof *word);
    CUdeviceptr hog = 0;
    if (me == 1) CU(cuMemAlloc(&hog, 240 * MIB));
    for (int i = 0; i < 3; i++) CHECK(shmemx_malloc_in(SHMEMX_MEM_DEVICE, 100 * MIB) == NULL);
    if (me == 1) CU(cuMemFree(hog));
    char* block = shmemx_malloc_in(SHMEMX_MEM_DEVICE, 200 * MIB);
    CHECK(block != NULL);
    shmem_char_p(block + 200 * MIB - 1, 7, next_pe());
    shmem_signal_add(word, 1, next_pe());
    shmem_barrier_all();
    CHECK(shmem_char_g(block + 200 * MIB - 1, me) == 7 && shmem_signal_fetch(word) == 1);
    finish();
}

enum { SPAN = 800000, MIDDLE = SPAN / 2 };

struct shape {
    ptrdiff_t dest_stride;
    ptrdiff_t source_stride;
    size_t size;
    size_t count;
};

static void fill(unsigned char* bytes, unsigned seed) {
    for (size_t i = 0; i < SPAN; i++) bytes[i] = (unsigned char)((i + seed) * 2654435761U >> 13);
}

// To a peer's heap and back, directly or on the default stream.
static void move_blocks(unsigned char* remote, unsigned char* local, unsigned char* spare,
                        struct shape shape, bool is_streamed) {
    static unsigned char before[SPAN];
    static unsigned char source[SPAN];
    static unsigned char expected[SPAN];
    static unsigned char seen[SPAN];
    if (source[1] == 0) {
        fill(before, 1);
        fill(source, 77);
    }
    memcpy(expected, before, SPAN);
    for (ptrdiff_t n = 0; n < (ptrdiff_t)shape.count; n++) {
        memcpy(expected + MIDDLE + n * shape.dest_stride, source + MIDDLE + n * shape.source_stride,
               shape.size);
    }
    for (int is_put = 0; is_put < 2; is_put++) {
        shmem_putmem(spare, is_put ? source : before, SPAN, me);
        shmem_getmem(local, spare, SPAN, me);
        shmem_putmem(remote, is_put ? before : source, SPAN, next_pe());
        shmem_quiet();
        unsigned char* to = (is_put ? remote : local) + MIDDLE;
        unsigned char* from = (is_put ? local : remote) + MIDDLE;
        if (is_streamed) {
            (is_put ? shmemx_ibput8_on_stream : shmemx_ibget8_on_stream)(
                to, from, shape.dest_stride, shape.source_stride, shape.size, shape.count,
                next_pe(), NULL);
            shmemx_stream_synchronize(NULL);
        } else {
            (is_put ? shmem_ibput8 : shmem_ibget8)(to, from, shape.dest_stride, shape.source_stride,
                                                   shape.size, shape.count, next_pe());
        }
        shmem_quiet();
        if (!is_put) shmem_putmem(spare, local, SPAN, me);
        shmem_getmem(seen, is_put ? remote : spare, SPAN, is_put ? next_pe() : me);
        CHECK(memcmp(seen, expected, SPAN) == 0);
    }
}

SCENARIO(buffers_of_every_kind) {
    static const struct shape shapes[] = {
        {1, 1, 1, 300001}, {48, 32, 16, 90}, {-24, 16, 8, 50},   {12, -4, 4, 70000 / 3},
        {6, 0, 2, 9},      {5, 3, 5, 60000}, {-7, -2, 7, 50000}, {150001, -120000, 3, 3},
        {0, 8, 8, 5},      {3, 9, 8, 11},    {-3, 9, 8, 11}};
    start();
    on_device(2 * MIB - MIDDLE - 20000);  // so that blocks lie in two chunks
    unsigned char* remote = on_device(SPAN);
    unsigned char* spare = on_device(SPAN);
    CUdeviceptr plain = 0;
    CUdeviceptr managed = 0;
    CUdeviceptr elsewhere = 0;
    void* pinned = NULL;
    int gpus = 0;
    CU(cuDeviceGetCount(&gpus));
    use_gpu((shmemx_device_index() + 1) % gpus);
    CU(cuMemAlloc(&elsewhere, SPAN));
    use_gpu(shmemx_device_index());
    CU(cuMemAlloc(&plain, SPAN));
    CU(cuMemAllocManaged(&managed, SPAN, CU_MEM_ATTACH_GLOBAL));
    CU(cuMemHostAlloc(&pinned, SPAN, 0));
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    unsigned char* partly = aligned_alloc(page, (SPAN / page + 1) * page);
    CU(cuMemHostRegister(partly, (MIDDLE / page + 1) * page, 0));
    void* const locals[] = {(void*)plain, (void*)managed, (void*)elsewhere, pinned, partly};
    for (size_t kind = 0; kind < sizeof locals / sizeof *locals; kind++) {
        for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
            move_blocks(remote, locals[kind], spare, shapes[i], (kind + i + (size_t)me) % 2 == 0);
    }
    CU(cuMemHostUnregister(partly));
    free(partly);

    const int mine = me + 1;
    shmem_putmem(spare, &mine, sizeof mine, me);
    shmem_getmem((void*)plain, spare, sizeof mine, me);
    shmem_int_sum_reduce(SHMEM_TEAM_WORLD, (int*)managed, (int*)plain, 1);
    int* sum = shmem_malloc(sizeof *sum);
    shmem_int_put(sum, (int*)managed, 1, next_pe());
    shmem_barrier_all();
    CHECK(*sum == pes * (pes + 1) / 2);
    finish();
}

SCENARIO(overlapping_buffers) {
    static unsigned char expected[SPAN];
    static unsigned char seen[SPAN];
    start();
    unsigned char* block = on_device(SPAN);
    fill(expected, 1);
    shmem_putmem(block, expected, SPAN, me);
    shmem_putmem(block + 5, block, SPAN - 5, me);
    memmove(expected + 5, expected, SPAN - 5);
    shmemx_putmem_on_stream(block, block + 9, SPAN - 9, me, NULL);
    memmove(expected, expected + 9, SPAN - 9);
    shmemx_stream_synchronize(NULL);
    shmem_getmem(seen, block, SPAN, me);
    CHECK(memcmp(seen, expected, SPAN) == 0);
    finish();
}

static void count_visit(void* counter) {
    CUdevice device = -1;
    CU(cuCtxGetDevice(&device));
    CHECK(device == shmemx_device_index());
    ++*(int*)counter;
}

// Each is destroyed with work pending, and the first still waits when its handle comes back.
SCENARIO(foreign_streams) {
    enum { STREAMS = 40 };
    start();
    uint64_t* words = on_device(2 * sizeof *words);
    CUstream held = new_stream();
    int late_visits = 0;
    shmemx_signal_wait_until_on_stream(&words[0], SHMEM_CMP_EQ, 1, held);
    shmemx_stream_call(held, count_visit, &late_visits);
    CU(cuStreamDestroy(held));
    int visits = 0;
    CUstream kept[STREAMS];
    for (uint64_t i = 0; i < 2 * STREAMS; i++) {
        CUstream stream = new_stream();
        shmemx_stream_call(stream, count_visit, &visits);
        shmemx_signal_add_on_stream(&words[1], 1, me, stream);
        if (i < STREAMS) CU(cuStreamDestroy(stream));
        if (i >= STREAMS) kept[i - STREAMS] = stream;
        shmem_signal_wait_until(&words[1], SHMEM_CMP_EQ, i + 1);
    }
    CHECK(process_status("Threads:") < (model_fail_context != NULL ? STREAMS : 0) + 35);
    shmemx_stream_call(kept[0], count_visit, &visits);
    CU(cuStreamSynchronize(kept[0]));
    CHECK(visits == 2 * STREAMS + 1 && late_visits == 0);
    shmem_signal_set(&words[0], 1, me);
    finish();
    CHECK(late_visits == 1);
}

enum { THREADS = 3, CALLS = 40 };
static CUstream common_stream;
static int common_visits;
static uint64_t* common_words;
static uint64_t on_host = 5;

// Each thread's own default stream waits for that of the thread before.
static void* enqueue_at_once(void* place) {
    const uint64_t index = (uint64_t)place;
    for (int i = 0; i < CALLS; i++) {
        shmemx_stream_call(common_stream, count_visit, &common_visits);
        shmemx_signal_add_on_stream(&common_words[0], 1, me, common_stream);
    }
    shmemx_signal_wait_until_on_stream(&common_words[1], SHMEM_CMP_EQ, index, CU_STREAM_PER_THREAD);
    shmemx_quiet_on_stream(CU_STREAM_PER_THREAD);
    shmemx_signal_add_on_stream(&common_words[1], 1, me, CU_STREAM_PER_THREAD);
    shmemx_stream_synchronize(CU_STREAM_PER_THREAD);
    uint64_t seen = 0;
    shmem_uint64_get(&seen, &on_host, 1, me);
    CHECK(seen == 5);
    CUcontext left_behind = NULL;
    CU(cuCtxGetCurrent(&left_behind));
    CHECK(left_behind == NULL);
    return NULL;
}

SCENARIO(threads_share_a_stream) {
    start();
    common_words = on_device(2 * sizeof *common_words);
    common_stream = new_stream();
    pthread_t threads[THREADS];
    for (size_t i = THREADS; i-- > 0;)
        CHECK(pthread_create(&threads[i], NULL, enqueue_at_once, (void*)i) == 0);
    for (size_t i = 0; i < THREADS; i++) CHECK(pthread_join(threads[i], NULL) == 0);
    CHECK(shmemx_stream_destroy(common_stream) == SHMEMX_SUCCESS);
    CHECK(common_visits == THREADS * CALLS);
    CHECK(shmem_signal_fetch(&common_words[0]) == THREADS * CALLS);
    shmemx_signal_add_on_stream(&common_words[1], 1, me, CU_STREAM_LEGACY);
    shmemx_stream_synchronize(NULL);
    CHECK(shmem_signal_fetch(&common_words[1]) == THREADS + 1);
    finish();
}

SCENARIO(capture) {
    start();
    uint64_t* words = on_device(2 * sizeof *words);
    CUstream stream = new_stream();
    shmemx_defer_errors();
    CU(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    shmemx_signal_add_on_stream(&words[0], 3, me, stream);
    shmemx_uint64_put_on_stream(&words[1], &words[0], 1, me, stream);
    CHECK(shmemx_take_error() == SHMEMX_SUCCESS);
    uint64_t pageable = 0;
    shmemx_uint64_get_on_stream(&pageable, words, 1, me, stream);
    expect_error(SHMEMX_ERROR_MISUSE, "being captured");
    shmemx_stream_synchronize(stream);
    expect_error(SHMEMX_ERROR_MISUSE, "end the capture");
    CHECK(shmem_signal_fetch(&words[0]) == 0);
    CUgraph graph = NULL;
    CUgraphExec ready = NULL;
    CU(cuStreamEndCapture(stream, &graph));
    CU(cuGraphInstantiateWithFlags(&ready, graph, 0));
    for (int i = 0; i < 2; i++) CU(cuGraphLaunch(ready, stream));
    CHECK(shmemx_stream_synchronize(stream) == SHMEMX_SUCCESS);
    CHECK(shmem_signal_fetch(&words[1]) == 6);
    finish();
}

SCENARIO(captured_collective) {
    start();
    on_device(1);
    CUstream stream = new_stream();
    CU(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    shmemx_barrier_all_on_stream(stream);
}

SCENARIO(stream_of_another_gpu) {
    start();
    use_gpu(shmemx_device_index() + 1);
    shmemx_quiet_on_stream(new_stream());
}

static void must_not_run(void* unused) {
    (void)unused;
    CHECK(false);
}

SCENARIO(gpu_fails) {
    static uint64_t ready;
    start();
    uint64_t* word = on_device(sizeof *word);
    shmemx_defer_errors();
    shmemx_signal_wait_until_on_stream(word, SHMEM_CMP_EQ, 1, NULL);
    shmemx_stream_call(NULL, must_not_run, NULL);
    // Once PE 0 has set this, it makes no call that the failure could catch early.
    if (me == 0) shmem_signal_set(&ready, 1, 1);
    if (me == 1) shmem_signal_wait_until(&ready, SHMEM_CMP_EQ, 1);
    if (me == 1) model_fail_context();
    if (me == 1 && argument_is(0, "unnoticed")) {
        shmem_barrier_all();  // only the stream's thread can end this
        expect_error(SHMEMX_ERROR_BROKEN, "GPU 1 cannot go on");
    }
    CHECK(shmemx_stream_synchronize(NULL) == SHMEMX_ERROR_BROKEN);
    expect_error(SHMEMX_ERROR_BROKEN, "an earlier kernel has failed");
    finish();
}

// The program's own work never ends, and ours is behind it.
SCENARIO(stuck_in_a_broken_world) {
    start();
    uint64_t* word = on_device(sizeof *word);
    shmemx_defer_errors();
    CU(cuStreamWaitValue32(NULL, (CUdeviceptr)word, 1, CU_STREAM_WAIT_VALUE_GEQ));
    shmemx_stream_call(NULL, must_not_run, NULL);
    shmem_broadcastmem(SHMEM_TEAM_WORLD, word, word, 1, pes);
    finish();
}

// The driver has gone by the time of the implicit shmem_finalize.
SCENARIO(exit_without_finalize) {
    start();
    uint64_t* word = on_device(sizeof *word);
    shmemx_signal_add_on_stream(word, 1, me, NULL);
    CU(cuStreamSynchronize(NULL));
    if (argument_is(0, "busy")) shmemx_signal_wait_until_on_stream(word, SHMEM_CMP_EQ, 2, NULL);
    say("done");
}

SCENARIO(forked_after_cuda) {
    CU(cuInit(0));
    const pid_t child = fork();
    if (child == 0) {
        start();
        shmemx_device_kind();
        return;
    }
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child);
    exit(WEXITSTATUS(status));
}

int main(int argc, char** argv) {
    run_scenario(argc, argv);
    return 0;
}
