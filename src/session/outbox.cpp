#include "session/outbox.hpp"

#include <cstring>

#include "base/helper_thread.hpp"
#include "base/log.hpp"

namespace isomem::session {
namespace {

constexpr std::size_t message_size = 7 * kib;  // several fit a transport's queue

}  // namespace

Encoded::Encoded(Command command, std::string_view name, std::span<const Value> values) {
    command.name_size = static_cast<std::uint32_t>(name.size());
    command.values = values.size();
    const auto for_each_part = [&](auto visit) {
        visit(&command, sizeof command);
        visit(name.data(), name.size());
        for (const Value& each : values) {
            visit(&each.form, sizeof each.form);
            if (has_bytes(command.op, each.form)) visit(each.data.get(), each.form.size);
        }
    };
    std::size_t size = 0;
    for_each_part(
        [&](const void* /*part*/, std::size_t bytes) { size = bytes_in(size + bytes, 1); });
    if (size > room_.size()) storage_ = allocate(size);
    bytes_ = {storage_ ? storage_.get() : room_.data(), size};
    std::byte* next = bytes_.data();
    for_each_part([&](const void* part, std::size_t bytes) {
        copy_bytes(next, part, bytes);
        next += bytes;
    });
}

void Encoded::set_number(Number number) {
    std::memcpy(bytes_.data() + offsetof(Command, number), &number, sizeof number);
}

Outbox::Outbox(const Link& link)
    : link_(link),
      backlogs_(static_cast<std::size_t>(link.workers())),
      thread_(start_helper("orders", [this] { pump(); })) {}

Outbox::~Outbox() {
    {
        const std::lock_guard lock(mutex_);
        is_stopping_ = true;
    }
    changed_.notify_one();
    thread_.join();
}

bool Outbox::try_send(int worker, std::span<const std::byte> bytes) {
    return link_.mailbox().try_tell(Link::orders, {Link::pe_of(worker), bytes});
}

void Outbox::post(int worker, const Encoded& command) {
    const std::span bytes = command.bytes();
    const std::lock_guard lock(mutex_);
    std::deque<Piece>& backlog = backlogs_[static_cast<std::size_t>(worker)];
    if (backlog.empty() && bytes.size() <= message_size && try_send(worker, bytes)) return;
    if (command.storage() || backlog.empty() || backlog.back().room < bytes.size()) {
        backlog.push_back(command.storage() ? Piece{command.storage(), bytes.size(), 0}
                                            : Piece{allocate(message_size), 0, message_size});
        if (pieces_++ == 0) changed_.notify_one();
        if (command.storage()) return;
    }
    Piece& last = backlog.back();
    copy_bytes(last.data.get() + last.size, bytes.data(), bytes.size());
    last.size += bytes.size();
    last.room -= bytes.size();
}

bool Outbox::send_some() {
    const std::lock_guard lock(mutex_);
    bool has_sent = false;
    for (int worker = 0; worker < link_.workers(); ++worker) {
        std::deque<Piece>& backlog = backlogs_[static_cast<std::size_t>(worker)];
        if (backlog.empty()) continue;
        Piece& first = backlog.front();
        const std::size_t size = std::min(first.size - first.sent, message_size);
        if (!try_send(worker, {first.data.get() + first.sent, size})) continue;
        has_sent = true;
        if ((first.sent += size) < first.size) continue;
        backlog.pop_front();
        --pieces_;
    }
    return has_sent || is_stopping_;
}

void Outbox::pump() {
    Runtime& runtime = link_.world().runtime();
    try {
        while (true) {
            std::unique_lock lock(mutex_);
            changed_.wait(lock, [&] { return pieces_ != 0 || is_stopping_; });
            if (is_stopping_) return;
            lock.unlock();
            runtime.waiter.until([&] { return send_some(); });
            runtime.routes.flush();
        }
    } catch (const std::exception& error) {
        link_.health().break_world(error.what());
    }
}

}  // namespace isomem::session
