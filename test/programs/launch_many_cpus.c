// Preloaded into oshrun, it reports as allowed the CPUs in the hexadecimal mask PRETEND_CPUS.
#define _GNU_SOURCE
#include <sched.h>
#include <stdlib.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
int sched_getaffinity(pid_t process, size_t size, cpu_set_t* cpus) {
    (void)process;
    const char* written = getenv("PRETEND_CPUS");
    const unsigned long long mask = written != NULL ? strtoull(written, NULL, 16) : 1;
    CPU_ZERO_S(size, cpus);
    for (int cpu = 0; cpu < 64; ++cpu) {
        if (mask >> cpu & 1) CPU_SET_S(cpu, size, cpus);
    }
    return 0;
}
