// The constants of shmem.h that kernels use. NVRTC cannot read that header.
#pragma once

#ifdef __CUDACC_RTC__
#define SHMEM_SIGNAL_SET 0
#define SHMEM_SIGNAL_ADD 1
#define SHMEM_CMP_EQ 1
#define SHMEM_CMP_NE 2
#define SHMEM_CMP_GT 3
#define SHMEM_CMP_GE 4
#define SHMEM_CMP_LT 5
#define SHMEM_CMP_LE 6
#else
#include <shmem.h>
#endif
