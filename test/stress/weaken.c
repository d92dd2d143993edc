// Preloaded into a program built for ThreadSanitizer, it makes some atomic loads and stores
// relaxed. WEAKEN lists the offsets in the program to which their calls return, in hexadecimal.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>

enum { MOST_SITES = 4096 };

static uintptr_t sites[MOST_SITES];

static int note_sites(struct dl_phdr_info* program, size_t size, void* unused) {
    (void)size, (void)unused;
    char* rest = getenv("WEAKEN");
    for (int count = 0; rest != NULL && *rest != '\0' && count < MOST_SITES - 1; ++count)
        sites[count] = program->dlpi_addr + strtoul(rest, &rest, 16);
    return 1;
}

__attribute__((constructor)) static void load(void) { dl_iterate_phdr(note_sites, NULL); }

static int order_at(const void* site, int order) {
    for (const uintptr_t* each = sites; *each != 0; ++each) {
        if (*each == (uintptr_t)site) return __ATOMIC_RELAXED;
    }
    return order;
}

// NOLINTBEGIN(bugprone-reserved-identifier)
#define WRAP(bits)                                                                  \
    uint##bits##_t __tsan_atomic##bits##_load(const void* word, int order) {        \
        static __typeof__(__tsan_atomic##bits##_load)* real;                        \
        if (real == NULL) real = dlsym(RTLD_NEXT, __func__);                        \
        return real(word, order_at(__builtin_return_address(0), order));            \
    }                                                                               \
    void __tsan_atomic##bits##_store(void* word, uint##bits##_t value, int order) { \
        static __typeof__(__tsan_atomic##bits##_store)* real;                       \
        if (real == NULL) real = dlsym(RTLD_NEXT, __func__);                        \
        real(word, value, order_at(__builtin_return_address(0), order));            \
    }

WRAP(32)
WRAP(64)
// NOLINTEND(bugprone-reserved-identifier)
