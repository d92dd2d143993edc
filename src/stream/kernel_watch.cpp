#include "stream/kernel_watch.hpp"

#include <utility>

#include "base/helper_thread.hpp"
#include "stream/mistakes.hpp"

namespace isomem::stream {

KernelWatch::~KernelWatch() {
    closing_ = true;
    bell_.ring_surely();
    if (thread_.joinable()) thread_.join();
}

device::detail::Notices* KernelWatch::notices_for(Device& device) {
    const std::lock_guard lock(starting_);
    if (!page_) page_ = Mapping::zeroed(sizeof(device::detail::Notices));
    if (!device.is_gpu()) return &notices();
    if (!pin_) pin_ = device.pin({page_.data(), page_.size()});
    return reinterpret_cast<device::detail::Notices*>(pin_.get());
}

void KernelWatch::start() {
    const std::lock_guard lock(starting_);
    if (!has_started_.exchange(true)) thread_ = start_helper("kernels", [this] { run(); });
}

void KernelWatch::run() {
    using namespace std::chrono_literals;
    for (std::uint32_t armed = bell_.arm(); !closing_; armed = bell_.arm()) {
        check();
        if (runtime_.health.is_broken()) break;
        bell_.sleep(armed, 20ms);
    }
    device::detail::store_release(&notices().halted, 1);
}

void KernelWatch::check() {
    if (!has_started_ || device::detail::load_acquire(&notices().has_mistake) == 0) return;
    const std::lock_guard lock(reporting_);
    // In a broken world, a kernel goes on with values that never came.
    if (std::exchange(has_reported_, true) || runtime_.health.is_broken()) return;
    const device::detail::Mistake& mistake = notices().mistake;
    report_(text("PE ", runtime_.rank, ": ", name_of(mistake.operation),
                 " in a kernel: ", describe(mistake, runtime_)));
}

}  // namespace isomem::stream
