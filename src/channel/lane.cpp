#include "channel/lane.hpp"

#include "channel/hub.hpp"

namespace isomem::channel {
namespace {

/// Then the other lanes get their turn, and the producers learn of the free slots.
constexpr unsigned steps_per_turn = 64;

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
        if (!job_) has_worked |= take_request(tables);
        if (!job_) break;
        const std::size_t done_before = done_;
        if (!take_step(*job_)) break;
        has_worked = true;
        if (job_->steps == 0) job_.reset();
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
bool Lane::take_step(Job& job) {
    using device::detail::Step;
    if ((job.steps & Step::put_step) != 0) {
        const std::size_t total = job.blocks.size * job.blocks.count;
        const std::size_t moved = total != 0 ? carrier_.put(job, done_) : 0;
        done_ += moved;
        if (done_ < total) return moved != 0;
        job.steps &= ~Step::put_step;
    } else if ((job.steps & Step::signal_step) != 0) {
        if (!carrier_.signal(*job.semaphore)) return false;
        job.steps &= ~Step::signal_step;
    } else {
        flushes_.push_back({taken_, carrier_.mark()});
        job.steps = 0;
    }
    return true;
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
