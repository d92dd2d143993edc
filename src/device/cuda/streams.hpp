// CUDA's streams, whoever made them, as Streams.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <tuple>

#include "device/cuda/cells.hpp"
#include "device/cuda/vigil.hpp"
#include "device/worker.hpp"

namespace isomem::cuda {

/// What all streams of one PE use.
struct StreamParts {
    const Gpu& gpu;
    Cells& cells;
    Vigil& vigil;
    Doorbell& progress;
};

/// The work that the GPU does alone, which is all that a graph can replay. As it stands, it is a
/// stream that is being captured.
class GpuStream : public Stream {
public:
    GpuStream(const StreamParts& parts, CUstream handle) : parts_(parts), handle_(handle) {}

    void prepare_call() override;
    void call(Task /*task*/) override { prepare_call(); }
    bool try_copy(void* dest, const void* source, const Blocks& blocks) override;
    bool try_move(const Move& move) override;
    bool try_update(void* word, const AtomicRequest& update) override;
    bool try_await(const void* word, const SignalCondition& condition) override;
    void record(EventHandle event) override;
    void follow(EventHandle event) override;
    [[nodiscard]] bool is_idle() override;

protected:
    /// Follows each piece of work, with the context current.
    virtual void on_enqueued() {}

    StreamParts parts_;
    CUstream handle_;
};

/// After each piece of work the GPU writes the next ticket into a cell, so that we know how far it
/// is without the handle, which the program may destroy. For a task it then waits until the worker
/// has released that ticket. The mutex keeps the tickets, the stream and the worker in one order.
class LiveStream final : public GpuStream {
public:
    using GpuStream::GpuStream;
    ~LiveStream() override;

    void prepare_call() override;
    void call(Task task) override;
    [[nodiscard]] bool is_idle() override;

    /// Whether all that we gave it is done. It does not use the handle, and nor does the next.
    [[nodiscard]] bool has_finished();

    /// If so, gives up the thread and the cell until they are needed again.
    bool try_rest();

private:
    void on_enqueued() override;
    std::uint32_t issue_ticket();
    void prepare();
    [[nodiscard]] bool has_tasks() const { return worker_ && !worker_->is_idle(); }
    [[nodiscard]] bool has_gpu_work() const {
        return cell_ != nullptr && !cell_->has_reached(cell_->issued);
    }

    std::mutex mutex_;
    Cell* cell_ = nullptr;
    std::unique_ptr<Worker> worker_;
};

/// Any thread may call any member.
class Streams {
public:
    explicit Streams(const StreamParts& parts) : parts_(parts) {}

    Stream& find(CUstream handle);

    /// For a stream that is idle, and about to be destroyed. The context is current.
    void forget(CUstream handle);

    [[nodiscard]] bool have_finished();

private:
    /// A handle may come back for another stream, but an id does not. The thread tells apart the
    /// streams that CU_STREAM_PER_THREAD stands for.
    using Key = std::tuple<CUstream, std::thread::id, unsigned long long>;

    static Key key_of(CUstream handle);
    void require_ours(CUstream handle) const;
    void tidy_for(const Key& newcomer);

    StreamParts parts_;
    std::mutex mutex_;
    std::map<Key, std::shared_ptr<LiveStream>> live_;
    std::map<CUstream, GpuStream> captured_;
};

}  // namespace isomem::cuda
