// The library's own streams on a GPU, for work that is complete when its call returns.
#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "device/cuda/transfer.hpp"
#include "device/pieces.hpp"

namespace isomem::cuda {

/// A stream with two pinned buffers. Nothing on it ever waits, and it allocates nothing once made.
/// Its user holds the mutex, with the context current.
class Lane {
public:
    explicit Lane(const Gpu& gpu);

    /// A GPU is on one side at least, and the destination's blocks do not overlap.
    void copy(const Transfer& transfer);
    /// One side at least is near, and any other is on the host.
    void move(const Move& move, Residence dest, Residence source);
    void clear(void* dest, std::size_t bytes);
    std::uint64_t atomic(void* word, const AtomicRequest& request);

    /// It needs no lock.
    [[nodiscard]] CUresult query() const { return driver().cuStreamQuery(stream_); }

    std::mutex mutex;

private:
    /// Where the first of some blocks lies on the host, and how far apart they are.
    struct Image {
        const std::byte* first;
        std::ptrdiff_t stride;
    };

    [[nodiscard]] std::byte* buffer(std::size_t turn) const {
        return memory_.host + turn % 2 * slot_size;
    }

    // These two begin to move one piece through a buffer.
    Image fetch(const Transfer& transfer, const Piece& piece, std::byte* through);
    void send(const Transfer& transfer, const Piece& piece, Image image, std::byte* through);

    void to_gpu(const Transfer& transfer);
    void to_host(const Transfer& transfer);
    void by_way_of_host(const Transfer& transfer);
    void finish() { ISOMEM_CUDA(cuStreamSynchronize, stream_); }

    const Gpu& gpu_;
    Pinned memory_;
    CUstream stream_ = nullptr;
    std::array<CUevent, 2> moved_{};  // by buffer
};

/// Any thread may call any member. They are few, since all streams of a context share a few
/// queues in the GPU.
class Lanes {
public:
    /// The context is current.
    explicit Lanes(const Gpu& gpu) : gpu_(gpu), lanes_{Lane(gpu), Lane(gpu)} {}

    void copy(void* dest, const void* source, const Blocks& blocks);
    void move(const Move& move);
    void clear(void* dest, std::size_t bytes);
    std::uint64_t atomic(void* word, const AtomicRequest& request);

    /// Fails if a kernel has, anywhere in the context, or if the driver has gone.
    void require_sound_gpu() const;

private:
    void move_within_reach(const Move& move);

    template <typename Use>
    auto on_a_lane(Use use);

    const Gpu& gpu_;
    std::array<Lane, 2> lanes_;
    std::atomic<std::size_t> turn_{0};
};

}  // namespace isomem::cuda
