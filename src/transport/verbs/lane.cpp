#include "transport/verbs/lane.hpp"

#include <cstring>

#include "base/bytes.hpp"

namespace isomem::verbs {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

Operation transfer(Operation::Kind kind, Place place, const Strip& local, const Blocks& blocks,
                   std::ptrdiff_t stride) {
    const bool is_dense = blocks.is_dense(stride);
    return {kind, place, local, is_dense ? local.size() : blocks.size, stride};
}

Operation update(Place word, const AtomicRequest& request, void* fetched) {
    const Strip result(fetched, fetched != nullptr ? request.width : 0);
    return {Operation::Kind::atomic, word, result, request.width, 0, request};
}

Operation frames(Kind kind, std::uint8_t detail, Place place, const Strip& payload) {
    return {.kind = Operation::Kind::frames,
            .place = place,
            .local = payload,
            .frame = kind,
            .detail = detail};
}

}  // namespace

Lane::Lane(const Station& station, std::uint32_t number)
    : station_(station), number_(number), workshop_(station.device) {}

template <typename Action>
void Lane::guarded(Action action) {
    try {
        action();
    } catch (const std::exception&) {
        has_failed_ = true;
        for (auto& [pe, connection] : connections_) connection.close();
        station_.on_loss(exception_being_handled());
    }
}

Connection* Lane::find(int pe) {
    if (recent_ == nullptr || recent_->first != pe) {
        const auto found = connections_.find(pe);
        if (found == connections_.end()) return nullptr;
        recent_ = &*found;
    }
    return &recent_->second;
}

Connection& Lane::connection_to(int pe, Lock& lock) {
    if (Connection* const known = find(pe)) [[likely]] {
        return *known;
    }
    lock.unlock();
    station_.look_up(pe);
    lock.lock();
    const Connection::Means means{workshop_, station_.directory, station_.receives.get(),
                                  station_.atomics};
    const auto [entry, is_new] = connections_.try_emplace(pe, means, pe);
    Connection& connection = entry->second;
    if (has_failed_) {
        connection.close();
    } else if (is_new) {
        Greeting call =
            station_.device.greeting_for(connection.queue().pair(), Greeting::Role::caller);
        call.lane = number_;
        guarded([&] { station_.greet(pe, call); });
    }
    return connection;
}

Receipt Lane::issue(int pe, std::span<const Operation> operations) {
    const std::thread::id self = std::this_thread::get_id();
    if (number_ != 0 && !was_last_used_by(self)) user_.store(self, relaxed);
    Lock lock(mutex_);
    Connection& connection = connection_to(pe, lock);
    Receipt receipt{UINT64_MAX, false, true};  // if the lane fails, it never completes
    guarded([&] {
        if (workshop_.chained == 0 && connection.queue().is_behind()) poll();
        Receipt all = connection.issue(operations.front());
        for (const Operation& each : operations.subspan(1)) {
            all = Connection::joined(all, connection.issue(each));
        }
        const Operation& last = operations.back();
        const bool is_unanswered = last.kind == Operation::Kind::write ||
                                   (last.kind == Operation::Kind::atomic && last.local.size() == 0);
        const bool is_streaming =
            operations.size() == 1 && is_unanswered && !connection.has_backlog();
        is_streaming_.store(is_streaming, relaxed);
        tend(connection);
        if (!is_streaming || !connection.queue().is_behind()) workshop_.ring();
        receipt = all;
    });
    return receipt;
}

/// Follows whatever may have given a connection requests, or left it short of something.
void Lane::tend(Connection& connection) {
    if (!std::exchange(connection.is_listed_as_busy, true)) busy_.push_back(&connection);
    if (!connection.is_starved()) [[likely]] {
        return;
    }
    if (!std::exchange(connection.is_listed_as_starved, true)) starved_.push_back(&connection);
    release_buffers();
}

void Lane::release_buffers() {
    std::erase_if(busy_, [](Connection* each) {
        each->release_buffers();
        each->is_listed_as_busy = !each->queue().is_idle();
        return !each->is_listed_as_busy;
    });
}

/// In the order in which they came, until one is short again. That one goes to the back.
void Lane::feed_starved() {
    while (!starved_.empty()) {
        Connection& first = *starved_.front();
        starved_.pop_front();
        first.is_listed_as_starved = false;
        first.pump();
        tend(first);
        if (first.is_starved()) return;
    }
}

Receipt Lane::put(Remote dest, const void* source, const Blocks& blocks,
                  const std::optional<Signal>& signal) {
    const Strip data(source, blocks.size, blocks.count, blocks.source_stride);
    if (data.size() == 0)
        return signal ? atomic({dest.pe, signal->place}, signal->update, nullptr) : Receipt{};
    const Operation write =
        transfer(Operation::Kind::write, dest.place, data, blocks, blocks.dest_stride);
    if (dest.place.region >= region_limit) {
        if (signal || write.block != data.size()) {
            fail(Fault::misuse, "a lent buffer takes only plain puts");
        }
        return issue(dest.pe, std::array{frames(Kind::put, 0, dest.place, data)});
    }
    if (!signal) return issue(dest.pe, {&write, 1});
    // The signal is a request of its own, which cannot overtake any byte of the write.
    return issue(dest.pe, std::array{write, update(signal->place, signal->update, nullptr)});
}

Receipt Lane::get(void* dest, Remote source, const Blocks& blocks) {
    const Strip room(dest, blocks.size, blocks.count, blocks.dest_stride);
    if (room.size() == 0) return {};
    if (const std::byte* const same = station_.constants.at(source.place.region)) {
        copy_blocks(dest, same + source.place.offset, blocks);
        return {};
    }
    return issue(source.pe, std::array{transfer(Operation::Kind::read, source.place, room, blocks,
                                                blocks.source_stride)});
}

Receipt Lane::atomic(Remote word, const AtomicRequest& request, void* fetched) {
    if (request.op == AtomicOp::load && fetched == nullptr) return {};
    if (station_.constants.at(word.place.region) != nullptr)
        return get(fetched, word, {request.width});
    return issue(word.pe, std::array{update(word.place, request, fetched)});
}

// Operations start in order, so the last one's receipt stands for all.
Receipt Lane::put_patch(Remote tensor, const Patch& patch, const void* packed) {
    Receipt last;
    patch.for_each_part(frame_payload - sizeof patch, [&](const Patch& part, std::size_t done) {
        Operation frame =
            frames(Kind::patch_put, 0, tensor.place,
                   {static_cast<const std::byte*>(packed) + done, part.packed_size()});
        frame.head = raw_bytes(part);
        last = issue(tensor.pe, {&frame, 1});
    });
    return last;
}

bool Lane::try_send(int pe, Handler id, std::span<const std::byte> head,
                    std::span<const std::byte> body) {
    {
        const Lock lock(mutex_);
        const Connection* const connection = find(pe);
        if (connection != nullptr && connection->is_congested()) return false;
    }
    Operation message =
        frames(Kind::message, static_cast<std::uint8_t>(id), {}, {body.data(), body.size()});
    message.head = head;
    issue(pe, {&message, 1});
    return true;
}

void Lane::fence(int pe) {
    const Lock lock(mutex_);
    if (Connection* const connection = find(pe)) connection->issue({Operation::Kind::fence});
}

void Lane::hurry(int pe, Ticket ticket, Completion completion) {
    if (ticket == 0) return;
    const Lock lock(mutex_);
    is_streaming_.store(false, relaxed);
    guarded([&] {
        Connection& connection = *find(pe);
        connection.hurry(ticket, completion);
        tend(connection);
        workshop_.ring();
    });
}

bool Lane::is_done(int pe, Ticket ticket, Completion completion) {
    if (ticket == 0) return true;
    const Lock lock(mutex_);
    const Connection& connection = *find(pe);
    if (connection.is_done(ticket, completion)) return true;
    guarded([&] {
        if (poll()) station_.arrivals.ring();
    });
    return connection.is_done(ticket, completion);
}

void Lane::cancel(int pe) noexcept {
    const Lock lock(mutex_);
    if (Connection* const connection = find(pe)) connection->close();
}

Effort Lane::effort() {
    const Lock lock(mutex_);
    return workshop_.effort;
}

void Lane::take_answer(int pe, const Greeting& answer) {
    const Lock lock(mutex_);
    guarded([&] {
        Connection* const connection = find(pe);
        if (connection == nullptr) fail(Fault::broken, name_of(pe, answer), " answers no call");
        connection->open(answer);
        connection->pump();
        tend(*connection);
        workshop_.ring();
    });
    station_.arrivals.ring();
}

bool Lane::try_poll() {
    const Lock lock(mutex_, std::try_to_lock);
    bool has_moved = false;
    if (lock) guarded([&] { has_moved = poll(); });
    return has_moved;
}

bool Lane::arm_and_poll() {
    const Lock lock(mutex_);
    is_streaming_.store(false, relaxed);
    bool has_moved = false;
    guarded([&] {
        workshop_.completions.arm();
        has_moved = poll();
    });
    return has_moved;
}

bool Lane::poll() {
    const bool has_moved = workshop_.completions.drain([&](const ibv_wc& each) { take(each); });
    if (has_moved) feed_starved();
    workshop_.ring();
    return has_moved;
}

void Lane::take(const ibv_wc& completion) {
    const bool is_reply = ReceiveQueue::is_receive(completion);
    const bool has_failed = completion.status != IBV_WC_SUCCESS;
    if (has_failed_) return;
    Header reply{};
    if (is_reply) {
        if (has_failed) fail(Fault::broken, station_.device.explain(completion, "a peer"));
        std::memcpy(&reply, station_.receives.message_of(completion).data(), sizeof reply);
        station_.receives.give_back(completion);
    }
    Connection* const connection =
        find(is_reply ? static_cast<int>(reply.region) : WorkQueue::pe_of(completion));
    if (connection != nullptr && !connection->queue().is_open()) return;
    if (connection == nullptr || connection->queue().pair().qp_num != completion.qp_num ||
        (is_reply && (completion.byte_len != sizeof reply || reply.kind != Kind::reply))) {
        fail(Fault::broken, station_.device.name(), " has received a reply that no PE would send");
    }
    if (has_failed) fail(Fault::broken, station_.device.explain(completion, connection->name()));
    if (is_reply) {
        connection->take_reply(reply.offset);
    } else {
        connection->take_completion(completion);
    }
    if (connection->is_listed_as_starved) return;  // it must wait its turn
    connection->pump();
    tend(*connection);
}

bool Lane::drain() {
    const Lock lock(mutex_);
    bool is_drained = true;
    guarded([&] {
        release_buffers();
        poll();
        for (auto& [pe, connection] : connections_) {
            is_drained = is_drained && (connection.is_idle() || !connection.queue().is_open());
        }
    });
    return is_drained;
}

}  // namespace isomem::verbs
