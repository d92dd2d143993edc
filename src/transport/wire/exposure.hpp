// What peers may touch on this PE, and the checks that keep them to it.
#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>

#include "base/spin_lock.hpp"
#include "kernels/reduce.hpp"
#include "transport/transport.hpp"
#include "transport/wire/frame.hpp"
#include "transport/wire/strip.hpp"

namespace isomem::wire {

/// Whether only PEs that run the same program share the region.
constexpr bool is_static(RegionId id) { return id >= variables_region && id < control_region; }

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

    /// Makes sums exclude those that reach this PE by another way.
    void share_accumulation(SpinLock* lock) { accumulating_ = lock; }

    /// Fails unless the header names a type, and a whole number of its elements.
    static const Reducer& sum_for(const Header& header);
    void accumulate(const Reducer& sum, std::byte* dest, std::span<const std::byte> addends) const;

    /// Gives the earlier value. Fails unless the operation exists, and may be done on that word.
    [[nodiscard]] std::uint64_t execute_atomic(const Header& header, Operands operands,
                                               bool same_program) const;

    void set_handler(Handler id, MessageHandler handler) {
        handlers_.at(static_cast<std::size_t>(id)) = std::move(handler);
    }

    /// Fails if there is none of that number.
    [[nodiscard]] const MessageHandler& handler(std::size_t id) const;

private:
    SpinLock* accumulating_ = nullptr;
    [[nodiscard]] const Region* find(RegionId id) const;

    std::array<Region, region_limit> regions_{};
    std::unordered_map<RegionId, Region> loans_;
    RegionId next_loan_ = region_limit;
    bool has_wrapped_ = false;
    std::array<MessageHandler, static_cast<std::size_t>(Handler::count)> handlers_;
};

/// The bytes in all the blocks. Fails if there cannot be so many.
std::size_t checked_total(std::uint64_t block, std::uint64_t count);

}  // namespace isomem::wire
