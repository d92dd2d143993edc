// Static objects start the library before main, and use and finalize it after.
#include <shmem.h>

#include <cstdio>

namespace {

struct Library {
    Library() noexcept { shmem_init(); }
    ~Library() { shmem_finalize(); }
} library;

struct Counter {
    long* count = static_cast<long*>(shmem_calloc(1, sizeof(long)));

    ~Counter() {
        shmem_barrier_all();
        std::printf("%ld\n", shmem_long_g(count, 0));
        shmem_free(count);
    }
} counter;

}  // namespace

int main() { shmem_long_atomic_inc(counter.count, 0); }
