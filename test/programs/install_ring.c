// The smallest job that communicates, for the tests of the installed tree. It is also valid C++.
#include <shmem.h>
#include <stdio.h>

static long from_left;

int main(void) {
    shmem_init();
    shmem_long_p(&from_left, shmem_my_pe() + 100, (shmem_my_pe() + 1) % shmem_n_pes());
    shmem_barrier_all();
    printf("%d got %ld\n", shmem_my_pe(), from_left);
    shmem_finalize();
    return 0;
}
