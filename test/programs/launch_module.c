// A shared module that uses the library, and with -DHOST a program that knows only the module.
#include <stdio.h>

int job_size(void);

#ifdef HOST
int main(void) {
    printf("%d\n", job_size());
    return 0;
}
#else
#include <shmem.h>

int job_size(void) {
    shmem_init();
    const int size = shmem_n_pes();
    shmem_finalize();
    return size;
}
#endif
