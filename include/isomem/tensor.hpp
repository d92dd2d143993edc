// Symmetric tensors for kernels, in the namespace isomem::device. It needs C++17, and compiles with
// nvcc and NVRTC for a GPU, and with any other compiler for the CPU.
#pragma once

#include "device/groups.hpp"
#include "tensor/tensor.hpp"

#ifndef __CUDACC_RTC__
#include "tensor/handle.hpp"
#endif
