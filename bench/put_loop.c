// The puts of a C program, for python_bench.py to time on its own buffers.
#include <shmem.h>

void put_repeatedly(void* dest, const void* source, size_t bytes, int pe, long count);

void put_repeatedly(void* dest, const void* source, size_t bytes, int pe, long count) {
    for (long i = 0; i < count; i++) shmem_putmem(dest, source, bytes, pe);
}
