#include "transport/wire/exposure.hpp"

#include "base/error.hpp"

namespace isomem::wire {

std::size_t checked_total(std::uint64_t block, std::uint64_t count) {
    // More than any address space, yet the positions in a send queue cannot wrap around.
    constexpr std::uint64_t most = std::uint64_t{1} << 48;
    std::uint64_t total = 0;
    if (count == 0 || (block == 0 && count != 1) || __builtin_mul_overflow(block, count, &total) ||
        total > most) {
        fail(Fault::broken, "a transfer of ", count, " blocks of ", block, " bytes");
    }
    return total;
}

RegionId Exposure::lend(std::span<std::byte> buffer) {
    RegionId id = 0;
    do {
        id = next_loan_++;
        if (next_loan_ == 0) {
            next_loan_ = region_limit;
            has_wrapped_ = true;
        }
    } while (find(id) != nullptr);
    loans_.emplace(id, Region{id, buffer.data(), buffer.size(), buffer.size()});
    return id;
}

void Exposure::withdraw(RegionId id) noexcept { loans_.erase(id); }

const Region* Exposure::find(RegionId id) const {
    if (id < region_limit) return regions_[id].base != nullptr ? &regions_[id] : nullptr;
    const auto found = loans_.find(id);
    return found != loans_.end() ? &found->second : nullptr;
}

Strip Exposure::resolve(const Claim& claim) const {
    const auto [id, offset] = claim.place;
    const auto [count, stride] = claim.spacing;
    const Region* const region = find(id);
    if (region == nullptr || (is_static(id) && !claim.same_program)) {
        fail(Fault::broken, "an access to region ", id, ", which is not open to it");
    }
    if (claim.writes && !region->writable) {
        fail(Fault::broken, "a write to region ", id, ", which is read-only");
    }
    checked_total(claim.block, count);
    const auto step = static_cast<std::uint64_t>(stride);
    std::uint64_t to_last = 0;
    if (offset > region->size || claim.block > region->size - offset ||
        __builtin_mul_overflow(count - 1, stride < 0 ? -step : step, &to_last) ||
        to_last > (stride < 0 ? offset : region->size - offset - claim.block)) {
        fail(Fault::broken, "an access at offset ", offset, " that leaves region ", id, " of ",
             region->size, " bytes");
    }
    return {region->base + offset, claim.block, count, stride};
}

std::byte* Exposure::resolve(const Header& header, const Patch& patch, bool same_program) const {
    const std::size_t reach = patch.checked_reach();
    const bool writes = header.kind == Kind::patch_put;
    if (header.size != patch.packed_size() || header.region >= region_limit ||
        (!writes && (header.size > longest_patch_get || patch.packed_type != patch.type))) {
        fail(Fault::broken, "a part of a tensor of ", header.size, " bytes in region ",
             header.region);
    }
    return resolve({{header.region, header.offset}, reach, {1, 0}, writes, same_program}).base();
}

std::uint64_t Exposure::execute_atomic(const Header& header, Operands operands,
                                       bool same_program) const {
    const auto op = static_cast<AtomicOp>(header.detail);
    if (op > AtomicOp::bit_xor || (header.size != 4 && header.size != 8)) {
        fail(Fault::broken, "atomic operation ", header.detail, " on ", header.size, " bytes");
    }
    if (header.region >= region_limit) {
        fail(Fault::broken, "an access to region ", header.region, " that is not a put");
    }
    const Claim claim{
        {header.region, header.offset}, header.size, {1, 0}, op != AtomicOp::load, same_program};
    std::byte* const word = resolve(claim).base();
    if (reinterpret_cast<std::uintptr_t>(word) % header.size != 0) {
        fail(Fault::broken, "an atomic operation at the unaligned offset ", header.offset);
    }
    std::uint64_t earlier = 0;
    apply_atomic({op, static_cast<std::uint8_t>(header.size), operands.operand, operands.expected},
                 word, &earlier);
    return earlier;
}

const MessageHandler& Exposure::handler(std::size_t id) const {
    if (id >= handlers_.size() || !handlers_[id]) {
        fail(Fault::broken, "a message for handler ", id, ", which does not exist");
    }
    return handlers_[id];
}

}  // namespace isomem::wire
