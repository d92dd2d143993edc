#include "core/lock.hpp"

#include "base/arguments.hpp"
#include "core/insight/conditions.hpp"

namespace isomem {

Lock::Lock(Context& context, long* word)
    : context_(context),
      runtime_(context.runtime()),
      tail_(reinterpret_cast<std::uint32_t*>(word)),
      own_name_(static_cast<std::uint32_t>(runtime_.rank) + 1) {
    runtime_.refuse_device_memory(word, "a lock");
    const Remote own = runtime_.routes.resolve(word, sizeof *word, runtime_.rank, Access::write);
    require_aligned(word, sizeof *word);
    node_ = tail_ + 1;
    // Scatters the homes of an array of locks, whatever its stride.
    const std::uint64_t hash = own.place.offset * 0x9e3779b97f4a7c15 >> 32;
    home_ = static_cast<int>(hash * static_cast<std::uint64_t>(runtime_.size) >> 32);
}

std::uint32_t Lock::own_node() const {
    return std::atomic_ref(*node_).load(std::memory_order_acquire);
}

bool Lock::claim_node() { return apply_atomic(AtomicOp::compare_swap, node_, claimed, 0U) == 0; }

/// It costs an atomic, and only tells a PE that holds the lock from one whose other thread waits.
void Lock::note_held() {
    if (runtime_.audit) context_.fetch(AtomicOp::bit_or, node_, runtime_.rank, granted);
}

void Lock::free_node() {
    std::atomic_ref(*node_).store(0, std::memory_order_release);
    runtime_.routes.wake(runtime_.rank);
}

void Lock::tell(int pe, std::uint32_t bits) {
    context_.fetch(AtomicOp::bit_or, node_, pe, bits);
    runtime_.routes.wake(pe);
}

void Lock::set() {
    runtime_.health.check();
    Doorbell* const bell = &runtime_.health.bell();
    const auto name = [this] { return text("the lock at ", name_of_address(runtime_, tail_)); };
    if (!claim_node()) {
        runtime_.waiter.until(
            [&] { return own_node() == 0 && claim_node(); },
            {bell, runtime_.rank, "shmem_set_lock, on a lock that it holds or did not zero", false,
             Subject(name)});
    }
    const std::uint32_t last = context_.fetch(AtomicOp::swap, tail_, home_, own_name_);
    if (last == 0) return note_held();
    if (last > static_cast<std::uint32_t>(runtime_.size) || last == own_name_) {
        fail(Fault::mismatch, "the lock at ", tail_, " holds the stray value ", last, " on PE ",
             home_, "; set it to zero on every PE before its first use");
    }
    const int ahead = static_cast<int>(last) - 1;
    tell(ahead, own_name_);
    runtime_.waiter.until([&] { return (own_node() & granted) != 0; },
                          {bell, ahead, "shmem_set_lock", false, Subject(name)});
}

bool Lock::try_set() {
    if (claim_node()) {
        if (context_.fetch(AtomicOp::compare_swap, tail_, home_, own_name_, 0U) == 0) {
            note_held();
            return true;
        }
        free_node();
    }
    runtime_.waiter.missed();
    return false;
}

void Lock::clear() {
    if ((own_node() & (runtime_.audit ? granted : claimed)) == 0) {
        fail(Fault::misuse, "this PE does not hold the lock at ", tail_, "; set it first");
    }
    context_.drain();
    if ((own_node() & successor) == 0) {
        if (context_.fetch(AtomicOp::compare_swap, tail_, home_, 0U, own_name_) == own_name_) {
            return free_node();
        }
        runtime_.waiter.until([&] { return (own_node() & successor) != 0; },
                              {&runtime_.health.bell()});
    }
    const int next = static_cast<int>(own_node() & successor) - 1;
    free_node();
    tell(next, granted);
}

}  // namespace isomem
