// A stand-in for libcuda that models allocation, mapping and ordering, and nothing of speed. Where
// the documentation allows a driver to do the inconvenient thing, this one does it, and a broken
// precondition ends the process.
//
//   MODEL_GPUS=N         how many there are (2), each with 256 MiB for each process
//   MODEL_PEERS=WORD     atomic (the default), plain or none: how they reach each other
//   MODEL_START=N        the result of cuInit
//   MODEL_VERSION=N      that of the driver; below the header's, it refuses the binaries
//   MODEL_LACKS=N        an attribute that is zero
#pragma once

#include <cuda.h>

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace model {

inline constexpr std::size_t granule = std::size_t{2} << 20;
inline constexpr std::size_t gpu_memory = std::size_t{256} << 20;
inline constexpr std::size_t longest_pitch = 100000;

void require(bool holds, const char* rule);
int setting(const char* name, int fallback);
int gpu_count();
bool can_access(int gpu, int owner);

/// One lock guards all. Work on a stream holds it too, and lets go only to wait.
extern std::mutex& everything;
extern std::condition_variable_any& progress;
void rest();

enum class Needs { driver, context };

/// Takes the lock, and gives the body's result unless there is an earlier error.
CUresult enter(Needs needs, const std::function<CUresult()>& body);

/// Of the context that is current.
int current_gpu();
CUcontext context_of(int gpu);
bool has_context();
bool runs_work(int gpu);
bool is_capture_relaxed();

/// For calls that may wait for all work of the current context.
void synchronize_device();

using Work = std::function<void()>;
CUresult enqueue(CUstream stream, Work work);

/// Where the model keeps the bytes at an address of the GPU's. It must have access to them all.
std::byte* reach(int gpu, CUdeviceptr address, std::size_t bytes);

}  // namespace model
