// Floating-point reductions: the same bits everywhere, NaN, and the rounding of 16-bit floats.
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "buffers.h"
#include "forms.h"
#include "harness.h"
#include "reference.h"

// Of the forms that only differ in spelling, the first stands for all.
static void for_each_float_reduction(void (*visit)(const struct form*)) {
    const struct forms forms = find_forms(REDUCE, REDUCE);
    for (size_t i = 0; i < forms.count; i++) {
        const struct form* form = forms.at[i];
        bool first = !is_integer(form->element) && !has(form, ON_ACTIVE_SET);
        for (size_t j = 0; first && j < i; j++) {
            first = forms.at[j]->element != form->element || forms.at[j]->op != form->op;
        }
        if (first) visit(form);
    }
    free(forms.at);
}

static void reduce(const struct form* form, void* dest, const void* source, size_t count) {
    struct call call = {.team = SHMEM_TEAM_WORLD, .dest = dest, .source = source, .count = count};
    form->invoke(&call);
    EXPECT_EQUAL(call.result, 0);
    clear_padding(form->element, dest, count);
}

static bool selects(const struct form* form) {
    return form->op == SHMEMX_OP_MIN || form->op == SHMEMX_OP_MAX;
}

enum { PERIOD = 61 };

// Every step rounds, so another order gives other bits. Minimum and maximum get zeros of both
// signs, between which only the order decides.
static void write_inexact_operands(const struct form* form, int pe, unsigned char* to) {
    uint64_t random = derive(job.seed, (uint64_t)pe);
    for (size_t i = 0; i < PERIOD; i++) {
        struct number number;
        number.real = 0.75L + ldexpl((long double)draw(&random), -65);
        number.imaginary = ldexpl((long double)draw(&random), -68);
        if (selects(form) && i % 2) number.real = draw_int(&random, 2) ? 0.0 : -0.0;
        store_number(form->element, to + i * form->element->size, number);
    }
}

static long double epsilon_of(const struct element* element) {
    switch (alignment_of(element)) {
        case sizeof(uint16_t): return element->kind == HALF ? 0x1p-10L : 0x1p-7L;
        case sizeof(float): return FLT_EPSILON;
        case sizeof(double): return DBL_EPSILON;
        default: return LDBL_EPSILON;
    }
}

static void expect_near_serial_result(const struct form* form, const unsigned char* results,
                                      size_t count) {
    const struct element* element = form->element;
    const size_t stride = PERIOD * element->size;
    unsigned char* operands = allocate((size_t)job.size * stride);
    for (int pe = 0; pe < job.size; pe++) write_inexact_operands(form, pe, operands + pe * stride);
    for (size_t i = 0; i < count && i < PERIOD; i++) {
        unsigned char serial[LARGEST_ELEMENT];
        reduce_serially(element, form->op, serial, operands + i * element->size, stride, job.size);
        const struct number expected = load_number(element, serial);
        const struct number actual = load_number(element, results + i * element->size);
        EXPECT(hypotl(actual.real - expected.real, actual.imaginary - expected.imaginary) <=
               2 * job.size * epsilon_of(element) * hypotl(expected.real, expected.imaginary));
    }
    free(operands);
}

enum { ATTEMPTS = 6 };

// The first attempts use the same addresses on all PEs, and every third is in place.
static void reduce_somewhere(const struct form* form, size_t count, int attempt,
                             unsigned char* result) {
    const size_t bytes = count * form->element->size;
    const bool standard = attempt < ATTEMPTS / 2;
    uint64_t random = derive(derive(job.seed, count + attempt), standard ? 0 : (uint64_t)job.me);
    struct buffer buffers[2];
    for (size_t i = 0; i < LENGTH(buffers); i++) {
        const enum place place =
            (enum place)draw_int(&random, standard ? SYMMETRIC_PLACES : PLACES);
        buffers[i] = open_buffer(arena_part(job.arena, i, LENGTH(buffers)), place, bytes,
                                 draw_below(&random, 16) * alignment_of(form->element));
    }
    unsigned char* source = buffers[0].data;
    unsigned char* dest = attempt % 3 == 2 ? source : buffers[1].data;
    unsigned char period[PERIOD * LARGEST_ELEMENT];
    const size_t step = PERIOD * form->element->size;
    write_inexact_operands(form, job.me, period);
    for (size_t at = 0; at < bytes; at += step) {
        memcpy(source + at, period, bytes - at < step ? bytes - at : step);
    }
    reduce(form, dest, source, count);
    memcpy(result, dest, bytes);
    for (size_t i = 0; i < LENGTH(buffers); i++) close_buffer(buffers[i]);
}

static void expect_reproducible(const struct form* form) {
    const size_t counts[] = {1, 3, 45, 700, 17001};
    for (size_t i = 0; i < LENGTH(counts); i++) {
        const size_t bytes = counts[i] * form->element->size;
        unsigned char* first_on_pe_0 = allocate(bytes);
        unsigned char* result = allocate(bytes);
        for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
            describe("%s, count %zu, attempt %d", form->name, counts[i], attempt);
            reduce_somewhere(form, counts[i], attempt, result);
            if (attempt == 0) {
                expect_near_serial_result(form, result, counts[i]);
                shmem_broadcastmem(SHMEM_TEAM_WORLD, first_on_pe_0, result, bytes, 0);
            }
            EXPECT_BYTES(result, first_on_pe_0, bytes);
        }
        free(first_on_pe_0);
        free(result);
    }
}

static void results_have_the_same_bits_on_every_pe_wherever_the_buffers_lie(void) {
    for_each_float_reduction(expect_reproducible);
}

static void expect_nan_to_spread(const struct form* form) {
    enum { COUNT = 99 };
    _Alignas(LARGEST_ELEMENT) unsigned char data[COUNT * LARGEST_ELEMENT];
    describe("%s", form->name);
    for (int i = 0; i < COUNT; i++) {
        const struct number number = {i % (job.size + 1) == job.me ? NAN : 1.0, 0};
        store_number(form->element, data + i * form->element->size, number);
    }
    reduce(form, data, data, COUNT);
    for (int i = 0; i < COUNT; i++) {
        const struct number result = load_number(form->element, data + i * form->element->size);
        EXPECT_EQUAL(isnan(result.real) != 0, i % (job.size + 1) != job.size);
    }
}

static void a_nan_on_any_pe_gives_nan(void) { for_each_float_reduction(expect_nan_to_spread); }

enum { PATTERNS = 1 << 16 };

// The first PE gives every bit pattern. The last gives a neighbour of it or of its negation, a
// special value or noise, and the rest change nothing: so the order of the steps cannot matter.
static uint16_t half_operand(const struct form* form, int pe, unsigned pattern) {
    static const long double specials[] = {0.0, -0.0, INFINITY, -INFINITY, NAN, 1, 0.5, 1.5};
    uint64_t random = derive(job.seed, pattern);
    uint16_t bits = (uint16_t)pattern;
    struct number number = {form->op == SHMEMX_OP_PROD ? 1.0 : -0.0, 0};
    if (pe == 0) return bits;
    if (pe == job.size - 1) {
        const int way = draw_int(&random, 4);
        if (way == 0) return (uint16_t)(pattern + draw_below(&random, 4));
        if (way == 1) return (uint16_t)((pattern ^ 0x8000U) + draw_below(&random, 4));
        if (way == 2) return (uint16_t)draw(&random);
        number.real = specials[draw_below(&random, LENGTH(specials))];
    } else if (selects(form)) {
        return bits;
    }
    store_number(form->element, &bits, number);
    return bits;
}

static float combine_in_float(shmemx_op_t op, float a, float b) {
    switch (op) {
        case SHMEMX_OP_MAX: return isnan(a) || a > b ? a : b;
        case SHMEMX_OP_MIN: return isnan(a) || a < b ? a : b;
        case SHMEMX_OP_PROD: return a * b;
        default: return a + b;
    }
}

static long double expected_half(const struct form* form, unsigned pattern) {
    uint16_t bits = half_operand(form, 0, pattern);
    float total = (float)load_number(form->element, &bits).real;
    if (job.size > 1) {
        bits = half_operand(form, job.size - 1, pattern);
        total = combine_in_float(form->op, total, (float)load_number(form->element, &bits).real);
    }
    if (form->op == SHMEMX_OP_AVG) total /= (float)job.size;
    store_number(form->element, &bits, (struct number){total, 0});
    return load_number(form->element, &bits).real;
}

static void expect_halves_rounded(const struct form* form) {
    uint16_t* data = STATIC_DATA(uint16_t, PATTERNS);
    if (form->element->size != sizeof(uint16_t)) return;
    describe("%s", form->name);
    for (unsigned i = 0; i < PATTERNS; i++) data[i] = half_operand(form, job.me, i);
    reduce(form, data, data, PATTERNS);
    for (unsigned i = (unsigned)job.me; i < PATTERNS; i += (unsigned)job.size) {
        const long double actual = load_number(form->element, &data[i]).real;
        const long double expected = expected_half(form, i);
        const bool signs_agree = selects(form) || !signbit(actual) == !signbit(expected);
        if (isnan(expected) ? isnan(actual) : actual == expected && signs_agree) continue;
        fail_at(__FILE__, __LINE__, "%#x and %#x give %La, not %La", i,
                half_operand(form, job.size - 1, i), actual, expected);
    }
}

static void every_16_bit_pattern_is_rounded_to_even(void) {
    for_each_float_reduction(expect_halves_rounded);
}

// Literal bits, so that this owes nothing to the conversions in elements.c.
static void halves_are_accumulated_in_float(void) {
    const uint16_t half_2048 = 0x6800;
    const uint16_t half_one = 0x3c00;
    const uint16_t half_largest = 0x7bff;
    const uint16_t bfloat_256 = 0x4380;
    const uint16_t bfloat_one = 0x3f80;
    // Both types step by two from there, so each single one would be rounded away.
    const int ones = job.size - 1;
    const int steps = ones / 2 + (ones % 4 == 3);
    uint16_t result = 0;
    shmemx_half_sum_reduce(SHMEM_TEAM_WORLD, &result, job.me == 0 ? &half_2048 : &half_one, 1);
    EXPECT_EQUAL(result, half_2048 + steps);
    shmemx_bfloat16_sum_reduce(SHMEM_TEAM_WORLD, &result, job.me == 0 ? &bfloat_256 : &bfloat_one,
                               1);
    EXPECT_EQUAL(result, bfloat_256 + steps);
    shmemx_half_avg_reduce(SHMEM_TEAM_WORLD, &result, &half_largest, 1);
    EXPECT_EQUAL(result, half_largest);
    shmemx_half_sum_reduce(SHMEM_TEAM_WORLD, &result, &half_largest, 1);
    EXPECT_EQUAL(result, job.size == 1 ? half_largest : 0x7c00);
}

const struct test floats_tests[] = {
    TEST(results_have_the_same_bits_on_every_pe_wherever_the_buffers_lie),
    TEST(a_nan_on_any_pe_gives_nan),
    TEST(every_16_bit_pattern_is_rounded_to_even),
    TEST(halves_are_accumulated_in_float),
    END_OF_GROUP,
};
