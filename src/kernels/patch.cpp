#include "kernels/patch.hpp"

#include "kernels/convert.hpp"

namespace isomem {

std::size_t Patch::checked_reach() const {
    const auto require = [](bool is_sound) {
        if (!is_sound) fail(Fault::broken, "a malformed part of a tensor");
    };
    constexpr std::size_t most = std::size_t{1} << 48;
    require(is_tensor_element(type) && goes_into(packed_type, type) && adds <= 1 && locks < most);
    std::size_t bytes = size_of(type);
    for (std::size_t axis = 0; axis < most_axes; ++axis) {
        require(!__builtin_mul_overflow(bytes, shape[axis], &bytes) && bytes <= locks &&
                tile[axis] != 0 && tile[axis] < most && box.offsets[axis] < shape[axis] &&
                box.counts[axis] != 0 && box.counts[axis] <= shape[axis] - box.offsets[axis]);
    }
    return locks + volume(grid_of(shape, tile));
}

Patch Patch::part(const Box& within) const {
    Patch made = *this;
    made.box = {box.offsets + within.offsets, within.counts};
    return made;
}

Move Patch::into(std::byte* tensor, const Strided& source, const std::uint32_t* halted) const {
    Move move{box.counts, Strided::packed(tensor, type, shape).from(box.offsets), source};
    if (adds != 0) move.adds = {tensor + locks, halted, grid_of(shape, tile), tile, box.offsets};
    return move;
}

Move Patch::out_of(std::byte* tensor, const Strided& dest) const {
    return {box.counts, dest, Strided::packed(tensor, type, shape).from(box.offsets)};
}

}  // namespace isomem
