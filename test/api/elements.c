// Reads and writes elements of any type. The 16-bit floats are converted by their definition.
#include "elements.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define INTEGER(S, name, T) \
    const struct element element_##name = {sizeof(T), (T)-1 < (T)1 ? SIGNED : UNSIGNED};
#define OF_KIND(kind, name, T) const struct element element_##name = {sizeof(T), kind};
#define OF_BITS(S, bits, T) const struct element element_##bits = {(bits) / 8, UNSIGNED};
INTEGER_TYPES(INTEGER, )
REAL_TYPES(OF_KIND, REAL)
COMPLEX_TYPES(OF_KIND, COMPLEX)
OF_KIND(HALF, half, shmemx_half_t)
OF_KIND(BFLOAT16, bfloat16, shmemx_bfloat16_t)
OF_KIND(UNSIGNED, mem, char)
SIZES(OF_BITS, )

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "integers are cut at their first bytes");

bool is_integer(const struct element* element) {
    return element->kind == SIGNED || element->kind == UNSIGNED;
}

size_t alignment_of(const struct element* element) {
    return element->kind == COMPLEX ? element->size / 2 : element->size;
}

wide_t load_integer(const struct element* element, const void* from) {
    uint64_t bits = 0;
    memcpy(&bits, from, element->size);
    const wide_t range = (wide_t)1 << (8 * element->size);
    return element->kind == SIGNED && bits >= range / 2 ? bits - range : bits;
}

void store_integer(const struct element* element, void* to, wide_t value) {
    memcpy(to, &value, element->size);
}

struct half_format {
    int fraction_bits;
    int least_exponent;
    int infinity;
};
enum { HALF_SIGN = 0x8000 };

static struct half_format format_of(enum kind kind) {
    return kind == HALF ? (struct half_format){10, -14, 0x7c00}
                        : (struct half_format){7, -126, 0x7f80};
}

static double decode_half(struct half_format format, int bits) {
    const double sign = bits >= HALF_SIGN ? -1 : 1;
    const int magnitude = bits % HALF_SIGN;
    if (magnitude > format.infinity) return NAN;
    if (magnitude == format.infinity) return sign * INFINITY;
    const int one = 1 << format.fraction_bits;
    const int binade = magnitude < one ? 0 : magnitude / one - 1;
    return sign *
           ldexp(magnitude - binade * one, format.least_exponent + binade - format.fraction_bits);
}

static int encode_half(struct half_format format, double value) {
    if (isnan(value)) return HALF_SIGN - 1;
    const int sign = signbit(value) ? HALF_SIGN : 0;
    if (isinf(value)) return sign + format.infinity;
    const int exponent = ilogb(fmax(fabs(value), ldexp(1, format.least_exponent)));
    const int steps = (int)nearbyint(ldexp(fabs(value), format.fraction_bits - exponent));
    const int magnitude = ((exponent - format.least_exponent) << format.fraction_bits) + steps;
    return sign + (magnitude < format.infinity ? magnitude : format.infinity);
}

union scalar {
    uint16_t half;
    float single;
    double twice;
    long double extended;
};

static long double load_scalar(const struct element* element, const void* from) {
    const size_t size = alignment_of(element);
    union scalar scalar = {0};
    memcpy(&scalar, from, size);
    switch (size) {
        case sizeof(uint16_t): return decode_half(format_of(element->kind), scalar.half);
        case sizeof(float): return scalar.single;
        case sizeof(double): return scalar.twice;
        default: return scalar.extended;
    }
}

static void store_scalar(const struct element* element, void* to, long double value) {
    const size_t size = alignment_of(element);
    union scalar scalar = {0};
    switch (size) {
        case sizeof(uint16_t):
            scalar.half = (uint16_t)encode_half(format_of(element->kind), (double)value);
            break;
        case sizeof(float): scalar.single = (float)value; break;
        case sizeof(double): scalar.twice = (double)value; break;
        default: scalar.extended = value;
    }
    memcpy(to, &scalar, size);
    clear_padding(element, to, 1);
}

struct number load_number(const struct element* element, const void* from) {
    struct number number = {load_scalar(element, from), 0};
    if (element->kind == COMPLEX) {
        number.imaginary = load_scalar(element, (const char*)from + element->size / 2);
    }
    return number;
}

void store_number(const struct element* element, void* to, struct number value) {
    store_scalar(element, to, value.real);
    if (element->kind == COMPLEX) {
        store_scalar(element, (char*)to + element->size / 2, value.imaginary);
    }
}

void clear_padding(const struct element* element, void* data, size_t count) {
    enum { X87_DIGITS = 64, X87_BYTES = 10 };
    if (element != &element_longdouble || LDBL_MANT_DIG != X87_DIGITS) return;
    for (size_t i = 0; i < count; i++) {
        memset((char*)data + i * element->size + X87_BYTES, 0, element->size - X87_BYTES);
    }
}
