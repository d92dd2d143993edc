#include "device/cuda/lanes.hpp"

#include <cstdlib>
#include <cstring>
#include <memory>

namespace isomem::cuda {

Lane::Lane(const Gpu& gpu) : gpu_(gpu), memory_(Gpu::allocate_pinned(2 * slot_size)) {
    int least = 0;
    int greatest = 0;
    ISOMEM_CUDA(cuCtxGetStreamPriorityRange, &least, &greatest);
    ISOMEM_CUDA(cuStreamCreateWithPriority, &stream_, CU_STREAM_NON_BLOCKING, greatest);
    for (CUevent& event : moved_) ISOMEM_CUDA(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
}

// The GPU moves rows upwards only, so blocks that descend lie in the buffer in reverse.
Lane::Image Lane::fetch(const Transfer& transfer, const Piece& piece, std::byte* through) {
    const auto [size, count, unused, stride] = piece.blocks;
    const auto last = static_cast<std::ptrdiff_t>(count - 1);
    const std::ptrdiff_t apart = std::abs(stride);
    const std::byte* const lowest =
        transfer.source + piece.source_offset + (stride < 0 ? last * stride : 0);
    const std::ptrdiff_t packed = std::min(apart, static_cast<std::ptrdiff_t>(size));
    // Blocks that overlap come as the one range that they cover.
    enqueue_rows(
        gpu_, stream_, through, lowest,
        packed == apart ? Blocks{last * apart + size} : Blocks{size, count, packed, apart});
    return stride < 0 ? Image{through + last * packed, -packed} : Image{through, packed};
}

void Lane::send(const Transfer& transfer, const Piece& piece, Image image, std::byte* through) {
    const auto [size, count, stride, unused] = piece.blocks;
    const auto last = static_cast<std::ptrdiff_t>(count - 1);
    const auto packed = static_cast<std::ptrdiff_t>(size);
    const bool descends = stride < 0;
    copy_blocks(through + (descends ? last * packed : 0), image.first,
                {size, count, descends ? -packed : packed, image.stride});
    enqueue_rows(gpu_, stream_, transfer.dest + piece.dest_offset + (descends ? last * stride : 0),
                 through, {size, count, std::abs(stride), packed});
}

void Lane::to_gpu(const Transfer& transfer) {
    std::size_t turn = 0;
    for_each_piece(transfer.blocks, [&](const Piece& piece) {
        if (turn >= 1) ISOMEM_CUDA(cuEventRecord, moved_[(turn - 1) % 2], stream_);
        if (turn >= 2) ISOMEM_CUDA(cuEventSynchronize, moved_[turn % 2]);
        send(transfer, piece, {transfer.source + piece.source_offset, piece.blocks.source_stride},
             buffer(turn++));
    });
    finish();
}

void Lane::to_host(const Transfer& transfer) {
    std::size_t turn = 0;
    Piece arriving{};
    Image image{};
    const auto deliver = [&] {
        const Blocks& blocks = arriving.blocks;
        copy_blocks(transfer.dest + arriving.dest_offset, image.first,
                    {blocks.size, blocks.count, blocks.dest_stride, image.stride});
    };
    for_each_piece(transfer.blocks, [&](const Piece& piece) {
        if (turn >= 1) ISOMEM_CUDA(cuEventRecord, moved_[0], stream_);
        const Image next = fetch(transfer, piece, buffer(turn));
        if (turn++ >= 1) {
            ISOMEM_CUDA(cuEventSynchronize, moved_[0]);
            deliver();
        }
        arriving = piece;
        image = next;
    });
    finish();
    deliver();
}

void Lane::by_way_of_host(const Transfer& transfer) {
    const auto move = [&](const Piece& piece) {
        const Image image = fetch(transfer, piece, buffer(0));
        finish();
        send(transfer, piece, image, buffer(1));
    };
    if (transfer.blocks.count > 1 || transfer.dest < transfer.source) {
        for_each_piece(transfer.blocks, move);
    } else {
        // From the end, since the buffers may overlap.
        for (std::size_t end = transfer.blocks.size; end != 0;) {
            const std::size_t size = std::min(end, slot_size);
            end -= size;
            move({{size}, static_cast<std::ptrdiff_t>(end), static_cast<std::ptrdiff_t>(end)});
        }
    }
    finish();
}

void Lane::copy(const Transfer& transfer) {
    if (transfer.try_enqueue(stream_)) return finish();
    if (!is_on_a_gpu(transfer.source_residence)) return to_gpu(transfer);
    if (!is_on_a_gpu(transfer.dest_residence)) return to_host(transfer);
    by_way_of_host(transfer);
}

void Lane::move(const Move& move, Residence dest, Residence source) {
    const auto on_gpu = [&](const Move& part) {
        gpu_.enqueue_move(stream_, part);
        finish();
    };
    if (dest == source) return on_gpu(move);
    const Element type = move.source.type;
    for_each_box(move.counts, slot_size / size_of(type), [&](const Box& box, std::size_t /*done*/) {
        const Move part = move.part(box);
        const Strided for_cpu = Strided::packed(memory_.host, type, box.counts);
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        const Strided for_gpu{reinterpret_cast<std::byte*>(memory_.device), type, for_cpu.steps};
        if (dest == Residence::near) {
            Move{box.counts, for_cpu, part.source}.run();
            on_gpu({box.counts, part.dest, for_gpu, part.adds});
        } else {
            on_gpu({box.counts, for_gpu, part.source});
            Move{box.counts, part.dest, for_cpu, part.adds}.run();
        }
    });
}

void Lane::clear(void* dest, std::size_t bytes) {
    ISOMEM_CUDA(cuMemsetD8Async, address_of(dest), 0, bytes, stream_);
    finish();
}

std::uint64_t Lane::atomic(void* word, const AtomicRequest& request) {
    gpu_.enqueue_atomic(stream_, word, request, memory_.device);
    finish();
    std::uint64_t earlier = 0;
    std::memcpy(&earlier, memory_.host, sizeof earlier);
    return earlier;
}

template <typename Use>
auto Lanes::on_a_lane(Use use) {
    for (Lane& lane : lanes_) {
        if (const std::unique_lock lock(lane.mutex, std::try_to_lock); lock) return use(lane);
    }
    Lane& lane = lanes_[turn_.fetch_add(1, std::memory_order_relaxed) % lanes_.size()];
    const std::lock_guard lock(lane.mutex);
    return use(lane);
}

void Lanes::copy(void* dest, const void* source, const Blocks& blocks) {
    if (blocks.is_empty()) return;
    const Current current(gpu_);
    const Transfer all(gpu_, dest, source, blocks);
    if (!is_on_a_gpu(all.dest_residence) && !is_on_a_gpu(all.source_residence))
        return copy_blocks(dest, source, blocks);
    on_a_lane([&](Lane& lane) {
        if (!all.has_overlapping_dest_blocks()) return lane.copy(all);
        // As on the host, each block covers a part of the one before.
        const auto [size, count, dest_stride, source_stride] = blocks;
        const auto uncovered = static_cast<std::size_t>(std::abs(dest_stride));
        const std::size_t start = dest_stride < 0 ? size - uncovered : 0;
        const auto last = static_cast<std::ptrdiff_t>(count - 1);
        if (uncovered != 0) {
            lane.copy({gpu_, all.dest + start, all.source + start,
                       Blocks{uncovered, count - 1, dest_stride, source_stride}});
        }
        lane.copy({gpu_, all.dest + last * dest_stride, all.source + last * source_stride, {size}});
    });
}

void Lanes::move_within_reach(const Move& move) {
    const Residence dest = residence_of(gpu_, move.dest);
    const Residence source = residence_of(gpu_, move.source);
    if (!is_on_a_gpu(dest) && (!is_on_a_gpu(source) || move.source.data == nullptr))
        return move.run();
    on_a_lane([&](Lane& lane) { lane.move(move, dest, source); });
}

// Only copies reach a far array. It is never a tensor, so the other side is within reach.
void Lanes::move(const Move& move) {
    if (const std::optional<Blocks> blocks = move.as_blocks())
        return copy(move.dest.data, move.source.data, *blocks);
    const Current current(gpu_);
    const bool is_source_far = residence_of(gpu_, move.source) == Residence::far;
    if (!is_source_far && residence_of(gpu_, move.dest) != Residence::far)
        return move_within_reach(move);

    const auto by_copies = [&](const Move& part) {
        part.copy_by([&](auto... arguments) { copy(arguments...); });
    };
    const auto room = std::make_unique_for_overwrite<std::byte[]>(slot_size);
    const Element type = is_source_far ? move.source.type : move.dest.type;
    for_each_box(move.counts, slot_size / size_of(type), [&](const Box& box, std::size_t /*done*/) {
        const Move part = move.part(box);
        const Strided packed = Strided::packed(room.get(), type, box.counts);
        const Move in{box.counts, packed, part.source};
        const Move out{box.counts, part.dest, packed, part.adds};
        is_source_far ? by_copies(in) : move_within_reach(in);
        is_source_far ? move_within_reach(out) : by_copies(out);
    });
}

void Lanes::clear(void* dest, std::size_t bytes) {
    if (bytes == 0) return;
    const Current current(gpu_);
    on_a_lane([&](Lane& lane) { lane.clear(dest, bytes); });
}

std::uint64_t Lanes::atomic(void* word, const AtomicRequest& request) {
    const Current current(gpu_);
    return on_a_lane([&](Lane& lane) { return lane.atomic(word, request); });
}

void Lanes::require_sound_gpu() const {
    const Current current(gpu_);
    const CUresult result = lanes_[0].query();
    if (result != CUDA_ERROR_NOT_READY) check(result, "cuStreamQuery");
}

}  // namespace isomem::cuda
