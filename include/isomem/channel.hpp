// Semaphores, memory channels and proxy channels for kernels, in the namespace isomem::device. It
// needs C++17, and compiles with nvcc and NVRTC for a GPU, and with any other compiler for the
// CPU, where any thread may use it.
#pragma once

#include "channel/memory_channel.hpp"
#include "channel/proxy_channel.hpp"
#include "channel/semaphore.hpp"
#include "device/groups.hpp"

#ifndef __CUDACC_RTC__
#include "channel/handles.hpp"
#endif
