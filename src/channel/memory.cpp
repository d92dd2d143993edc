#include "channel/memory.hpp"

#include <thread>

#include "core/await.hpp"

namespace isomem::channel {

void Memory::require_open() const {
    if (is_open()) return;
    fail(Fault::misuse, "the memory of PE ", pe,
         " has been deregistered; do that only when every PE is done with it, and has flushed its "
         "puts");
}

void Memory::attach(const std::shared_ptr<Guard>& guard, Part part) {
    const std::lock_guard lock(mutex_);
    require_open();
    std::erase_if(dependents_, [](const Dependent& each) { return each.guard.expired(); });
    dependents_.push_back({guard, part});
}

void Memory::close() {
    {
        const std::lock_guard lock(mutex_);
        is_closed_ = true;
        for (const Dependent& each : std::exchange(dependents_, {})) {
            if (const auto guard = each.guard.lock()) guard->lose(each.part);
        }
    }
    await_users();
}

void Memory::await_users() const {
    while (users_ != 0) std::this_thread::yield();
}

void Memory::note_reader(int to, Ticket ticket) {
    Memory& owner = registration ? *registration : *this;
    const std::lock_guard lock(owner.mutex_);
    Ticket& latest = owner.readers_[to];
    latest = std::max(latest, ticket);
}

void Memory::await_readers(Runtime& runtime) {
    for (const auto& [pe, ticket] : readers_)
        await_ticket(runtime.waiter, *runtime.routes.network(), pe, ticket, Completion::remote);
    readers_.clear();
}

void Memory::cancel_readers(Runtime& runtime) noexcept {
    const std::lock_guard lock(mutex_);
    for (const auto& reader : readers_) runtime.routes.network()->cancel(reader.first);
}

}  // namespace isomem::channel
