// A shared module that uses the library on behalf of a host, as a language binding does.
#include "scenario.h"

static long module_global;

// Prints whether the host's variable is symmetric, and then makes a put to the one named.
void run_module(long* host_global, const char* target) {
    start();
    long* block = shmem_calloc(1, sizeof *block);
    say(shmem_addr_accessible(host_global, next_pe()) ? "symmetric" : "private");
    CHECK(!shmem_addr_accessible(&module_global, next_pe()));
    long* word = strcmp(target, "heap") == 0   ? block
                 : strcmp(target, "host") == 0 ? host_global
                                               : &module_global;
    shmem_barrier_all();
    if (me == 1) shmem_long_p(word, 7, 0);
    shmem_barrier_all();
    CHECK(*word == (me == 0 ? 7 : 0));
}
