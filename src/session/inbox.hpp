// A worker's end of its stream of commands, and its way of answering.
#pragma once

#include <string>
#include <vector>

#include "session/link.hpp"
#include "session/protocol.hpp"

namespace isomem::session {

struct Order : Command {
    std::string name = {};
    std::vector<Value> arguments = {};
};

class Inbox {
public:
    explicit Inbox(const Link& link) : link_(link) {}

    /// Whether take() would not sleep until the controller sends more.
    [[nodiscard]] bool has_more();

    /// The order's memory is used again.
    void take(Order& order);

    /// With the bytes, if `bytes` has any.
    void notify(const Notice& notice, std::span<const std::byte> bytes = {}) const;

private:
    void read(void* dest, std::size_t size);

    const Link& link_;
    std::vector<std::byte> message_;
    std::size_t taken_ = 0;
};

}  // namespace isomem::session
