#include "stream/kernel_watch.hpp"

#include <array>
#include <utility>

#include "base/helper_thread.hpp"

namespace isomem::stream {
namespace {

const char* name_of(device::detail::Operation operation) {
    constexpr std::array names{"a put", "a get", "an atomic", "a signal", "a wait", "ptr"};
    const auto index = static_cast<std::size_t>(operation);
    return index < names.size() ? names[index] : "an operation";
}

}  // namespace

KernelWatch::KernelWatch(Runtime& runtime, device::detail::Notices& notices, Report report)
    : runtime_(runtime),
      notices_(notices),
      report_(std::move(report)),
      thread_(start_helper("kernels", [this] { run(); })) {}

KernelWatch::~KernelWatch() {
    closing_ = true;
    bell_.ring_surely();
    thread_.join();
}

void KernelWatch::run() {
    using namespace std::chrono_literals;
    for (std::uint32_t armed = bell_.arm(); !closing_; armed = bell_.arm()) {
        check();
        if (runtime_.health.is_broken()) break;
        bell_.sleep(armed, 20ms);
    }
    device::detail::store_release(&notices_.halted, 1);
}

void KernelWatch::check() {
    if (device::detail::load_acquire(&notices_.has_mistake) == 0) return;
    const std::lock_guard lock(reporting_);
    // In a broken world, a kernel goes on with values that never came.
    if (std::exchange(has_reported_, true) || runtime_.health.is_broken()) return;
    report_(text("PE ", runtime_.rank, ": ", name_of(notices_.mistake.operation),
                 " in a kernel: ", describe(notices_.mistake)));
}

std::string KernelWatch::describe(const device::detail::Mistake& mistake) const {
    using device::detail::Flaw;
    const DeviceWindow& heap = *runtime_.devices()->window();
    const void* const end = heap.base + heap.end.load();
    const std::string range = text(mistake.size, " bytes at ", mistake.address);
    switch (mistake.flaw) {
        case Flaw::pe:
            return text("there is no PE ", mistake.value, "; the PEs are 0 to ", runtime_.size - 1);
        case Flaw::range:
            if (heap.contains(mistake.address)) {
                return text("the range of ", range,
                            " leaves the device heap's blocks, which end at ", end,
                            "; check the address and the count");
            }
            return text(
                "address ", mistake.address,
                " is not in the device heap; use shmemx_malloc_in(SHMEMX_MEM_DEVICE, size)");
        case Flaw::alignment:
            return text("the word of ", range, " is misaligned; align it to its size");
        case Flaw::local_buffer:
            if (mistake.address == nullptr) return "the local buffer is NULL";
            return text("the local buffer of ", range,
                        " leaves the device heap's blocks, which end at ", end,
                        "; check the count");
        case Flaw::comparison:
            return text("comparison ", mistake.value, " is none of the SHMEM_CMP_ constants");
        case Flaw::signal_op:
            return text("operation ", mistake.value,
                        " is neither SHMEM_SIGNAL_SET nor SHMEM_SIGNAL_ADD");
    }
    return "it has overwritten the library's memory; look for a stray store";
}

}  // namespace isomem::stream
