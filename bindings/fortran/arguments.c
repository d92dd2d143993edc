#include "arguments.h"

#include <shmemx.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// In src/capi/fortran.cpp.
void isomem_refuse(const char* routine, const char* reason, int code, int is_collective);

__attribute__((cold, format(printf, 3, 4))) static void refuse(Call* call, int code,
                                                               const char* format, ...) {
    if (call->refused) return;
    call->refused = true;
    char reason[512];
    va_list values;
    va_start(values, format);
    vsnprintf(reason, sizeof reason, format, values);
    va_end(values);
    isomem_refuse(call->routine, reason, code, call->is_collective);
}

void isomem_refuse_count(Call* call, size_t count, const char* name) {
    refuse(call, SHMEMX_ERROR_MISUSE, "%s is %ld; it cannot be negative", name, (long)count);
}

size_t isomem_for_each(int members, size_t block) {
    size_t count = 0;
    return members > 0 && __builtin_mul_overflow(members, block, &count) ? SIZE_MAX : count;
}

size_t isomem_span(size_t blocks, ptrdiff_t stride, size_t block) {
    if (blocks == 0 || block == 0) return 0;
    size_t count = 0;
    const bool overflows = __builtin_mul_overflow(blocks - 1, stride > 0 ? stride : 0, &count) ||
                           __builtin_add_overflow(count, block, &count);
    return overflows ? SIZE_MAX : count;
}

static size_t element_size(int type) {
    if (type == SHMEMX_TYPE_DOUBLE || type == SHMEMX_TYPE_INT64) return 8;
    if (type == SHMEMX_TYPE_FLOAT || type == SHMEMX_TYPE_INT32) return 4;
    return type == SHMEMX_TYPE_HALF || type == SHMEMX_TYPE_BFLOAT16 ? 2 : 1;
}

size_t isomem_tensor_reach(Call* call, Argument data, int type, int ndim, Argument shape,
                           Argument strides) {
    const size_t axes = isomem_axes(ndim);
    const size_t* lengths = isomem_address(call, shape, "shape", axes, sizeof *lengths);
    const ptrdiff_t* steps =
        isomem_address(call, isomem_if_present(strides), "strides", axes, sizeof *steps);
    if (call->refused || lengths == NULL || axes > SHMEMX_TENSOR_MAX_DIMS) return 0;
    const bool is_real = data->type == CFI_type_float || data->type == CFI_type_double;
    if (data->elem_len != element_size(type) ||
        is_real != (type == SHMEMX_TYPE_FLOAT || type == SHMEMX_TYPE_DOUBLE)) {
        refuse(call, SHMEMX_ERROR_MISUSE,
               "data has %s elements of %zu bytes, which are not of type %d; give its own "
               "SHMEMX_TYPE_, and hold 16-bit floats in 16-bit integers",
               is_real ? "real" : "integer or other", data->elem_len, type);
    }
    size_t reach = 1;
    for (size_t axis = axes; axis-- != 0;)
        reach = isomem_span(lengths[axis], steps != NULL ? steps[axis] : (ptrdiff_t)reach, reach);
    return isomem_for_each((int)element_size(type), reach);
}

/// Gives false if it has gaps or is out of order. An assumed size is SIZE_MAX bytes.
static bool measure(Argument array, size_t* bytes) {
    bool contiguous = true;
    *bytes = array->elem_len;
    for (int axis = 0; axis < array->rank; axis++) {
        const CFI_dim_t* dim = &array->dim[axis];
        if (dim->extent > 1 && dim->sm != (CFI_index_t)*bytes) contiguous = false;
        if (dim->extent == -1 && axis == array->rank - 1) {
            *bytes = SIZE_MAX;
        } else {
            *bytes *= dim->extent > 0 ? (size_t)dim->extent : 0;
        }
    }
    return contiguous || *bytes == 0;
}

void* isomem_address(Call* call, Argument argument, const char* name, size_t count, size_t size) {
    if (argument == NULL) return NULL;
    if (argument->base_addr == NULL) {
        if (count != 0) {
            refuse(call, SHMEMX_ERROR_MISUSE,
                   "%s is empty, unallocated or a null pointer; pass an array with room for %zu "
                   "elements",
                   name, count);
        }
        return NULL;
    }
    if (argument->rank == 0) {
        if (argument->type == CFI_type_cptr) {
            refuse(call, SHMEMX_ERROR_MISUSE,
                   "%s is a c_ptr; pass the data itself, which c_f_pointer gives", name);
        }
        return argument->base_addr;
    }
    size_t bytes = 0;
    size_t needed = 0;
    if (!measure(argument, &bytes)) {
        refuse(call, SHMEMX_ERROR_MISUSE,
               "%s is not contiguous; pass a contiguous array, or give the first element and the "
               "stride to a strided routine such as shmem_iput",
               name);
    } else if (__builtin_mul_overflow(count, size, &needed) || needed > bytes) {
        refuse(call, SHMEMX_ERROR_MISUSE,
               "%s has room for %zu elements, and the call needs %zu; pass a larger array or a "
               "smaller count",
               name, bytes / size, count);
    }
    return argument->base_addr;
}

char* isomem_string(Call* call, Argument argument) {
    if (argument == NULL) return NULL;
    const char* text = argument->base_addr;
    size_t length = argument->elem_len;
    char* string = calloc(length + SHMEM_MAX_NAME_LEN, 1);
    if (string == NULL) {
        refuse(call, SHMEMX_ERROR_EXHAUSTED, "out of memory");
        return NULL;
    }
    while (length != 0 && text[length - 1] == ' ') length--;
    return memcpy(string, text, length);
}

void isomem_end_string(char* string, Argument written) {
    if (string != NULL && written != NULL) {
        memset(written->base_addr, ' ', written->elem_len);
        memcpy(written->base_addr, string, strnlen(string, written->elem_len));
    }
    free(string);
}

// The rest serves shmemx_allocate and shmemx_deallocate, in shmem.f90.in.

static long integer_at(Call* call, Argument argument, const char* name, ptrdiff_t offset) {
    const void* place = (const char*)argument->base_addr + offset;
    if (argument->type == CFI_type_int32_t) return *(const int32_t*)place;
    if (argument->type == CFI_type_int64_t) return *(const int64_t*)place;
    if (argument->type == CFI_type_int16_t) return *(const int16_t*)place;
    if (argument->type == CFI_type_int8_t) return *(const int8_t*)place;
    refuse(call, SHMEMX_ERROR_MISUSE, "%s must hold integers of up to 64 bits", name);
    return 0;
}

/// An integer for each dimension, from an array, or from a scalar if there is one dimension.
static void read_list(Call* call, Argument list, const char* name, int rank, int64_t* values) {
    const long given = list == NULL ? 0 : list->rank == 0 ? 1 : list->dim[0].extent;
    if (given != rank || (list != NULL && list->rank > 1)) {
        refuse(call, SHMEMX_ERROR_MISUSE,
               "the array has rank %d, so %s must be a list of as many integers", rank, name);
        return;
    }
    for (int axis = 0; axis < rank; axis++) {
        values[axis] = integer_at(call, list, name, axis == 0 ? 0 : axis * list->dim[0].sm);
    }
}

/// Gives the block and the bounds, or NULL.
void* isomem_allocate_array(int rank, int element_size, Argument shape, Argument lower,
                            int64_t* first, int64_t* last, int* stat) {
    Call call = {"shmemx_allocate", true, false};
    if (stat != NULL) *stat = SHMEMX_ERROR_MISUSE;
    int64_t extents[CFI_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++) first[axis] = 1;
    read_list(&call, shape, "shape", rank, extents);
    if (lower != NULL) read_list(&call, lower, "lower", rank, first);
    if (call.refused) return NULL;

    size_t count = 1;
    for (int axis = 0; axis < rank; axis++) {
        const int64_t extent = extents[axis] > 0 ? extents[axis] : 0;
        if (__builtin_mul_overflow(count, extent, &count)) count = SIZE_MAX;
        if (__builtin_add_overflow(first[axis], extent - 1, &last[axis])) count = SIZE_MAX;
    }
    // Even an empty array gets a block, so that its pointer is associated.
    void* block = shmem_calloc(count != 0 ? count : 1, (size_t)element_size);
    if (stat != NULL) {
        *stat = block != NULL ? SHMEMX_SUCCESS : SHMEMX_ERROR_EXHAUSTED;
    } else if (block == NULL) {
        refuse(&call, SHMEMX_ERROR_EXHAUSTED,
               "there is no room for %zu elements of %d bytes; give stat to go on without them",
               count, element_size);
    }
    return block;
}

void isomem_deallocate_array(Argument array) {
    Call call = {"shmemx_deallocate", true, false};
    size_t bytes = 0;
    if (measure(array, &bytes)) {
        shmem_free(array->base_addr);
    } else {
        refuse(&call, SHMEMX_ERROR_MISUSE,
               "array is a section; pass the pointer that shmemx_allocate gave");
    }
}
