#include "device/cuda/vigil.hpp"

#include "base/arithmetic.hpp"
#include "base/mapping.hpp"
#include "device/cuda/memory.hpp"

namespace isomem::cuda {

Vigil::Vigil(Gpu& gpu, const Lanes& lanes, const DeviceOptions& options)
    : gpu_(gpu),
      lanes_(lanes),
      halted_(options.halted),
      break_world_(options.break_world),
      page_(pin_pages(gpu,
                      {pointer_to(round_down(address_of(halted_), page_size())), page_size()})) {}

CUdeviceptr Vigil::halted() const {
    return address_of(page_.get()) + address_of(halted_) % page_size();
}

void Vigil::give_up(const Error& error) {
    break_world_(text("GPU ", gpu_.index(), " cannot go on: ", error.what()));
    has_failed_ = true;
}

bool Vigil::is_halted() {
    using namespace std::chrono_literals;
    if (__atomic_load_n(halted_, __ATOMIC_ACQUIRE) != 0) {
        break_world_({});  // whoever is breaking it may not have finished
        return true;
    }
    const Clock::time_point now = Clock::now();
    if (now < next_look_.load(std::memory_order_relaxed)) return false;
    next_look_.store(now + 10ms, std::memory_order_relaxed);
    return finds_failure();
}

bool Vigil::finds_failure() {
    try {
        lanes_.require_sound_gpu();
    } catch (const Error& error) {
        give_up(error);
    }
    return has_failed_;
}

bool Vigil::is_hopeless() {
    using namespace std::chrono_literals;
    if (!is_halted()) return false;
    if (has_failed_) return true;
    Clock::time_point unset = Clock::time_point::max();
    end_of_grace_.compare_exchange_strong(unset, Clock::now() + 2s);
    if (Clock::now() < end_of_grace_.load()) return false;
    gpu_.mark_stuck();
    return true;
}

}  // namespace isomem::cuda
