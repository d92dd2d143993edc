// Puts and gets move the bytes that they name, and no others.
#include <stdlib.h>
#include <string.h>

#include "buffers.h"
#include "forms.h"
#include "harness.h"
#include "routes.h"

// Each form has a cell of noise to itself, so that all can run between two barriers.
struct cell {
    _Alignas(LARGEST_ELEMENT) unsigned char data[32 * LARGEST_ELEMENT];
    _Alignas(uint64_t) unsigned char signals[2 * sizeof(uint64_t)];
};

struct transfer {
    const struct form* form;
    uint64_t seed;
    struct call call;  // contiguous data is `count` blocks of one element
    size_t dest_offset;
    size_t source_offset;
    size_t signal_offset;
};

enum side { SYMMETRIC_SIDE, LOCAL_SIDE };

static bool is_put(const struct form* form) { return form->routine < GET; }

static struct transfer plan_transfer(const struct form* form, const struct route* route,
                                     size_t index) {
    uint64_t random = derive(route->seed, index);
    const enum routine routine = form->routine;
    struct transfer transfer = {.form = form, .seed = draw(&random)};
    struct call* call = &transfer.call;
    *call = (struct call){
        .ctx = route->ctx, .pe = has(form, HAS_CONTEXT) ? route->right : job.right, .block = 1};
    call->count = routine == PUT_VALUE || routine == GET_VALUE ? 1 : 2 + draw_below(&random, 3);
    if (routine == PUT_BLOCKS || routine == GET_BLOCKS) call->block += draw_below(&random, 3);
    call->dest_stride = call->source_stride = (ptrdiff_t)call->block;
    if (routine == PUT_STRIDED || routine == PUT_BLOCKS || routine >= GET_STRIDED) {
        call->dest_stride += draw_int(&random, 4);
        call->source_stride += draw_int(&random, 4);
    }
    call->signal = draw(&random);
    call->signal_op = draw_int(&random, 2) ? SHMEM_SIGNAL_SET : SHMEM_SIGNAL_ADD;
    transfer.dest_offset = (1 + draw_below(&random, 4)) * form->element->size;
    transfer.source_offset = (1 + draw_below(&random, 4)) * form->element->size;
    if (has(form, NARROW_SIGNAL))
        transfer.signal_offset = draw_below(&random, 2) * sizeof(uint32_t);
    describe("%s, %s", form->name, route->name);
    return transfer;
}

static struct cell first_contents(const struct transfer* transfer, int pe, enum side side) {
    struct cell cell;
    fill_with_noise(&cell, sizeof cell, derive(derive(transfer->seed, (uint64_t)pe), side));
    return cell;
}

static void expect_transferred(const struct transfer* transfer, struct cell actual,
                               struct cell expected, struct cell source) {
    const struct call* call = &transfer->call;
    const struct form* form = transfer->form;
    const size_t size = form->element->size;
    for (size_t i = 0; i < call->count; i++) {
        memcpy(expected.data + transfer->dest_offset + i * (size_t)call->dest_stride * size,
               source.data + transfer->source_offset + i * (size_t)call->source_stride * size,
               call->block * size);
    }
    if (form->routine == PUT_SIGNAL) {
        const struct element* word = has(form, NARROW_SIGNAL) ? &element_uint32 : &element_uint64;
        unsigned char* signal = expected.signals + transfer->signal_offset;
        const wide_t before = call->signal_op == SHMEM_SIGNAL_ADD ? load_integer(word, signal) : 0;
        store_integer(word, signal, before + call->signal);
    }
    if (form->routine == PUT_VALUE || form->routine == GET_VALUE) {
        clear_padding(form->element, actual.data + transfer->dest_offset, 1);
        clear_padding(form->element, expected.data + transfer->dest_offset, 1);
    }
    EXPECT_BYTES(&actual, &expected, sizeof actual);
}

static void issue(struct transfer transfer, const struct route* route, struct cell* symmetric) {
    const bool put = is_put(transfer.form);
    const struct cell before = first_contents(&transfer, job.me, LOCAL_SIDE);
    struct cell local = before;
    transfer.call.dest = (put ? symmetric : &local)->data + transfer.dest_offset;
    transfer.call.source = (put ? &local : symmetric)->data + transfer.source_offset;
    transfer.call.signal_word = symmetric->signals + transfer.signal_offset;
    transfer.form->invoke(&transfer.call);
    if (has(transfer.form, NONBLOCKING)) quiet_route(route);
    if (put) {
        EXPECT_BYTES(&local, &before, sizeof local);
    } else {
        expect_transferred(&transfer, local, before,
                           first_contents(&transfer, job.right, SYMMETRIC_SIDE));
    }
}

static void transfer_with_every_form(const struct route* route) {
    const struct forms forms = find_forms(PUT, GET_BLOCKS);
    struct cell* cells = (struct cell*)route->memory;
    EXPECT(forms.count * sizeof *cells <= route->bytes);
    for (size_t i = 0; i < forms.count; i++) {
        const struct transfer transfer = plan_transfer(forms.at[i], route, i);
        cells[i] = first_contents(&transfer, job.me, SYMMETRIC_SIDE);
    }
    shmem_barrier_all();
    for (size_t i = 0; i < forms.count; i++) {
        issue(plan_transfer(forms.at[i], route, i), route, &cells[i]);
    }
    quiet_route(route);
    shmem_sync_all();
    for (size_t i = 0; i < forms.count; i++) {
        const struct transfer transfer = plan_transfer(forms.at[i], route, i);
        const struct cell before = first_contents(&transfer, job.me, SYMMETRIC_SIDE);
        if (is_put(transfer.form)) {
            expect_transferred(&transfer, cells[i], before,
                               first_contents(&transfer, job.left, LOCAL_SIDE));
        } else {
            EXPECT_BYTES(&cells[i], &before, sizeof before);
        }
    }
    free(forms.at);
}

static void every_form_moves_its_elements(void) { for_each_route(transfer_with_every_form); }

static void no_elements_need_no_buffers_and_still_signal(void) {
    uint64_t* signal = STATIC_DATA(uint64_t, 1);
    uint32_t* narrow_signal = STATIC_DATA(uint32_t, 1);
    uint64_t signals[2] = {0};
    const struct forms forms = find_forms(PUT, GET_BLOCKS);
    for (size_t i = 0; i < forms.count; i++) {
        const struct form* form = forms.at[i];
        if (form->routine == PUT_VALUE || form->routine == GET_VALUE) continue;
        struct call call = {.pe = job.right, .block = 1, .dest_stride = 1, .source_stride = 1};
        const bool narrow = has(form, NARROW_SIGNAL);
        call.signal_word = narrow ? (void*)narrow_signal : signal;
        call.signal = 1;
        call.signal_op = SHMEM_SIGNAL_ADD;
        form->invoke(&call);
        signals[narrow] += form->routine == PUT_SIGNAL;
    }
    shmem_barrier_all();
    EXPECT_EQUAL(shmem_signal_fetch(signal), signals[0]);
    EXPECT_EQUAL(shmemx_signal32_fetch(narrow_signal), signals[1]);
    free(forms.at);
}

static void put_and_get_back(size_t bytes, uint64_t random) {
    const enum place place = (enum place)draw_int(&random, SYMMETRIC_PLACES);
    describe("%zu bytes, %s", bytes, place_names[place]);
    const struct buffer remote = open_buffer(job.arena, place, bytes, draw_below(&random, 64));
    const struct buffer local = open_buffer(job.arena, IN_MALLOC, bytes, draw_below(&random, 64));
    unsigned char* expected = allocate(bytes);
    fill_with_noise(local.data, bytes, derive(random, (uint64_t)job.me));
    memcpy(expected, local.data, bytes);
    shmem_barrier_all();

    shmem_putmem(remote.data, local.data, bytes, job.right);
    memset(local.data, 0, bytes);
    shmem_barrier_all();
    shmem_getmem(local.data, remote.data, bytes, job.right);
    EXPECT_BYTES(local.data, expected, bytes);
    fill_with_noise(expected, bytes, derive(random, (uint64_t)job.left));
    EXPECT_BYTES(remote.data, expected, bytes);
    shmem_barrier_all();
    close_buffer(remote);
    close_buffer(local);
    free(expected);
}

static void any_length_moves_at_any_alignment(void) {
    uint64_t random = job.seed;
    for (size_t bytes = 0; bytes < 130; bytes++) put_and_get_back(bytes, draw(&random));
    for (size_t power = 256; power <= 2 << 20; power *= 2) {
        for (size_t bytes = power - 1; bytes <= power + 1; bytes++) {
            put_and_get_back(bytes, draw(&random));
        }
    }
}

static void long_strided_transfers_transpose_a_matrix(void) {
    enum { ROWS = 3001, COLUMNS = 5 };
    int(*matrix)[COLUMNS] = STATIC_DATA(int[COLUMNS], ROWS);
    int column[ROWS];
    for (int j = 0; j < COLUMNS; j++) {
        for (int i = 0; i < ROWS; i++) column[i] = (job.right * ROWS + i) * COLUMNS + j;
        shmem_int_iput(&matrix[0][j], column, COLUMNS, 1, ROWS, job.right);
    }
    shmem_barrier_all();
    for (int j = 0; j < COLUMNS; j++) {
        shmem_int_iget(column, &matrix[0][j], 1, COLUMNS, ROWS, job.left);
        for (int i = 0; i < ROWS; i++) {
            EXPECT_EQUAL(matrix[i][j], (job.me * ROWS + i) * COLUMNS + j);
            EXPECT_EQUAL(column[i], (job.left * ROWS + i) * COLUMNS + j);
        }
    }
}

static void every_pe_reaches_every_pe(void) {
    int* inbox = allocate_symmetric((size_t)job.size * sizeof *inbox);
    for (int pe = 0; pe < job.size; pe++) shmem_int_p(&inbox[job.me], job.me * 1000 + pe, pe);
    shmem_barrier_all();
    for (int pe = 0; pe < job.size; pe++) {
        EXPECT_EQUAL(inbox[pe], pe * 1000 + job.me);
        EXPECT_EQUAL(shmem_int_g(&inbox[job.me], pe), job.me * 1000 + pe);
    }
    shmem_free(inbox);
}

// Threads have no symmetric globals.
static void initialised_and_constant_globals_can_be_read(void) {
    static long initialised[] = {5, 6, 7};
    static const long constant[] = {8, 9, 10};
    long copy[LENGTH(constant)];
    shmem_long_get(copy, initialised, LENGTH(copy), job.right);
    EXPECT_BYTES(copy, initialised, sizeof copy);
    shmem_long_get(copy, constant, LENGTH(copy), job.right);
    EXPECT_BYTES(copy, constant, sizeof copy);
    EXPECT_EQUAL(shmem_g(&constant[1], job.right), 9);
    shmem_long_iget(copy, constant, 1, 2, 2, job.right);
    EXPECT_EQUAL(copy[1], 10);
}

const struct test rma_tests[] = {
    TEST(every_form_moves_its_elements),
    TEST(no_elements_need_no_buffers_and_still_signal),
    TEST(any_length_moves_at_any_alignment),
    TEST(long_strided_transfers_transpose_a_matrix),
    TEST(every_pe_reaches_every_pe),
    PROCESS_TEST(initialised_and_constant_globals_can_be_read),
    END_OF_GROUP,
};
