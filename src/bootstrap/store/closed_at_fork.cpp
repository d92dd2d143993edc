#include "bootstrap/store/closed_at_fork.hpp"

#include <pthread.h>

#include <set>

namespace isomem::store {
namespace {

struct Roll {
    std::recursive_mutex mutex;
    std::set<Descriptor*> descriptors;

    static Roll& get() {
        static Roll* const roll = [] {
            the_roll = new Roll;
            pthread_atfork([] { the_roll->mutex.lock(); }, [] { the_roll->mutex.unlock(); },
                           [] { the_roll->close_all(); });
            return the_roll;
        }();
        return *roll;
    }

    void close_all() {
        for (Descriptor* const each : descriptors) *each = {};
        descriptors.clear();
        new (&mutex) std::recursive_mutex;  // its holder has another thread id here
    }

    static inline Roll* the_roll = nullptr;
};

}  // namespace

ClosedAtFork::ClosedAtFork(Descriptor& descriptor) : descriptor_(&descriptor) {
    const auto delay = delay_forks();
    Roll::get().descriptors.insert(descriptor_);
}

ClosedAtFork::~ClosedAtFork() {
    const auto delay = delay_forks();
    Roll::get().descriptors.erase(descriptor_);
}

std::unique_lock<std::recursive_mutex> ClosedAtFork::delay_forks() {
    return std::unique_lock(Roll::get().mutex);
}

}  // namespace isomem::store
