// Puts, sums and gets of tensors.
#include <stdlib.h>
#include <string.h>

#include "tensors.h"

static size_t count_of(const shmemx_tensor_t* view) {
    size_t count = 1;
    for (int axis = 0; axis < view->ndim; axis++) count *= view->shape[axis];
    return count;
}

// How far the n-th element of a view is from `whole`, in elements.
static ptrdiff_t place_of(const shmemx_tensor_t* view, size_t nth, const void* whole, size_t size) {
    ptrdiff_t place = ((const char*)view->data - (const char*)whole) / (ptrdiff_t)size;
    for (int axis = view->ndim; axis-- != 0; nth /= view->shape[axis])
        place += (ptrdiff_t)(nth % view->shape[axis]) * view->strides[axis];
    return place;
}

// Of that shape, within twice its elements, with the axes in any order and either direction.
static shmemx_tensor_t scrambled(void* room, int type, size_t size, const shmemx_tensor_t* like,
                                 uint64_t* random) {
    ptrdiff_t strides[8] = {0};
    const bool is_packed = draw_int(random, 3) == 0;
    ptrdiff_t step = is_packed ? 1 : 1 + draw_int(random, 2);
    ptrdiff_t first = 0;
    for (int turn = like->ndim, start = is_packed ? 0 : draw_int(random, turn); turn-- != 0;) {
        const int axis = (start + turn) % like->ndim;
        const bool descends = !is_packed && draw_int(random, 4) == 0;
        strides[axis] = descends ? -step : step;
        if (descends) first += step * ((ptrdiff_t)like->shape[axis] - 1);
        step *= (ptrdiff_t)like->shape[axis];
    }
    shmemx_tensor_t made;
    shmemx_tensor_wrap((char*)room + first * (ptrdiff_t)size, type, like->ndim, like->shape,
                       strides, &made);
    return made;
}

// Every PE draws the same, so its own copy ends as the model of its neighbour's.
static void exchange_box(const shmemx_tensor_t* tensor, const shmemx_tensor_t* view,
                         uint32_t* model, enum side side, uint64_t* random) {
    const size_t count = count_of(view);
    const size_t bytes = 2 * count * sizeof(double);
    unsigned char* room = allocate_on(side, bytes);
    uint32_t* given = allocate(bytes);
    fill_with_noise(given, bytes, draw(random));
    write_bytes(room, given, bytes);
    shmemx_order_t order = SHMEMX_ORDER_INITIALIZER;
    order.on_default_stream = draw_int(random, 2);

    const int op = draw_int(random, 2);
    const shmemx_tensor_t source = scrambled(room, INT32, 4, view, random);
    EXPECT_EQUAL(shmemx_tensor_put(view, &source, op, job.right, &order), 0);
    for (size_t at = 0; at < count; at++) {
        uint32_t* element = &model[place_of(view, at, tensor->data, 4)];
        *element = (op == ADD ? *element : 0) + given[place_of(&source, at, room, 4)];
    }

    const bool converts = draw_int(random, 2) != 0;
    const size_t size = converts ? sizeof(double) : sizeof(int32_t);
    const shmemx_tensor_t dest =
        scrambled(room, converts ? SHMEMX_TYPE_DOUBLE : INT32, size, view, random);
    EXPECT_EQUAL(shmemx_tensor_get(&dest, view, job.right, &order), 0);
    shmemx_stream_synchronize(NULL);
    for (size_t at = 0; at < count; at++) {
        const int32_t element = (int32_t)model[place_of(view, at, tensor->data, 4)];
        const double converted = element;
        memcpy((char*)given + place_of(&dest, at, room, size) * (ptrdiff_t)size,
               converts ? (const void*)&converted : &element, size);
    }
    expect_contents(room, given, bytes);
    free(given);
    free_on(side, room);
}

static void exchange_boxes(enum side side) {
    uint64_t random = derive(job.seed, side);
    shmemx_device_kind();
    for (int round = 0; round < job.rounds / 2; round++) {
        const int ndim = 1 + round % 8;
        const size_t longest = (size_t[]){3000, 90, 20, 9, 6, 4, 4, 3}[ndim - 1];
        size_t shape[8], tile[8], lengths[8], offsets[8];
        for (int axis = 0; axis < ndim; axis++) {
            shape[axis] = 2 + draw_below(&random, longest - 1);
            tile[axis] = 1 + draw_below(&random, round % 3 == 0 ? 2 : longest);
        }
        const shmemx_tensor_t tensor = create_tensor(side, INT32, ndim, shape, tile);
        uint32_t* model = allocate(count_of(&tensor) * sizeof *model);
        for (enum side local = 0; local < SIDES; local++) {
            describe("round %d, in the %s from the %s", round, side_names[side], side_names[local]);
            for (int axis = 0; axis < ndim; axis++) {
                const bool is_whole = draw_int(&random, 2) == 0;
                lengths[axis] = is_whole ? shape[axis] : 1 + draw_below(&random, shape[axis]);
                offsets[axis] = draw_below(&random, shape[axis] - lengths[axis] + 1);
            }
            const shmemx_tensor_t view = view_of(&tensor, lengths, offsets);
            exchange_box(&tensor, &view, model, local, &random);
        }
        shmemx_tensor_barrier(&tensor, NULL);
        expect_contents(tensor.data, model, count_of(&tensor) * sizeof *model);
        free(model);
        destroy_tensor(&tensor);
    }
}

void random_boxes_are_set_added_and_fetched_between_all_sides(void) {
    on_each_side(exchange_boxes);
}

// It is past the 4 MiB that are packed at once.
static void exchange_long_box(enum side side) {
    enum { PLANES = 3, ROWS = 370, WIDTH = 500 };
    const shmemx_tensor_t tensor = create_tensor(side, SHMEMX_TYPE_INT64, 3,
                                                 AXES(PLANES, ROWS + 1, WIDTH + 2), AXES(2, 64, 5));
    const shmemx_tensor_t view = view_of(&tensor, AXES(PLANES, ROWS, WIDTH), AXES(0, 1, 1));
    const size_t bytes = count_of(&view) * sizeof(uint64_t);
    uint64_t* given = allocate(bytes);
    uint64_t* seen = allocate(bytes);
    fill_with_noise(given, bytes, job.me);
    const shmemx_tensor_t packed = wrap(given, SHMEMX_TYPE_INT64, 3, view.shape);
    const shmemx_tensor_t result = wrap(seen, SHMEMX_TYPE_INT64, 3, view.shape);
    shmemx_tensor_t backwards;
    shmemx_tensor_wrap(given + (size_t)(PLANES - 1) * ROWS * WIDTH, SHMEMX_TYPE_INT64, 3,
                       view.shape, (ptrdiff_t[]){(ptrdiff_t)-ROWS * WIDTH, WIDTH, 1}, &backwards);
    if (job.me == 0) {
        shmemx_tensor_put(&view, &packed, SET, job.left, NULL);
        shmemx_tensor_put(&view, &backwards, ADD, job.left, NULL);
        shmemx_tensor_get(&result, &view, job.left, NULL);
        const size_t plane = (size_t)ROWS * WIDTH;
        size_t wrong = 0;
        for (size_t at = 0; at < PLANES * plane; at++)
            wrong += seen[at] != given[at] + given[(PLANES - 1 - at / plane) * plane + at % plane];
        EXPECT_EQUAL(wrong, 0);
    }
    free(given);
    free(seen);
    destroy_tensor(&tensor);
}

void boxes_longer_than_every_buffer_arrive_whole(void) { on_each_side(exchange_long_box); }

static void add_from_all(enum side side) {
    enum { ROWS = 6, COLUMNS = 37, ROUNDS = 12 };
    const int types[] = {SHMEMX_TYPE_DOUBLE,   SHMEMX_TYPE_FLOAT, SHMEMX_TYPE_HALF,
                         SHMEMX_TYPE_BFLOAT16, SHMEMX_TYPE_INT64, INT32,
                         SHMEMX_TYPE_INT8,     SHMEMX_TYPE_UINT8};
    const shmemx_tensor_t ones =
        create_tensor(HOST_HEAP, SHMEMX_TYPE_UINT8, 2, AXES(ROWS, COLUMNS), NULL);
    memset(ones.data, 1, count_of(&ones));
    for (size_t at = 0; at < LENGTH(types); at++) {
        describe("type %d in the %s", types[at], side_names[side]);
        const shmemx_tensor_t tensor = create_tensor(side, types[at], 2, ones.shape, AXES(4, 5));
        double room[ROWS][COLUMNS];
        const shmemx_tensor_t addends = wrap(room, types[at], 2, ones.shape);
        shmemx_tensor_get(&addends, &ones, job.me, NULL);
        // The halves cut through tiles, and on each PE through others.
        for (size_t round = 0; round < ROUNDS; round++) {
            const size_t cut = (round * 7 + job.me * 11) % COLUMNS;
            for (int half = 0; half < 2; half++) {
                const size_t* shape = AXES(ROWS, half == 0 ? cut : COLUMNS - cut);
                const shmemx_tensor_t dest = view_of(&tensor, shape, AXES(0, half * cut));
                const shmemx_tensor_t source = view_of(&addends, shape, AXES(0, half * cut));
                shmemx_tensor_put(&dest, &source, ADD, 0, NULL);
            }
        }
        shmemx_tensor_barrier(&tensor, NULL);
        const shmemx_tensor_t sums = wrap(room, SHMEMX_TYPE_DOUBLE, 2, ones.shape);
        shmemx_tensor_get(&sums, &tensor, 0, NULL);
        for (size_t each = 0; each < count_of(&sums); each++)
            EXPECT(room[each / COLUMNS][each % COLUMNS] == ROUNDS * job.size);
        destroy_tensor(&tensor);
    }
    destroy_tensor(&ones);
}

void no_sum_of_any_type_is_lost_among_pes(void) { on_each_side(add_from_all); }

static void convert_both_ways(enum side side) {
    const shmemx_tensor_t tensor = create_tensor(side, SHMEMX_TYPE_FLOAT, 1, AXES(6), NULL);
    uint16_t halves[] = {0x6800, 0x6800, 0x3c00, 0x4000, 0x7bff, 0x7e00};  // 2048 ... 65504, NaN
    uint16_t bfloats[] = {0x3f80, 0x4040, 0x3fc0, 0x3fc0, 0x4180, 0};      // 1, 3, 1.5, 1.5, 16
    const shmemx_tensor_t as_halves = wrap(halves, SHMEMX_TYPE_HALF, 1, AXES(6));
    const shmemx_tensor_t as_bfloats = wrap(bfloats, SHMEMX_TYPE_BFLOAT16, 1, AXES(6));
    shmemx_tensor_put(&tensor, &as_halves, SET, job.right, NULL);
    shmemx_tensor_put(&tensor, &as_bfloats, ADD, job.right, NULL);

    unsigned char* room = allocate_on(DEVICE_HEAP, 6);
    const shmemx_tensor_t as_bytes = wrap(room, SHMEMX_TYPE_INT8, 1, AXES(6));
    shmemx_tensor_get(&as_halves, &tensor, job.right, NULL);
    shmemx_tensor_get(&as_bytes, &tensor, job.right, NULL);
    EXPECT_BYTES(halves, ((uint16_t[]){0x6800, 0x6802, 0x4100, 0x4300, 0x7c00}), 10);
    EXPECT((halves[5] & 0x7fff) > 0x7c00);
    expect_contents(room, (int8_t[]){127, 127, 2, 4, 127, 0}, 6);
    shmem_free(room);
    destroy_tensor(&tensor);
}

void a_get_rounds_to_even_and_a_put_widens_halves(void) { on_each_side(convert_both_ways); }

static void shift_within(enum side side) {
    const shmemx_tensor_t tensor = create_tensor(side, INT32, 2, AXES(3, 3), AXES(1, 2));
    write_bytes(tensor.data, (int32_t[]){1, 2, 3, 4, 5, 6, 7, 8, 9}, 9 * sizeof(int32_t));
    const shmemx_tensor_t first = view_of(&tensor, AXES(2, 2), AXES(0, 0));
    const shmemx_tensor_t last = view_of(&tensor, AXES(2, 2), AXES(1, 1));
    shmemx_order_t order = SHMEMX_ORDER_INITIALIZER;
    order.on_default_stream = 1;
    shmemx_tensor_put(&last, &first, ADD, job.me, NULL);
    expect_contents(tensor.data, (int32_t[]){1, 2, 3, 4, 6, 8, 7, 12, 14}, 9 * sizeof(int32_t));
    shmemx_tensor_get(&last, &first, job.me, &order);
    shmemx_stream_synchronize(NULL);
    expect_contents(tensor.data, (int32_t[]){1, 2, 3, 4, 1, 2, 7, 4, 6}, 9 * sizeof(int32_t));
    destroy_tensor(&tensor);
}

void overlapping_views_move_as_if_copied_first(void) { on_each_side(shift_within); }
