#include "device/cuda/cuda_device.hpp"

#include <map>
#include <mutex>

#include "device/cuda/memory.hpp"
#include "device/cuda/sharing.hpp"
#include "device/cuda/streams.hpp"
#include "device/cuda/survey.hpp"

namespace isomem::cuda {
namespace {

/// What all worlds and PEs of the process share on one GPU.
struct Shared {
    Shared(int index, CUcontext context) : gpu(index, context), lanes(gpu) {}

    Gpu gpu;
    Lanes lanes;
    Cells cells;
};

/// Leaves the GPU current on the thread. The context is never released, since the program may go
/// on to use it. After a reset it has a new id, and nothing of ours is in it.
Shared& take_gpu(int index, bool replaces_current) {
    static std::mutex mutex;
    static auto& by_context = *new std::map<unsigned long long, Shared>;

    CUcontext before = nullptr;
    ISOMEM_CUDA(cuCtxGetCurrent, &before);
    CUcontext primary = nullptr;
    ISOMEM_CUDA(cuDevicePrimaryCtxRetain, &primary, device_at(index));
    unsigned long long id = 0;
    ISOMEM_CUDA(cuCtxGetId, primary, &id);
    if (before == nullptr || replaces_current) ISOMEM_CUDA(cuCtxSetCurrent, primary);

    const Current current(primary);
    const std::lock_guard lock(mutex);
    return by_context.try_emplace(id, index, primary).first->second;
}

class CudaDevice final : public Device {
    /// Any call may be the first to learn that a kernel has failed, and peers may be waiting for
    /// this GPU.
    template <typename Body>
    decltype(auto) watched(Body body) {
        try {
            return body();
        } catch (const Error& error) {
            if (error.fault() != Fault::system || !vigil_.finds_failure()) throw;
            fail(Fault::broken, std::string(error.what()));
        }
    }

public:
    CudaDevice(Shared& shared, const DeviceOptions& options)
        : gpu_(shared.gpu),
          lanes_(shared.lanes),
          traits_(traits_of(gpu_.index())),
          vigil_(shared.gpu, lanes_, options),
          streams_({gpu_, shared.cells, vigil_, options.progress}) {
        // PEs that shared the context's default stream would wait for each other on it.
        if (options.has_thread_pes) default_stream_ = create(CU_STREAM_DEFAULT);
    }

    // The streams and events that the program made stay, since it may destroy them through CUDA.
    ~CudaDevice() override {
        if (default_stream_ == CU_STREAM_LEGACY) return;
        gpu_.clean_up([&] { ISOMEM_CUDA_QUIETLY(cuStreamDestroy, default_stream_); });
    }

    [[nodiscard]] const Traits& traits() const override { return traits_; }

    [[nodiscard]] bool can_reach(const Identity& other) override {
        return cuda::can_reach(gpu_.index(), other);
    }

    std::shared_ptr<DeviceRange> reserve(std::size_t bytes) override {
        return reserve_range(gpu_, bytes, traits_.granule);
    }

    bool admit(std::span<std::byte> chunk) override { return grant_access(gpu_, chunk); }

    std::optional<BufferKey> share(std::span<std::byte> buffer) override {
        return share_buffer(gpu_, buffer);
    }

    std::shared_ptr<std::byte> borrow(const BufferKey& key) override {
        return borrow_buffer(gpu_, key);
    }

    std::shared_ptr<std::byte> pin(std::span<std::byte> pages) override {
        return pin_pages(gpu_, pages);
    }

    [[nodiscard]] bool is_opaque(const void* address) override {
        return is_gpu_memory(gpu_, address);
    }

    void copy(void* dest, const void* source, const Blocks& blocks) override {
        watched([&] { lanes_.copy(dest, source, blocks); });
    }

    void move(const Move& move) override {
        watched([&] { lanes_.move(move); });
    }

    void clear(void* dest, std::size_t bytes) override {
        watched([&] { lanes_.clear(dest, bytes); });
    }

    std::uint64_t atomic(void* word, const AtomicRequest& request) override {
        return watched([&] { return lanes_.atomic(word, request); });
    }

    [[nodiscard]] StreamHandle default_stream() const override { return default_stream_; }

    StreamHandle create_stream() override { return create(CU_STREAM_NON_BLOCKING); }

    void destroy_stream(StreamHandle stream) override {
        auto* const handle = static_cast<CUstream>(stream);
        if (handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD ||
            handle == default_stream_)
            fail(Fault::misuse, "stream ", stream,
                 " is a default stream; destroy only created ones");
        const Current current(gpu_);
        streams_.forget(handle);
        ISOMEM_CUDA(cuStreamDestroy, handle);
    }

    Stream& stream(StreamHandle stream) override {
        auto* const handle = stream == nullptr ? default_stream_ : static_cast<CUstream>(stream);
        try {
            return watched([&]() -> Stream& { return streams_.find(handle); });
        } catch (const Error& error) {
            // The caller may have meant to wait, and will take its buffers to be free.
            while (error.fault() == Fault::broken && !Worker::is_running_a_task() && !is_idle())
                std::this_thread::yield();
            throw;
        }
    }

    [[nodiscard]] bool is_idle() override { return streams_.have_finished(); }

    EventHandle create_event() override {
        const Current current(gpu_);
        CUevent event = nullptr;
        ISOMEM_CUDA(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
        return event;
    }

    void destroy_event(EventHandle event) override {
        const Current current(gpu_);
        ISOMEM_CUDA(cuEventDestroy, static_cast<CUevent>(event));
    }

    [[nodiscard]] bool has_happened(EventHandle event) override {
        return vigil_.is_over("cuEventQuery",
                              [&] { return driver().cuEventQuery(static_cast<CUevent>(event)); });
    }

private:
    CUstream create(unsigned flags) {
        const Current current(gpu_);
        CUstream stream = nullptr;
        ISOMEM_CUDA(cuStreamCreateWithPriority, &stream, flags, 0);
        return stream;
    }

    const Gpu& gpu_;
    Lanes& lanes_;
    Traits traits_;
    Vigil vigil_;
    Streams streams_;
    CUstream default_stream_ = CU_STREAM_LEGACY;
};

}  // namespace
}  // namespace isomem::cuda

namespace isomem {

std::unique_ptr<Device> make_cuda_device(const DeviceOptions& options) {
    return std::make_unique<cuda::CudaDevice>(
        cuda::take_gpu(cuda::choose_gpu(options.index, options.rank_on_machine),
                       options.index.has_value()),
        options);
}

}  // namespace isomem
