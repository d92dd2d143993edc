#include "kernels/move.hpp"

#include <isomem/tensor/locks.hpp>

#include "base/cpu.hpp"
#include "kernels/convert.hpp"

namespace isomem {
namespace {

/// A shorter run is not worth a call of a vector loop, so such runs are gathered first.
constexpr std::size_t shortest_run = 16;

/// A sum locks so many tiles of a row at once, since memory is quicker along rows than by tiles.
constexpr std::size_t tiles_locked_together = 64;

std::ptrdiff_t signed_size(std::size_t size) { return static_cast<std::ptrdiff_t>(size); }

void run_gathered(const Move& move, RunLoop loop, std::byte* dest, const std::byte* source,
                  const Blocks& runs) {
    constexpr std::size_t most = 256;
    alignas(cache_line) std::array<std::byte, most * sizeof(double)> given;
    alignas(cache_line) std::array<std::byte, most * sizeof(double)> made;
    const std::size_t in = runs.size * size_of(move.source.type);
    const std::size_t out = runs.size * size_of(move.dest.type);
    for (std::size_t first = 0; first < runs.count; first += most / runs.size) {
        const std::size_t count = std::min(most / runs.size, runs.count - first);
        std::byte* const to = dest + signed_size(first) * runs.dest_stride;
        copy_blocks(given.data(), source + signed_size(first) * runs.source_stride,
                    {in, count, signed_size(in), runs.source_stride});
        if (move.adds)
            copy_blocks(made.data(), to, {out, count, signed_size(out), runs.dest_stride});
        loop(made.data(), given.data(), count * runs.size);
        copy_blocks(to, made.data(), {out, count, runs.dest_stride, signed_size(out)});
    }
}

void run_by(const Move& move, RunLoop loop) {
    const Planes planes = move.planes();
    const Blocks& runs = planes.blocks;
    planes.for_each([&](std::byte* dest, const std::byte* source) {
        if (runs.size < shortest_run && runs.count > 1)
            return run_gathered(move, loop, dest, source, runs);
        for (std::ptrdiff_t run = 0; run < signed_size(runs.count); ++run)
            loop(dest + run * runs.dest_stride, source + run * runs.source_stride, runs.size);
    });
}

void add_by_bands(const Move& move, const Tiles& tiles) {
    const RunLoop loop = adder(move.dest.type, move.source.type);
    const Box covered = tiles_under({tiles.origin, move.counts}, tiles.tile);
    Extents band = all_ones;
    band[last_axis] = tiles_locked_together;
    for_each_index({{}, grid_of(covered.counts, band)}, [&](Extents index) {
        Box part{};
        std::size_t width = 0;
        for (std::size_t axis = 0; axis < most_axes; ++axis) {
            width = std::min(band[axis], covered.counts[axis] - index[axis] * band[axis]);
            index[axis] = covered.offsets[axis] + index[axis] * band[axis];
            const std::size_t origin = tiles.origin[axis];
            const std::size_t end = (index[axis] + width) * tiles.tile[axis] - origin;
            part.offsets[axis] = std::max(index[axis] * tiles.tile[axis], origin) - origin;
            part.counts[axis] = std::min(end, move.counts[axis]) - part.offsets[axis];
        }
        const device::detail::TileLocks locks(
            reinterpret_cast<device::Byte*>(tiles.locks) + position_of(index, tiles.grid), width,
            tiles.halted);
        if (locks.are_held()) run_by(move.part(part), loop);
    });
}

void fill_with_zeros(const Strided& dest, const Extents& counts) {
    Move{counts, dest, dest}.copy_by([](std::byte* to, const std::byte* /*same*/, Blocks blocks) {
        for (std::ptrdiff_t block = 0; block < signed_size(blocks.count); ++block)
            std::memset(to + block * blocks.dest_stride, 0, blocks.size);
    });
}

}  // namespace

Strided Strided::packed(const void* data, Element type, const Extents& counts) {
    Strided made{static_cast<std::byte*>(const_cast<void*>(data)), type, {}};
    std::size_t step = size_of(type);
    for (std::size_t axis = most_axes; axis-- != 0; step *= counts[axis])
        made.steps[axis] = signed_size(step);
    return made;
}

Strided Strided::from(const Extents& index) const {
    std::ptrdiff_t distance = 0;
    for (std::size_t axis = 0; axis < most_axes; ++axis)
        distance += signed_size(index[axis]) * steps[axis];
    return {data + distance, type, steps};
}

bool Strided::is_packed(const Extents& counts) const {
    const Strided tight = packed(data, type, counts);
    for (std::size_t axis = 0; axis < most_axes; ++axis) {
        if (counts[axis] != 1 && steps[axis] != tight.steps[axis]) return false;
    }
    return true;
}

std::span<std::byte> Strided::reach(const Extents& counts) const {
    std::ptrdiff_t below = 0;
    std::ptrdiff_t above = signed_size(size_of(type));
    for (std::size_t axis = 0; axis < most_axes; ++axis)
        (steps[axis] < 0 ? below : above) += signed_size(counts[axis] - 1) * steps[axis];
    return {data + below, data + above};
}

Move Move::part(const Box& box) const {
    Move made{box.counts, dest.from(box.offsets), source.from(box.offsets), adds};
    if (made.adds) made.adds->origin = made.adds->origin + box.offsets;
    return made;
}

Planes Move::planes() const {
    // Level 0 is the run. Each axis either continues the outermost level so far, or adds one.
    Planes made{{}, all_ones, {dest.data, dest.type, {}}, {source.data, source.type, {}}};
    std::array<std::size_t, most_axes + 1> lengths{1};
    std::array<std::ptrdiff_t, most_axes + 1> to{signed_size(size_of(dest.type))};
    std::array<std::ptrdiff_t, most_axes + 1> from{signed_size(size_of(source.type))};
    std::size_t level = 0;
    for (std::size_t axis = most_axes; axis-- != 0;) {
        if (counts[axis] == 1) continue;
        if (dest.steps[axis] == to[level] * signed_size(lengths[level]) &&
            source.steps[axis] == from[level] * signed_size(lengths[level])) {
            lengths[level] *= counts[axis];
        } else {
            lengths[++level] = counts[axis];
            to[level] = dest.steps[axis];
            from[level] = source.steps[axis];
        }
    }
    made.blocks = {lengths[0], level != 0 ? lengths[1] : 1, to[1], from[1]};
    for (std::size_t outer = 2; outer <= level; ++outer) {
        const std::size_t axis = most_axes + 1 - outer;
        made.counts[axis] = lengths[outer];
        made.dest.steps[axis] = to[outer];
        made.source.steps[axis] = from[outer];
    }
    return made;
}

std::optional<Blocks> Move::as_blocks() const {
    if (adds || source.data == nullptr || dest.type != source.type) return std::nullopt;
    Planes all = planes();
    all.blocks.size *= size_of(dest.type);
    return all.counts == all_ones ? std::optional(all.blocks) : std::nullopt;
}

void Move::run() const {
    if (source.data == nullptr) return fill_with_zeros(dest, counts);
    if (adds) return add_by_bands(*this, *adds);
    if (dest.type == source.type) return copy_by(copy_blocks);
    run_by(*this, converter(dest.type, source.type));
}

}  // namespace isomem
