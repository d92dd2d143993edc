// A call to a transport as data, so that it can be made later.
#pragma once

#include <optional>
#include <random>
#include <vector>

#include "transport/transport.hpp"

namespace isomem::reorder {

struct Operation {
    /// A `signal` is the atomic that follows a put which was cut into pieces.
    enum class Kind { put, get, atomic, signal, patch, message };

    Kind kind;
    Remote remote;
    const void* source = nullptr;  ///< the caller's, until keep_source()
    void* result = nullptr;
    Blocks blocks{0};
    std::optional<Signal> signal{};
    AtomicRequest request{};
    std::shared_ptr<const Patch> patch{};
    Handler handler{};
    std::vector<std::byte> copy{};  ///< of the source, or of the message

    [[nodiscard]] std::size_t bytes() const { return blocks.size * blocks.count; }
    [[nodiscard]] bool is_write() const { return kind != Kind::get && kind != Kind::message; }
    [[nodiscard]] bool uses_callers_memory() const {
        return source != nullptr || result != nullptr;
    }

    void keep_source();

    /// Gives nothing for a message that found no room. `copy` must last until it is complete.
    [[nodiscard]] std::optional<Receipt> pass_to(Transport& transport) const;
};

/// Up to four puts and then their signal, which together do what the one does.
std::vector<Operation> cut_up(const Operation& put, std::mt19937_64& random);

}  // namespace isomem::reorder
