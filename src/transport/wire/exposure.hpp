// What peers may touch on this PE, and the checks that keep them to it.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <unordered_map>

#include "transport/transport.hpp"
#include "transport/wire/frame.hpp"
#include "transport/wire/strip.hpp"

namespace isomem::wire {

class Exposure {
public:
    /// What a peer asks for, and what it is.
    struct Claim {
        Place place;
        std::uint64_t block;
        Spacing spacing;
        bool writes;
        bool same_program;
    };

    void expose(const Region& region) { regions_.at(region.id) = region; }
    void grow(RegionId id, std::size_t size) { regions_.at(id).size = size; }

    RegionId lend(std::span<std::byte> buffer);
    void withdraw(RegionId id) noexcept;

    /// Whether it was lent once, and is no longer. What is put there is thrown away.
    [[nodiscard]] bool is_withdrawn(RegionId id) const {
        return id >= region_limit && (id < next_loan_ || has_wrapped_) && find(id) == nullptr;
    }

    /// Fails unless every block lies in a region that allows the claim.
    [[nodiscard]] Strip resolve(const Claim& claim) const;

    /// The short way for a plain put. Null if resolve() must decide.
    [[nodiscard]] std::byte* find_writable(Place place, std::size_t size, bool same_program) const {
        if (place.region >= region_limit || (is_static(place.region) && !same_program))
            return nullptr;
        const Region& region = regions_[place.region];
        const bool fits = place.offset < region.size && size <= region.size - place.offset;
        return fits && region.writable ? region.base + place.offset : nullptr;
    }

    /// As NetworkOptions::halted.
    void watch(const std::uint32_t* halted) { halted_ = halted; }

    /// Gives the tensor's start. Fails unless the patch suits the header, and lies in its region.
    [[nodiscard]] std::byte* resolve(const Header& header, const Patch& patch,
                                     bool same_program) const;
    void apply(std::byte* tensor, const Patch& patch, const std::byte* packed) const {
        patch.into(tensor, patch.packed_at(packed), halted_).run();
    }

    /// Gives the earlier value. Fails unless the operation exists, and may be done on that word.
    [[nodiscard]] std::uint64_t execute_atomic(const Header& header, Operands operands,
                                               bool same_program) const;

    void set_handler(Handler id, MessageHandler handler) {
        handlers_.at(static_cast<std::size_t>(id)) = std::move(handler);
    }

    /// Fails if there is none of that number.
    [[nodiscard]] const MessageHandler& handler(std::size_t id) const;

private:
    [[nodiscard]] const Region* find(RegionId id) const;

    const std::uint32_t* halted_ = &never_halted;
    std::array<Region, region_limit> regions_{};
    std::unordered_map<RegionId, Region> loans_;
    RegionId next_loan_ = region_limit;
    bool has_wrapped_ = false;
    std::array<MessageHandler, static_cast<std::size_t>(Handler::count)> handlers_;
};

/// The bytes in all the blocks. Fails if there cannot be so many.
std::size_t checked_total(std::uint64_t block, std::uint64_t count);

}  // namespace isomem::wire
