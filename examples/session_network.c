// A two-layer network, split over four worker threads by tensor parallelism, and checked against
// the whole: oshcc session_network.c && ./a.out
#include <math.h>
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>

enum { WORKERS = 4, BATCH = 16, INPUTS = 64, HIDDEN = 240, OUTPUTS = 10 };

// A row of `first` and of `second` belongs to one hidden unit.
static void forward(float* outputs, const float* inputs, const float* first, const float* second,
                    size_t units) {
    for (size_t row = 0; row < BATCH; row++) {
        float* const out = &outputs[row * OUTPUTS];
        for (size_t at = 0; at < OUTPUTS; at++) out[at] = 0;
        for (size_t unit = 0; unit < units; unit++) {
            float sum = 0;
            for (size_t at = 0; at < INPUTS; at++) {
                sum += inputs[row * INPUTS + at] * first[unit * INPUTS + at];
            }
            for (size_t at = 0; sum > 0 && at < OUTPUTS; at++) {
                out[at] += sum * second[unit * OUTPUTS + at];
            }
        }
    }
}

static shmemx_value_t matrix(float* data, size_t rows, size_t columns) {
    return (shmemx_value_t){.kind = SHMEMX_VALUE_TENSOR,
                            .type = SHMEMX_TYPE_FLOAT,
                            .ndim = 2,
                            .data = data,
                            .shape = {rows, columns}};
}

static shmemx_value_t reference(shmemx_ref_t ref) {
    return (shmemx_value_t){.kind = SHMEMX_VALUE_REF, .ref = ref};
}

static int forward_on_worker(int count, const shmemx_value_t* args, void* context) {
    (void)context;
    if (count != 3) return shmemx_worker_error("give the inputs and both layers");
    shmemx_value_t outputs = matrix(NULL, BATCH, OUTPUTS);
    if (shmemx_worker_return(&outputs) != 0) return 1;
    forward(outputs.data, args[0].data, args[1].data, args[2].data, args[1].shape[0]);
    return 0;
}

// The library has printed the reason.
static void require(int status) {
    if (status != SHMEMX_SUCCESS) exit(EXIT_FAILURE);
}

static shmemx_ref_t scattered(shmemx_session_t session, shmemx_value_t layer) {
    shmemx_ref_t whole = SHMEMX_REF_NONE;
    shmemx_ref_t parts = SHMEMX_REF_NONE;
    require(shmemx_session_call_on(session, 0, "isomem.identity", 1, &layer, &whole));
    require(shmemx_session_call(session, "isomem.nothing", 0, NULL, &parts));
    require(shmemx_session_scatter(session, parts, whole, 0));
    require(shmemx_session_release_ref(session, whole));
    return parts;
}

// Small whole numbers, whose sums are exact in any order.
static void fill(float* data, size_t count) {
    static unsigned state = 1;
    for (size_t at = 0; at < count; at++) {
        state = state * 1103515245 + 12345;
        data[at] = (float)(state >> 16 & 7) - 3;
    }
}

int main(void) {
    static float inputs[BATCH * INPUTS];
    static float first[HIDDEN * INPUTS];
    static float second[HIDDEN * OUTPUTS];
    static float outputs[BATCH * OUTPUTS];
    static float expected[BATCH * OUTPUTS];
    fill(inputs, sizeof inputs / sizeof(float));
    fill(first, sizeof first / sizeof(float));
    fill(second, sizeof second / sizeof(float));

    require(shmemx_worker_register("forward", forward_on_worker, NULL));
    shmemx_session_attr_t attr = SHMEMX_SESSION_ATTR_INITIALIZER;
    attr.kind = SHMEMX_WORKERS_THREADS;
    attr.workers = WORKERS;
    shmemx_session_t session = SHMEMX_SESSION_NONE;
    require(shmemx_session_create(&attr, &session));

    const shmemx_value_t args[] = {
        matrix(inputs, BATCH, INPUTS),
        reference(scattered(session, matrix(first, HIDDEN, INPUTS))),
        reference(scattered(session, matrix(second, HIDDEN, OUTPUTS))),
    };
    shmemx_ref_t result = SHMEMX_REF_NONE;
    require(shmemx_session_call(session, "forward", 3, args, &result));
    require(shmemx_session_allreduce(session, result, result, SHMEMX_OP_SUM, 0));
    require(shmemx_session_copy_from(session, result, 0, outputs, sizeof outputs));
    require(shmemx_session_close(session, INFINITY));

    forward(expected, inputs, first, second, HIDDEN);
    for (size_t at = 0; at < sizeof outputs / sizeof(float); at++) {
        if (outputs[at] == expected[at]) continue;
        printf("Output %zu is %g, and not %g.\n", at, outputs[at], expected[at]);
        return EXIT_FAILURE;
    }
    printf("The outputs of %d workers match those of one.\n", WORKERS);
    return EXIT_SUCCESS;
}
