// Communication from inside a kernel, in the namespace isomem::device. It needs C++17, and
// compiles with nvcc and NVRTC for a GPU, and with any other compiler for the CPU.
#pragma once

#include "device/atomics.hpp"
#include "device/groups.hpp"
#include "device/ordering.hpp"
#include "device/rma.hpp"
#include "device/routes.hpp"
#include "device/waits.hpp"
