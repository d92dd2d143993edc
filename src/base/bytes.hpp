// Plain values as the bytes of a message.
#pragma once

#include <cstring>
#include <span>

#include "base/error.hpp"

namespace isomem {

template <typename Value>
std::span<const std::byte> raw_bytes(const Value& value) {
    return std::as_bytes(std::span(&value, 1));
}

/// Takes a value off the front of a peer's message.
template <typename Value>
Value take_first(std::span<const std::byte>& message) {
    Value value{};
    if (message.size() < sizeof value)
        fail(Fault::broken, "a PE has sent a malformed message, which is too short");
    std::memcpy(&value, message.data(), sizeof value);
    message = message.subspan(sizeof value);
    return value;
}

}  // namespace isomem
