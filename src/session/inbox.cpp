#include "session/inbox.hpp"

#include <algorithm>

namespace isomem::session {

bool Inbox::has_more() {
    return taken_ < message_.size() ||
           link_.mailbox().has_news(Link::orders, Link::pe_of(Link::controller));
}

void Inbox::read(void* dest, std::size_t size) {
    for (std::size_t done = 0; done < size;) {
        if (taken_ == message_.size()) {
            link_.await([&] { return has_more(); }, true);
            message_ = link_.mailbox().listen(Link::orders, Link::pe_of(Link::controller), nullptr);
            taken_ = 0;
        }
        const std::size_t part = std::min(size - done, message_.size() - taken_);
        copy_bytes(static_cast<std::byte*>(dest) + done, message_.data() + taken_, part);
        taken_ += part;
        done += part;
    }
}

void Inbox::take(Order& order) {
    read(static_cast<Command*>(&order), sizeof(Command));
    order.name.resize(order.name_size);
    read(order.name.data(), order.name.size());
    order.arguments.assign(order.values, {});
    for (Value& each : order.arguments) {
        read(&each.form, sizeof each.form);
        const Kind kind = each.form.kind;
        if (!has_bytes(order.op, each.form) ||
            (kind != Kind::string && kind != Kind::bytes && kind != Kind::tensor))
            continue;
        each.data = allocate(each.form.size);
        read(each.data.get(), each.form.size);
    }
}

void Inbox::notify(const Notice& notice, std::span<const std::byte> bytes) const {
    std::vector<std::byte> message(sizeof notice + bytes.size());
    copy_bytes(message.data(), &notice, sizeof notice);
    copy_bytes(message.data() + sizeof notice, bytes.data(), bytes.size());
    link_.mailbox().tell(Link::orders, {Link::pe_of(Link::controller), message});
}

}  // namespace isomem::session
