// The signals of tensors, and the order of their operations.
#include "tensors.h"

static void keep_by_row_and_tile(enum side side) {
    const shmemx_tensor_t tensor = create_tensor(side, SHMEMX_TYPE_NONE, 2, AXES(5, 7), AXES(2, 3));
    const shmemx_tensor_t across = view_of(&tensor, AXES(2, 2), AXES(1, 5));
    const shmemx_tensor_t empty = view_of(&tensor, AXES(0, 2), AXES(1, 1));
    shmemx_tensor_t ragged;
    shmemx_tensor_view(&tensor, AXES(4, 4), AXES(4, 0), AXES(0, 1), &ragged);
    shmemx_tensor_signal(&across, job.left, -5, SET, job.right, NULL);
    shmemx_tensor_signal(&across, job.left, 2, ADD, job.right, NULL);
    shmemx_tensor_signal_all(&ragged, job.me, 1LL << 40, ADD, NULL);
    shmemx_tensor_signal_all(&empty, 0, 9, ADD, NULL);
    shmemx_tensor_barrier(&tensor, NULL);

    const int named = (job.left + job.size - 1) % job.size;
    for (int row = 0; row < job.size; row++) {
        const int64_t small = row == named ? -3 : 0;
        expect_signals(&tensor, row,
                       (int64_t[]){0, small, small, 0, small, small, 1LL << 40, 1LL << 40, 0}, 9);
    }
    const shmemx_tensor_t column = view_of(&tensor, AXES(5, 1), AXES(0, 3));
    shmemx_tensor_clear_signals(&column, NULL);
    expect_signals(&tensor, named, (int64_t[]){0, 0, -3, 0, 0, -3, 1LL << 40, 0, 0}, 9);
    shmemx_tensor_clear_signals(&tensor, NULL);
    for (int row = 0; row < job.size; row++) expect_signals(&tensor, row, (int64_t[9]){0}, 9);
    destroy_tensor(&tensor);
}

void signals_are_kept_by_row_and_tile(void) { on_each_side(keep_by_row_and_tile); }

// The second tile is the last to meet each, and the values are negative.
static void compare(enum side side) {
    const int cases[][3] = {{SHMEM_CMP_EQ, 0, -1}, {SHMEM_CMP_NE, -1, 0}, {SHMEM_CMP_GT, -1, 0},
                            {SHMEM_CMP_GE, -2, 1}, {SHMEM_CMP_LT, 1, -2}, {SHMEM_CMP_LE, 0, -1}};
    const shmemx_tensor_t tensor = create_tensor(side, SHMEMX_TYPE_NONE, 1, AXES(2), AXES(1));
    const shmemx_tensor_t second = view_of(&tensor, AXES(1), AXES(1));
    shmemx_order_t order = SHMEMX_ORDER_INITIALIZER;
    shmemx_stream_create(&order.stream);
    for (size_t at = 0; at < LENGTH(cases); at++) {
        describe("comparison %d in the %s", cases[at][0], side_names[side]);
        shmemx_tensor_signal(&tensor, 0, cases[at][2], SET, job.me, NULL);
        shmemx_tensor_signal(&second, 0, cases[at][1], SET, job.me, NULL);
        shmemx_tensor_wait_until(&tensor, 0, cases[at][0], -1, &order);
        sleep_microseconds(500);
        EXPECT(!shmemx_stream_test(order.stream));
        shmemx_tensor_barrier(&tensor, NULL);
        shmemx_tensor_signal(&second, 0, cases[at][2], SET, job.right, NULL);
        shmemx_tensor_wait_until(&tensor, 0, cases[at][0], -1, NULL);
        shmemx_stream_synchronize(order.stream);
    }
    shmemx_stream_destroy(order.stream);
    destroy_tensor(&tensor);
}

void each_comparison_ends_a_wait(void) { on_each_side(compare); }

static void run_ahead(enum side side) {
    enum { ROUNDS = 40 };
    const shmemx_tensor_t tensor = create_tensor(side, SHMEMX_TYPE_NONE, 1, AXES(2), AXES(1));
    for (int round = 0; round < ROUNDS; round++) {
        shmemx_tensor_signal_all(&tensor, 0, 1, ADD, NULL);
        if (job.me == 0) shmemx_tensor_consume(&tensor, 0, job.size, NULL);
    }
    shmemx_tensor_barrier(&tensor, NULL);
    if (job.me != 0) shmemx_tensor_consume(&tensor, 0, 1, NULL);
    const int64_t left = job.me == 0 ? 0 : (int64_t)ROUNDS * job.size - 1;
    expect_signals(&tensor, 0, (int64_t[]){left, left}, 2);
    destroy_tensor(&tensor);
}

void consuming_keeps_a_fast_peers_later_rounds(void) { on_each_side(run_ahead); }

// Each adds to the right, and tells the left, which fetches it from there.
static void tell_a_third(enum side side) {
    const shmemx_tensor_t tensor = create_tensor(side, INT32, 1, AXES(20), AXES(1));
    for (int32_t round = 0; round < 20; round++) {
        const shmemx_tensor_t slot = view_of(&tensor, AXES(1), AXES(round));
        int32_t number = round + 1;
        const shmemx_tensor_t own = wrap(&number, INT32, 1, AXES(1));
        shmemx_tensor_put(&slot, &own, round % 2, job.right, NULL);
        if (round % 4 < 2) {
            shmemx_tensor_signal(&slot, job.me, 1, SET, job.left, NULL);
        } else {
            shmemx_tensor_signal_all(&slot, job.me, 1, SET, NULL);
        }
        shmemx_tensor_wait_until(&slot, job.right, SHMEM_CMP_EQ, 1, NULL);
        number = 0;
        shmemx_tensor_get(&own, &slot, (job.right + 1) % job.size, NULL);
        EXPECT_EQUAL(number, round + 1);
    }
    destroy_tensor(&tensor);
}

void a_signal_is_news_of_puts_to_a_third_rank(void) { on_each_side(tell_a_third); }

static shmemx_order_t order_on(shmemx_stream_t stream, const shmemx_event_t* after,
                               shmemx_event_t* done) {
    return (shmemx_order_t){sizeof(shmemx_order_t), stream, 0, after != NULL, after, done};
}

static void chain_events(enum side side) {
    const shmemx_tensor_t tensor = create_tensor(side, INT32, 1, AXES(3), AXES(1));
    const shmemx_tensor_t gate = view_of(&tensor, AXES(1), AXES(0));
    const shmemx_tensor_t inbox = view_of(&tensor, AXES(2), AXES(1));
    int32_t given[2] = {0};
    int32_t seen[2] = {0};
    const shmemx_tensor_t source = wrap(given, INT32, 1, AXES(2));
    const shmemx_tensor_t dest = wrap(seen, INT32, 1, AXES(2));
    shmemx_stream_t streams[2];
    shmemx_event_t events[5];
    for (int at = 0; at < 2; at++) shmemx_stream_create(&streams[at]);

    shmemx_order_t order = order_on(streams[0], NULL, &events[0]);
    shmemx_tensor_consume(&gate, 0, 1, &order);
    order = order_on(streams[1], &events[0], &events[1]);
    shmemx_tensor_put(&inbox, &source, ADD, job.right, &order);
    order = order_on(streams[0], &events[1], NULL);
    shmemx_tensor_signal(&inbox, 0, 1, ADD, job.right, &order);
    order = order_on(streams[0], NULL, &events[2]);
    shmemx_tensor_consume(&inbox, 0, 1, &order);
    sleep_microseconds(500);
    EXPECT(!shmemx_event_test(events[1]));
    given[1] = 1 + job.me;
    shmemx_tensor_signal(&gate, 0, 1, ADD, job.me, NULL);

    order = order_on(NULL, &events[2], &events[3]);
    shmemx_tensor_get(&dest, &inbox, job.me, &order);
    EXPECT(seen[1] == 1 + job.left && shmemx_event_test(events[3]));

    order = order_on(streams[1], NULL, NULL);
    shmemx_tensor_clear_data(&tensor, &order);
    shmemx_tensor_signal(&gate, 0, 7, SET, job.me, &order);
    shmemx_tensor_clear_signals(&tensor, &order);
    shmemx_tensor_barrier(&tensor, &order);
    order.done = &events[4];
    shmemx_tensor_get(&dest, &inbox, job.left, &order);
    shmemx_event_synchronize(events[4]);
    EXPECT_EQUAL(seen[1], 0);
    expect_signals(&gate, 0, (int64_t[]){0}, 1);
    order.done = NULL;
    shmemx_tensor_barrier(&tensor, &order);
    shmemx_tensor_put_signal(&inbox, &source, SET, 0, 1, SET, job.me, &order);
    shmemx_tensor_get(&dest, &inbox, job.me, &order);
    destroy_tensor(&tensor);  // which waits for those
    EXPECT_EQUAL(seen[1], 1 + job.me);
    for (size_t at = 0; at < LENGTH(events); at++) shmemx_event_destroy(events[at]);
    for (int at = 0; at < 2; at++) shmemx_stream_destroy(streams[at]);
}

void events_order_operations_across_streams(void) { on_each_side(chain_events); }
