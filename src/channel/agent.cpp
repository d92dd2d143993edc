#include "channel/agent.hpp"

#include <cstring>

#include "base/bytes.hpp"
#include "base/helper_thread.hpp"
#include "channel/hub.hpp"
#include "device/pieces.hpp"

namespace isomem::channel {
namespace {

bool writes(const Header& header) {
    return header.kind == Kind::put || header.kind == Kind::signal;
}

bool fits(const Memory& memory, const Header& header, std::span<const std::byte> body) {
    if (!memory.is_writable) return false;
    if (header.kind == Kind::signal)
        return memory.size >= sizeof(std::uint64_t) && is_aligned(memory.address, 8);
    return header.rows != 0 && header.width <= body.size() &&
           header.width * header.rows == body.size() && header.offset <= memory.size &&
           extent_of(header.width, header.rows, header.pitch) <= memory.size - header.offset;
}

void write_to(const Memory* memory, int sender, const Header& header,
              std::span<const std::byte> body) {
    if (memory == nullptr || !fits(*memory, header, body))
        fail(Fault::broken, "PE ", sender, " has sent data for memory that is not open to it");
    if (header.kind == Kind::signal) {
        memory->holder->atomic(memory->address, one_more);
    } else {
        const Piece rows{
            {header.width, header.rows, static_cast<std::ptrdiff_t>(header.pitch)}, 0, 0};
        memory->holder->copy(memory->address + header.offset, body.data(), rows.unpacking());
    }
}

}  // namespace

Agent::Agent(Hub& hub)
    : hub_(hub),
      errands_(hub.runtime.routes,
               hub.runtime.routes.control_of(hub.runtime.rank).presence.channels) {
    hub.runtime.routes.set_handler(Handler::channels, [door = door_](int sender, auto message) {
        const std::lock_guard lock(door->mutex);
        if (door->agent != nullptr) door->agent->receive(sender, message);
    });
    thread_ = start_helper("channels", [this] { run(); });
    const std::lock_guard lock(door_->mutex);
    door_->agent = this;
}

void Agent::stop() noexcept {
    {
        const std::lock_guard lock(door_->mutex);
        door_->agent = nullptr;
    }
    errands_.close();
    if (thread_.joinable()) thread_.join();
    hub_.post.close();
}

void Agent::nudge() { errands_.add({0, {Kind::retry}, {}}); }

/// The caller holds the door's lock.
void Agent::receive(int sender, std::span<const std::byte> message) {
    auto body = message;
    const auto header = take_first<Header>(body);
    if (header.kind == Kind::ack) return hub_.post.take_ack(sender, header.number);
    if (writes(header)) {
        // A signal must not pass a put that waits for the GPU.
        std::size_t& deferred = door_->deferred[sender];
        const Memory::Use memory = hub_.exports.find(header.memory);
        if (deferred == 0 && memory.get() != nullptr && !memory.get()->holder->is_gpu())
            return write_to(memory.get(), sender, header, body);
        ++deferred;
    }
    errands_.add({sender, header, {body.begin(), body.end()}});
}

void Agent::run() noexcept {
    using namespace std::chrono_literals;
    while (!errands_.is_closed()) {
        try {
            const bool has_sent_all = hub_.post.retry();
            if (!has_sent_all) std::this_thread::sleep_for(200us);
            for (const Message& message : has_sent_all ? errands_.await() : errands_.take_all()) {
                execute(message);
                hub_.runtime.health.bell().ring_surely();
            }
        } catch (const std::exception& error) {
            hub_.report(Fault::broken, "registered memory", error.what());
            return;
        }
    }
}

void Agent::execute(const Message& message) {
    const auto& [sender, header, body] = message;
    switch (header.kind) {
        case Kind::put:
        case Kind::signal: {
            write_to(hub_.exports.find(header.memory).get(), sender, header, body);
            const std::lock_guard lock(door_->mutex);
            --door_->deferred[sender];
            return;
        }
        case Kind::sync:
            return hub_.post.send(sender, {.kind = Kind::ack, .number = header.number});
        case Kind::import: return hub_.exports.grant(sender, header);
        case Kind::grant: return hub_.imports.take_grant(header, body);
        case Kind::revoke: return hub_.imports.revoke(header);
        case Kind::release: return hub_.exports.release(sender, header);
        case Kind::forgo: return hub_.exports.drop_entrusted(header.memory);
        case Kind::retry: return;
        case Kind::ack: break;
    }
    fail(Fault::broken, "PE ", sender, " has sent a malformed message");
}

}  // namespace isomem::channel
