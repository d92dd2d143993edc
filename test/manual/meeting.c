// What surrounds the manual's excerpts that name other hosts and their files. It is only compiled.
#include <shmemx.h>

static void meet(int rank, int size) {
    shmemx_init_attr_t attr = SHMEMX_INIT_ATTR_INITIALIZER;
    attr.rank = rank;
    attr.size = size;
    attr.address = "tcp://node1:7000";  // or tcp://[fd00::1]:7000, or node1:7000
    shmemx_init_attr(SHMEMX_INIT_WITH_ADDRESS, &attr);

    shmemx_tls_t tls = SHMEMX_TLS_INITIALIZER;
    tls.authorities = "/etc/job/ca.pem";
    tls.certificate = "/etc/job/pe.pem";
    tls.key_file = "/etc/job/pe.key";
    attr.tls = &tls;
    shmemx_init_attr(SHMEMX_INIT_WITH_ADDRESS, &attr);
}

int main(void) { meet(0, 2); }
