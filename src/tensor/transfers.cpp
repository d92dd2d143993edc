#include "tensor/transfers.hpp"

#include <algorithm>
#include <memory>

#include "core/device/host_copy.hpp"
#include "kernels/convert.hpp"
#include "stream/mistakes.hpp"

namespace isomem::tensor {
namespace {

/// A local array that is not packed is sent in messages of this size, through a copy.
constexpr std::size_t longest_packing = longest_patch_get;

/// From this size, an RDMA operation for each row beats a message that the target's CPU spreads.
constexpr std::size_t long_row = 4 * kib;

bool overlaps_itself(const Move& move) {
    if (move.source.data == nullptr) return false;
    const std::span dest = move.dest.reach(move.counts);
    const std::span source = move.source.reach(move.counts);
    return overlap(dest.data(), dest.size(), source.data(), source.size());
}

void move_apart(const Runtime& runtime, const Move& move) {
    if (is_opaque(runtime, move.dest.data) || is_opaque(runtime, move.source.data))
        return runtime.devices()->device().move(move);
    move.run();
}

/// Between arrays that are mapped here, as if the source were copied first.
void move_here(const Runtime& runtime, const Move& move) {
    if (!overlaps_itself(move)) return move_apart(runtime, move);
    const auto room = std::make_unique_for_overwrite<std::byte[]>(volume(move.counts) *
                                                                  size_of(move.source.type));
    const Strided copy = Strided::packed(room.get(), move.source.type, move.counts);
    move_apart(runtime, {move.counts, copy, move.source});
    move_apart(runtime, {move.counts, move.dest, copy, move.adds});
}

bool try_on_stream(Stream& stream, const Move& move) {
    if (overlaps_itself(move)) return false;
    const std::optional<Blocks> blocks = move.as_blocks();
    return blocks ? stream.try_copy(move.dest.data, move.source.data, *blocks)
                  : stream.try_move(move);
}

/// Calls `visit(part, local part, packed)`, where `packed` is the local part itself if that will
/// do.
template <typename Visit>
void for_each_message(const Runtime& runtime, const Patch& patch, const Strided& local,
                      std::size_t longest, Visit visit) {
    const bool is_direct = local.type == patch.packed_type && local.is_packed(patch.box.counts) &&
                           !is_opaque(runtime, local.data);
    if (!is_direct) longest = longest_packing;
    std::unique_ptr<std::byte[]> room;
    if (!is_direct)
        room = std::make_unique_for_overwrite<std::byte[]>(std::min(longest, patch.packed_size()));
    for_each_box(patch.box.counts, longest / size_of(patch.packed_type),
                 [&](const Box& box, std::size_t /*done*/) {
                     const Patch part = patch.part(box);
                     const Strided own = local.from(box.offsets);
                     visit(part, own, part.packed_at(is_direct ? own.data : room.get()));
                 });
}

/// Whether each axis steps over all those with shorter steps, so that no two elements meet.
bool are_nested(const Strided& array, const Extents& counts) {
    std::array<std::pair<std::size_t, std::size_t>, most_axes> axes;
    for (std::size_t axis = 0; axis < most_axes; ++axis)
        axes[axis] = {counts[axis] > 1 ? std::abs(array.steps[axis]) : 0, counts[axis]};
    std::ranges::sort(axes);
    std::size_t reach = size_of(array.type);
    for (const auto& [step, count] : axes) {
        if (count > 1 && step < reach) return false;
        reach += step * (count - 1);
    }
    return true;
}

bool is_plain(const std::optional<Blocks>& blocks, std::ptrdiff_t Blocks::*stride_at_target) {
    return blocks && (blocks->count == 1 || blocks->size >= long_row ||
                      (*blocks).*stride_at_target == static_cast<std::ptrdiff_t>(blocks->size));
}

}  // namespace

Update checked_update(int op) {
    static_assert(SHMEMX_TENSOR_SET == 0 && SHMEMX_TENSOR_ADD == 1);
    if (op == SHMEMX_TENSOR_SET || op == SHMEMX_TENSOR_ADD) return static_cast<Update>(op);
    stream::refuse(stream::Flaw::update, op);
}

Transfer::Transfer(const View& view, const Local& local, int rank, const char* local_role)
    : tensor_(view.tensor),
      beside_(local.tensor),
      patch_{tensor_->layout.shape,
             tensor_->layout.tile,
             {view.offsets, view.valid},
             tensor_->layout.locks,
             tensor_->layout.type,
             tensor_->layout.type,
             0},
      local_(local.elements) {
    tensor_->require_data();
    tensor_->require_rank(rank);
    remote_ = tensor_->on(rank);
    if (view.ndim != local.ndim || (view.shape != local.shape && view.valid != local.valid)) {
        fail(Fault::misuse, "the ", local_role, " has ", local.describe(), ", and the view ",
             view.describe(), "; take a view of one that has the shape of the other");
    }
    Extents& counts = patch_.box.counts;
    for (std::size_t axis = 0; axis < most_axes; ++axis)
        counts[axis] = std::min(counts[axis], local.valid[axis]);
    if (is_empty()) return;
    const std::span reach = local_.reach(counts);
    tensor_->runtime().routes.check_buffer(reach.data(), reach.size(), local_role);
}

std::byte* Transfer::mapped_on_device() const {
    return tensor_->is_on_device() ? tensor_->context.mapped(remote_) : nullptr;
}

Put::Put(const View& dest, const Local& source, int rank, Update update)
    : Transfer(dest, source, rank, "source") {
    if (!goes_into(local_.type, patch_.type))
        fail(Fault::misuse, why_not_into(local_.type, patch_.type));
    patch_.packed_type = local_.type;
    patch_.adds = update == Update::add ? 1 : 0;
}

void Put::run() const {
    if (is_empty()) return;
    Context& context = tensor_->context;
    const Runtime& runtime = context.runtime();
    context.fence(remote_.pe, tensor_->block);
    if (std::byte* const mapped = context.mapped(remote_)) {
        runtime.note_traffic(remote_.pe, Recorder::Way::written, patch_.packed_size());
        move_here(runtime, patch_.into(mapped, local_, runtime.health.halted()));
        return runtime.health.check();  // or else a sum may have been left out
    }
    const Move as_if_here = patch_.into(tensor_->block, local_, nullptr);
    if (const auto blocks = as_if_here.as_blocks(); is_plain(blocks, &Blocks::dest_stride))
        return context.put(as_if_here.dest.data, local_.data, *blocks, remote_.pe,
                           Returns::blocking);
    for_each_message(runtime, patch_, local_, SIZE_MAX,
                     [&](const Patch& part, const Strided& own, const Strided& packed) {
                         if (packed.data != own.data)
                             move_apart(runtime, {part.box.counts, packed, own});
                         context.put_patch(remote_, part, packed.data);
                     });
}

bool Put::try_on(Stream& stream) const {
    if (is_empty()) return true;
    std::byte* const mapped = mapped_on_device();
    return mapped != nullptr && try_on_stream(stream, patch_.into(mapped, local_, nullptr));
}

Get::Get(const Local& dest, const View& source, int rank) : Transfer(source, dest, rank, "dest") {
    if (!is_empty() && !are_nested(local_, patch_.box.counts)) {
        fail(Fault::misuse, "the dest's elements overlap or interleave, as with a stride of 0; ",
             "get into a packed array");
    }
}

void Get::run() const {
    if (is_empty()) return;
    Context& context = tensor_->context;
    const Runtime& runtime = context.runtime();
    if (context.is_busy()) context.quiet({&remote_.pe, 1});
    if (std::byte* const mapped = context.mapped(remote_)) {
        runtime.note_traffic(remote_.pe, Recorder::Way::read, patch_.packed_size());
        move_here(runtime, patch_.out_of(mapped, local_));
        return complete_loads();
    }
    const Move as_if_here = patch_.out_of(tensor_->block, local_);
    if (const auto blocks = as_if_here.as_blocks(); is_plain(blocks, &Blocks::source_stride))
        return context.get(local_.data, as_if_here.source.data, *blocks, remote_.pe,
                           Returns::blocking);
    for_each_message(runtime, patch_, local_, longest_patch_get,
                     [&](const Patch& part, const Strided& own, const Strided& packed) {
                         context.get_patch(packed.data, remote_, part);
                         if (packed.data != own.data)
                             move_apart(runtime, {part.box.counts, own, packed});
                     });
}

bool Get::try_on(Stream& stream) const {
    if (is_empty()) return true;
    std::byte* const mapped = mapped_on_device();
    return mapped != nullptr && try_on_stream(stream, patch_.out_of(mapped, local_));
}

Clearing::Clearing(const View& view, Part part) : view_(view), part_(part) {
    if (part == Part::data) view.tensor->require_data();
}

template <typename Visit>
void Clearing::for_each_move(Visit visit) const {
    const auto clear = [&](const Extents& counts, const Strided& dest) {
        if (volume(counts) != 0) visit(Move{counts, dest, Strided::zeros(dest.type)});
    };
    if (part_ == Part::data) return clear(view_.valid, view_.elements());
    const Tensor& tensor = *view_.tensor;
    const Box tiles = view_.tiles();
    for (int row = 0; row < tensor.pes.size; ++row) {
        clear(tiles.counts,
              Strided::packed(tensor.signals_in(row), Element::int64, tensor.layout.grid)
                  .from(tiles.offsets));
    }
}

void Clearing::run() const {
    for_each_move([&](const Move& move) { move_apart(view_.tensor->runtime(), move); });
}

bool Clearing::try_on(Stream& stream) const {
    bool is_taken = view_.tensor->is_on_device();
    for_each_move([&](const Move& move) { is_taken = is_taken && stream.try_move(move); });
    return is_taken;
}

}  // namespace isomem::tensor
