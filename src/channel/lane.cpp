#include "channel/lane.hpp"

#include "channel/hub.hpp"

namespace isomem::channel {
namespace {

/// Then the other lanes get their turn, and the producers learn of the free slots.
constexpr unsigned steps_per_turn = 64;

/// More than a ring holds, so that of two lanes which are both this far behind, one can go on.
constexpr std::size_t most_endings = 2 * device::detail::queue_slots;

std::size_t size_of_put(const Job& job) {
    return (job.steps & device::detail::put_step) != 0 ? job.blocks.size * job.blocks.count : 0;
}

}  // namespace

Lane::Lane(Hub& hub, Device& side, int pe)
    : pe_(pe),
      pages_(Mapping::zeroed(sizeof(device::detail::TriggersOnHost))),
      pin_(side.pin({pages_.data(), pages_.size()})),
      counts_(hub.mappable.lease(side, sizeof(device::detail::RingOnDevice))),
      carrier_(hub, pe) {}

bool Lane::advance(Tables& tables) {
    const device::detail::Ticket before = taken_;
    bool has_worked = false;
    for (unsigned step = 0; step < steps_per_turn; ++step) {
        has_worked |= take_endings();
        if (!job_ && endings_.size() < most_endings) has_worked |= take_request(tables);
        if (!job_) break;
        const std::size_t done_before = done_;
        if (!move_piece(*job_)) break;
        has_worked = true;
        if (done_ == size_of_put(*job_)) end_job(*job_);
        if (job_ && done_ >= done_before + bulk_copy_size / 2) break;
    }
    if (taken_ != before) ring().consume_to(taken_);
    return finish_flushes() || has_worked;
}

bool Lane::take_request(Tables& tables) {
    const Trigger* const trigger = ring().find(taken_ + 1);
    if (trigger == nullptr) return false;
    const Job job = tables.resolve(*trigger);
    if (job.semaphore->pe() != pe_ || !job.semaphore->is_connected()) {
        fail(Fault::misuse, "a handle for PE ", pe_, " names semaphore ", +trigger->semaphore,
             ", which is not its own; do not change a handle's fields");
    }
    job_ = job;
    done_ = 0;
    ++taken_;
    return true;
}

/// False if it must wait for the peer.
bool Lane::move_piece(const Job& job) {
    if (size_of_put(job) == 0) return true;
    const std::size_t moved = carrier_.put(job, done_);
    done_ += moved;
    return moved != 0;
}

void Lane::end_job(const Job& job) {
    if (const unsigned steps = job.steps & ~device::detail::put_step; steps != 0) {
        const Lane* const sibling = sibling_;
        endings_.push_back(
            {taken_, job.semaphore, steps, sibling != nullptr ? sibling->last_published() : 0});
    }
    job_.reset();
}

// A thread that still runs may have left a gap before the requests of one that has ended.
device::detail::Ticket Lane::last_published() const {
    device::detail::Ticket last = taken_ + device::detail::queue_slots;
    while (last != taken_ && ring().find(last) == nullptr) --last;
    return last;
}

bool Lane::take_endings() {
    using device::detail::Step;
    const std::size_t before = endings_.size();
    for (; !endings_.empty(); endings_.pop_front()) {
        const Ending& ending = endings_.front();
        if (const Lane* const sibling = sibling_) {
            if (sibling->taken_ - (sibling->job_ ? 1 : 0) < ending.siblings_request) break;
            carrier_.follow(sibling->carrier_);
        }
        if ((ending.steps & Step::signal_step) != 0 && !carrier_.signal(*ending.semaphore)) break;
        if ((ending.steps & Step::flush_step) != 0)
            flushes_.push_back({ending.request, carrier_.mark()});
    }
    return endings_.size() != before;
}

bool Lane::finish_flushes() {
    device::detail::Ticket last = 0;
    for (; !flushes_.empty() && carrier_.has_reached(flushes_.front().mark); flushes_.pop_front())
        last = flushes_.front().request;
    if (last != 0) device::detail::store_release(&on_host()->flushed, last);
    return last != 0;
}

bool Lane::settle() {
    return !has_requests() && flushes_.empty() && carrier_.has_reached(carrier_.mark());
}

}  // namespace isomem::channel
