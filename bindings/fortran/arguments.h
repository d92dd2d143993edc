// Turns what Fortran passes to the module's routines into what the C routines take.
//
// The routines are bind(c) and their arrays have assumed rank, so the compiler passes a descriptor
// of the caller's own memory, whatever its layout, and never a copy.
#ifndef ISOMEM_FORTRAN_ARGUMENTS_H
#define ISOMEM_FORTRAN_ARGUMENTS_H

#include <stdbool.h>
#include <stddef.h>

#include FORTRAN_BINDING_H

#pragma GCC visibility push(hidden)

/// NULL for an optional argument that is absent.
typedef const CFI_cdesc_t* Argument;

/// An unallocated array or a null pointer is absent too, but gfortran 12 passes its descriptor.
static inline Argument isomem_if_present(Argument optional) {
    return optional != NULL && optional->base_addr != NULL ? optional : NULL;
}

/// The first argument that is wrong goes to the error handler, and the call must not be made then.
typedef struct {
    const char* routine;
    bool is_collective;
    bool refused;
} Call;

__attribute__((cold)) void isomem_refuse_count(Call* call, size_t count, const char* name);

/// Fortran's counts are signed.
__attribute__((always_inline)) static inline void isomem_check_count(Call* call, size_t count,
                                                                     const char* name) {
    if ((ptrdiff_t)count < 0) isomem_refuse_count(call, count, name);
}

/// The elements in a block for each member. This and the next give SIZE_MAX if they overflow.
size_t isomem_for_each(int members, size_t block);

/// The elements from the start of the first block to the end of the last that lies after it.
size_t isomem_span(size_t blocks, ptrdiff_t stride, size_t block);

/// The library refuses a negative number itself.
static inline size_t isomem_axes(int ndim) { return ndim > 0 ? (size_t)ndim : 0; }

/// The bytes from a local array's first element to the end of the highest. 0 if it cannot tell.
/// It refuses an array of another type.
size_t isomem_tensor_reach(Call* call, Argument data, int type, int ndim, Argument shape,
                           Argument strides);

/// Of a contiguous array with room for `count` elements of `size` bytes, or of a scalar, which may
/// be the first of any number of elements.
void* isomem_address(Call* call, Argument argument, const char* name, size_t count, size_t size);

/// A C string with room for at least SHMEM_MAX_NAME_LEN bytes, from one without trailing blanks.
char* isomem_string(Call* call, Argument argument);

/// Frees that string. If `written` is given, it first gets the text, padded with blanks.
void isomem_end_string(char* string, Argument written);

#pragma GCC visibility pop

#endif
