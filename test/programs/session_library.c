// A library of functions for workers.
#include <shmemx.h>
#include <unistd.h>

int not_a_function = 1;

int scaled(int count, const shmemx_value_t* args, void* context);

int scaled(int count, const shmemx_value_t* args, void* context) {
    if (count != 2 || context != NULL) return shmemx_worker_error("give a tensor and a factor");
    sleep(0);  // so that dlsym finds that name through this library
    shmemx_value_t result = args[0];
    result.data = NULL;
    if (shmemx_worker_return(&result) != 0) return 1;
    for (size_t at = 0; at < result.size / sizeof(double); at++) {
        ((double*)result.data)[at] = ((const double*)args[0].data)[at] * args[1].real;
    }
    return 0;
}
