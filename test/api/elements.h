// The element types as values, so that one test serves them all.
#pragma once

#include <shmemx.h>
#include <stdbool.h>  // NOLINT(modernize-deprecated-headers): this is also C

#ifdef __cplusplus
extern "C" {
#endif

// Each list calls X(S, name, type), where S is the caller's own. They restate the standard's
// tables on purpose: taken from bindings/api, they would share its mistakes.
// clang-format off
#define OLD_AMO_TYPES(X, S) X(S, int, int) X(S, long, long) X(S, longlong, long long)
#define OLD_INTEGER_TYPES(X, S) X(S, short, short) OLD_AMO_TYPES(X, S)
#define BITWISE_AMO_TYPES(X, S) \
    X(S, uint, unsigned) X(S, ulong, unsigned long) X(S, ulonglong, unsigned long long) \
    X(S, int32, int32_t) X(S, int64, int64_t) X(S, uint32, uint32_t) X(S, uint64, uint64_t)
#define AMO_TYPES(X, S) \
    OLD_AMO_TYPES(X, S) BITWISE_AMO_TYPES(X, S) X(S, size, size_t) X(S, ptrdiff, ptrdiff_t)
#define SHORT_TYPES(X, S) X(S, short, short) X(S, ushort, unsigned short)
#define BITWISE_REDUCE_TYPES(X, S) \
    OLD_AMO_TYPES(X, S) BITWISE_AMO_TYPES(X, S) SHORT_TYPES(X, S) X(S, size, size_t) \
    X(S, uchar, unsigned char) X(S, int8, int8_t) X(S, int16, int16_t) X(S, uint8, uint8_t) \
    X(S, uint16, uint16_t)
#define SMALL_WORD_TYPES(X, S) \
    X(S, char, char) X(S, schar, signed char) X(S, uchar, unsigned char) X(S, int8, int8_t) \
    X(S, uint8, uint8_t) X(S, int16, int16_t) X(S, uint16, uint16_t) X(S, float, float)
#define FLOAT_AMO_TYPES(X, S) X(S, float, float) X(S, double, double)
#define REAL_TYPES(X, S) FLOAT_AMO_TYPES(X, S) X(S, longdouble, long double)
#define INTEGER_TYPES(X, S) \
    BITWISE_REDUCE_TYPES(X, S) X(S, char, char) X(S, schar, signed char) X(S, ptrdiff, ptrdiff_t)
#define RMA_TYPES(X, S) INTEGER_TYPES(X, S) REAL_TYPES(X, S)
#define COMPLEX_TYPES(X, S) X(S, complexf, float _Complex) X(S, complexd, double _Complex)
#define HALF_TYPES(X, S) X(S, half, shmemx_half_t) X(S, bfloat16, shmemx_bfloat16_t)
#define ACTIVE_SET_SIZES(X, S) X(S, 32, void) X(S, 64, void)
#define SIZES(X, S) X(S, 8, void) X(S, 16, void) ACTIVE_SET_SIZES(X, S) X(S, 128, void)
// clang-format on

enum kind { SIGNED, UNSIGNED, REAL, COMPLEX, HALF, BFLOAT16 };
enum { LARGEST_ELEMENT = 16 };

struct element {
    size_t size;
    enum kind kind;
};

#define DECLARE_ELEMENT(S, name, T) extern const struct element element_##name;
RMA_TYPES(DECLARE_ELEMENT, )
COMPLEX_TYPES(DECLARE_ELEMENT, )
HALF_TYPES(DECLARE_ELEMENT, )
SIZES(DECLARE_ELEMENT, )
DECLARE_ELEMENT(, mem, void)

// It holds every value of every integer type, and sums of them.
__extension__ typedef __int128 wide_t;  // NOLINT(modernize-use-using): this is also C

struct number {
    long double real;
    long double imaginary;
};

bool is_integer(const struct element* element);
size_t alignment_of(const struct element* element);

wide_t load_integer(const struct element* element, const void* from);
// It wraps around.
void store_integer(const struct element* element, void* to, wide_t value);
struct number load_number(const struct element* element, const void* from);
// It rounds to nearest, and ties to even.
void store_number(const struct element* element, void* to, struct number value);

// Zeroes the bytes of a long double that are no part of its value.
void clear_padding(const struct element* element, void* data, size_t count);

#ifdef __cplusplus
}
#endif
