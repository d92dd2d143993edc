#include "transport/verbs/work_queue.hpp"

#include <utility>

namespace isomem::verbs {

void Workshop::ring() {
    if (chained == 0) return;
    for (; chained > 1; --chained) chain[chained - 2].request.next = &chain[chained - 1].request;
    chained = 0;
    ++effort.doorbells;
    ibv_send_wr* refused = nullptr;
    if (const int code = ibv_post_send(&chained_for->pair(), &chain[0].request, &refused)) {
        fail(Fault::system, device.name(), " refuses a request for PE ",
             chain[0].request.wr_id >> 32, ": ", std::generic_category().message(code));
    }
}

WorkQueue::WorkQueue(Workshop& workshop, ibv_srq& receives, int pe)
    : workshop_(workshop),
      pe_(pe),
      pair_(workshop.device.make_queue_pair(workshop.completions.get(), receives, depth)) {}

// The buffers and bookings are given up for lost: the world is broken.
void WorkQueue::close() noexcept {
    if (workshop_.chained_for == this) workshop_.chained = 0;
    pair_.reset();
}

Workshop::Link& WorkQueue::add(ibv_wr_opcode opcode, const Work& work) {
    if (workshop_.chained_for != this) {
        workshop_.ring();
        workshop_.chained_for = this;
    }
    Work& kept = works_[++added_ % depth] = work;
    kept.is_read = opcode == IBV_WR_RDMA_READ;
    Workshop::Link& link = workshop_.chain[workshop_.chained++];
    link.request = {};
    link.request.wr_id = static_cast<std::uint64_t>(pe_) << 32 | added_ % depth;
    link.request.sg_list = &link.data;
    link.request.num_sge = 1;
    link.request.opcode = opcode;
    if (std::exchange(fences_next_, false)) link.request.send_flags = IBV_SEND_FENCE;
    return link;
}

void WorkQueue::commit(bool is_signalled) {
    ++workshop_.effort.requests;
    if (is_signalled || added_ - signalled_ == Workshop::period) signal_last();
}

bool WorkQueue::signal_last() {
    if (signalled_ == added_) return true;
    if (workshop_.chained == 0 || workshop_.chained_for != this) return false;
    workshop_.chain[workshop_.chained - 1].request.send_flags |= IBV_SEND_SIGNALED;
    workshop_.completions.book();
    ++workshop_.effort.completions;
    signalled_ = added_;
    workshop_.ring();
    return true;
}

// Requests complete in order, so this one speaks for all before it.
void WorkQueue::retire(const ibv_wc& completion) {
    do {
        const Work& work = works_[++retired_ % depth];
        if (work.size != 0) work.dest.unpack(work.from, work.buffer, work.size);
        if (work.buffer != nullptr) workshop_.buffers.give_back(work.buffer);
        if (work.is_read) operations_before_read_ = work.operations;
        retired_operations_ = work.operations;
    } while (retired_ % depth != static_cast<std::uint32_t>(completion.wr_id));
}

}  // namespace isomem::verbs
