// The serial reductions.
#include "reference.h"

#include <math.h>

#include "harness.h"

static uint64_t draw_integer(const struct element* element, shmemx_op_t op, uint64_t* random) {
    // Dense operands would give the same result almost everywhere.
    const uint64_t one_bit = UINT64_C(1) << draw_below(random, 8 * element->size);
    switch (op) {
        case SHMEMX_OP_AND: return ~one_bit;
        case SHMEMX_OP_OR: return one_bit;
        case SHMEMX_OP_PROD: return draw(random) | 1U;
        default: return draw(random);
    }
}

static struct number draw_factor(const struct element* element, int member, uint64_t* random) {
    static const struct number complex_factors[] = {{1, 0}, {0, 1}, {0, -1}, {1, 1}, {-1, 1}};
    if (element->kind == COMPLEX) {
        return complex_factors[draw_below(random, LENGTH(complex_factors))];
    }
    // Twelve factors of 1.5 need 20 bits: more than the 16-bit types have, and less than float.
    static const long double factors[] = {1, -1, 2, -0.5L, 1.5L, -1.5L};
    return (struct number){factors[draw_below(random, member < 12 ? 6 : 4)], 0};
}

void draw_operand(const struct element* element, shmemx_op_t op, int member, uint64_t* random,
                  void* operand) {
    if (is_integer(element)) {
        store_integer(element, operand, draw_integer(element, op, random));
    } else if (op == SHMEMX_OP_PROD) {
        store_number(element, operand, draw_factor(element, member, random));
    } else {
        // Each fills a half's 11 bits, so a sum that is rounded on the way comes out wrong.
        const long double real = (draw_int(random, 4095) - 2047) / 4.0L;
        const long double imaginary = (draw_int(random, 4095) - 2047) / 4.0L;
        store_number(element, operand, (struct number){real, imaginary});
    }
}

static wide_t combine_integers(shmemx_op_t op, wide_t a, wide_t b) {
    switch (op) {
        case SHMEMX_OP_AND: return a & b;
        case SHMEMX_OP_OR: return a | b;
        case SHMEMX_OP_XOR: return a ^ b;
        case SHMEMX_OP_MAX: return a > b ? a : b;
        case SHMEMX_OP_MIN: return a < b ? a : b;
        case SHMEMX_OP_PROD: return (uint64_t)((uint64_t)a * (uint64_t)b);
        default: return a + b;
    }
}

static struct number combine_numbers(const struct element* element, shmemx_op_t op, struct number a,
                                     struct number b) {
    switch (op) {
        case SHMEMX_OP_MAX: return isnan(a.real) || a.real > b.real ? a : b;
        case SHMEMX_OP_MIN: return isnan(a.real) || a.real < b.real ? a : b;
        case SHMEMX_OP_PROD:
            if (element->kind != COMPLEX) return (struct number){a.real * b.real, 0};
            return (struct number){a.real * b.real - a.imaginary * b.imaginary,
                                   a.real * b.imaginary + a.imaginary * b.real};
        default: return (struct number){a.real + b.real, a.imaginary + b.imaginary};
    }
}

// In the precision in which the element is accumulated.
static long double divide(const struct element* element, long double sum, int count) {
    if (alignment_of(element) <= sizeof(float)) return (float)sum / (float)count;
    if (alignment_of(element) == sizeof(double)) return (double)sum / count;
    return sum / count;
}

void reduce_serially(const struct element* element, shmemx_op_t op, void* result,
                     const void* operands, size_t stride, int count) {
    const int divisor = op == SHMEMX_OP_AVG && count > 0 ? count : 1;
    const char* next = operands;
    if (is_integer(element)) {
        wide_t total = 0;
        for (int i = 0; i < count; i++, next += stride) {
            const wide_t operand = load_integer(element, next);
            total = i == 0 ? operand : combine_integers(op, total, operand);
        }
        store_integer(element, result, total / divisor);
        return;
    }
    struct number total = {0, 0};
    for (int i = 0; i < count; i++, next += stride) {
        const struct number operand = load_number(element, next);
        total = i == 0 ? operand : combine_numbers(element, op, total, operand);
    }
    total.real = divide(element, total.real, divisor);
    total.imaginary = divide(element, total.imaginary, divisor);
    store_number(element, result, total);
}

void normalise(const struct element* element, void* data, size_t count) {
    clear_padding(element, data, count);
    // Adding zero turns a negative zero into a positive one, and changes nothing else.
    for (size_t i = 0; element == &element_complexf && i < 2 * count; i++) ((float*)data)[i] += 0;
    for (size_t i = 0; element == &element_complexd && i < 2 * count; i++) ((double*)data)[i] += 0;
}
