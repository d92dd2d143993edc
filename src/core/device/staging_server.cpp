#include "core/device/staging_server.hpp"

#include <cstring>

#include "base/bytes.hpp"
#include "base/helper_thread.hpp"
#include "core/await.hpp"
#include "core/runtime.hpp"

namespace isomem::staging {
namespace {

void require_sound(bool is_sound) {
    if (!is_sound) fail(Fault::broken, "a PE has sent a malformed request to this PE's device");
}

bool is_atomic(const Request& request) {
    return request.action == Action::update || request.action == Action::fetch;
}

Piece piece_of(const Request& request) {
    const auto stride = static_cast<std::ptrdiff_t>(request.operand);
    return {{request.size, request.count, stride, stride}, 0, 0};
}

AtomicRequest atomic_of(const Request& request) {
    return {request.op, static_cast<std::uint8_t>(request.size), request.operand, request.expected};
}

}  // namespace

Server::Server(Runtime& runtime, Device& device, const DeviceWindow& window, std::byte* area)
    : runtime_(runtime),
      device_(device),
      window_(window),
      area_(runtime.routes.resolve(area, area_size, runtime.rank, Access::write).place),
      pin_(device.pin({area + asking_slots * slot_size, serving_slots * slot_size})),
      errands_(runtime.routes, runtime.routes.control_of(runtime.rank).presence.staging) {
    for (std::size_t at = 0; at < serving_slots; ++at) {
        buffers_[at].data = area + (asking_slots + at) * slot_size;
    }
    thread_ = start_deputy("staging", [this] { run(); });
}

void Server::stop() noexcept {
    errands_.close();
    if (thread_.joinable()) thread_.join();
}

void Server::take(int sender, const Header& header, std::span<const std::byte> requests) {
    const std::size_t waiting = errands_.add({sender, header, {requests.begin(), requests.end()}});
    require_sound(waiting <= window * static_cast<std::size_t>(runtime_.size) + 1);
}

void Server::run() noexcept {
    try {
        for (std::deque<Message> messages; !(messages = errands_.await()).empty();) {
            for (; !messages.empty(); messages.pop_front()) {
                // The network brings the next piece while the device takes this one.
                begin_fetch(messages[0]);
                if (messages.size() > 1) begin_fetch(messages[1]);
                const Message& message = messages.front();
                execute(message);
                runtime_.health.bell().ring();  // its arrival woke the waiters too early
                post(runtime_, message.sender, {message.header.ticket, 1}, {});
            }
            runtime_.routes.flush();
        }
    } catch (const std::exception&) {
        runtime_.sentinel.note_failure(exception_being_handled());
    }
}

Server::Job Server::next_job(std::span<const std::byte>& requests) const {
    const auto request = take_first<Request>(requests);
    require_sound(request.size != 0 && request.size <= slot_size && request.count != 0 &&
                  request.size * request.count <= slot_size);
    std::optional<Patch> patch;
    std::int64_t to_last = 0;
    if (request.has_patch != 0) {
        patch = take_first<Patch>(requests);
        require_sound(window_.covers(request.offset, patch->checked_reach()) &&
                      !is_atomic(request) && request.count == 1 &&
                      request.size == patch->packed_size() &&
                      request.offset % size_of(patch->type) == 0);
    } else if (is_atomic(request)) {
        require_sound(request.op <= AtomicOp::bit_xor && (request.size == 4 || request.size == 8) &&
                      request.offset % request.size == 0);
    } else {
        require_sound(!__builtin_mul_overflow(
            request.count - 1, static_cast<std::int64_t>(request.operand), &to_last));
    }
    require_sound(window_.covers(request.offset, request.size) &&
                  window_.covers(request.offset + to_last, request.size));
    require_sound(request.action < Action::put || requests.empty());
    return {request, patch, window_.base + request.offset};
}

Remote Server::slot_of(const Message& message) const {
    require_sound(message.header.slot < asking_slots);
    return {message.sender, area_ + message.header.slot * slot_size};
}

void Server::settle(Buffer& buffer) {
    const Receipt receipt = std::exchange(buffer.receipt, {});
    if (receipt.is_locally_complete && !receipt.is_congested) return;
    const Completion completion = receipt.is_congested ? Completion::remote : Completion::local;
    await_ticket(runtime_.waiter, runtime_.routes.transport_to(buffer.pe), buffer.pe,
                 receipt.ticket, completion);
}

/// A message takes one at most, and at most two messages are under way.
Server::Buffer& Server::next_buffer() {
    Buffer& buffer = buffers_[turn_++ % buffers_.size()];
    settle(buffer);
    return buffer;
}

void Server::begin_fetch(Message& message) {
    std::span<const std::byte> requests = message.requests;
    const Request request = next_job(requests).request;
    if (request.action != Action::put || message.fetched != nullptr) return;
    Buffer& buffer = next_buffer();
    Transport& transport = runtime_.routes.transport_to(message.sender);
    buffer.pe = message.sender;
    buffer.receipt = transport.get(buffer.data, slot_of(message), {piece_of(request).bytes()});
    transport.flush();
    message.fetched = &buffer;
}

void Server::execute(const Message& message) {
    for (std::span rest(message.requests); !rest.empty();) {
        const bool is_first = rest.size() == message.requests.size();
        const Job job = next_job(rest);
        const Request& request = job.request;
        require_sound(request.action < Action::put || is_first);
        if (request.action == Action::inline_put) {
            const std::size_t bytes = piece_of(request).bytes();
            require_sound(bytes <= rest.size());
            store(job, rest.data());
            rest = rest.subspan(bytes);
        } else if (request.action == Action::update) {
            device_.atomic(job.address, atomic_of(request));
        } else if (request.action == Action::put) {
            require_sound(message.fetched != nullptr);
            settle(*message.fetched);
            store(job, message.fetched->data);
        } else {
            require_sound(request.action == Action::get || request.action == Action::fetch);
            answer(message, job);
        }
        order_stores();
    }
}

void Server::store(const Job& job, const std::byte* packed) {
    if (!job.patch) return device_.copy(job.address, packed, piece_of(job.request).unpacking());
    device_.move(
        job.patch->into(job.address, job.patch->packed_at(packed), runtime_.health.halted()));
}

void Server::answer(const Message& message, const Job& job) {
    const auto& [request, patch, address] = job;
    Buffer& buffer = next_buffer();
    std::size_t bytes = sizeof(std::uint64_t);
    if (request.action == Action::fetch) {
        const std::uint64_t earlier = device_.atomic(address, atomic_of(request));
        std::memcpy(buffer.data, &earlier, bytes);
    } else if (patch) {
        device_.move(patch->out_of(address, patch->packed_at(buffer.data)));
        bytes = request.size;
    } else {
        const Piece piece = piece_of(request);
        device_.copy(buffer.data, address, piece.packing());
        bytes = piece.bytes();
    }
    Transport& transport = runtime_.routes.transport_to(message.sender);
    buffer.pe = message.sender;
    buffer.receipt = transport.put(slot_of(message), buffer.data, {bytes}, std::nullopt);
    transport.fence(message.sender);
}

}  // namespace isomem::staging
