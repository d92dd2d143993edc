#include "device/cuda/streams.hpp"

#include <algorithm>
#include <vector>

#include "device/cuda/transfer.hpp"

namespace isomem::cuda {
namespace {

/// The GPU cannot wake a thread, so this looks ever less often.
void await_ticket(const Cell& cell, std::uint32_t ticket, Vigil& vigil) {
    using namespace std::chrono_literals;
    const Clock::time_point start = Clock::now();
    while (!vigil.is_halted() && !cell.has_reached(ticket)) {
        const Clock::duration waited = Clock::now() - start;
        if (waited < 200us) {
            std::this_thread::yield();
        } else {
            std::this_thread::sleep_for(std::min<Clock::duration>(waited / 16, 500us));
        }
    }
}

}  // namespace

void GpuStream::prepare_call() {
    fail(Fault::misuse, "stream ", static_cast<void*>(handle_),
         " is being captured, and a graph could not replay this operation, which needs the CPU;"
         " call it outside the capture");
}

bool GpuStream::try_copy(void* dest, const void* source, const Blocks& blocks) {
    const Current current(parts_.gpu);
    if (!Transfer(parts_.gpu, dest, source, blocks).try_enqueue(handle_)) return false;
    on_enqueued();
    return true;
}

bool GpuStream::try_move(const Move& move) {
    const Current current(parts_.gpu);
    if (residence_of(parts_.gpu, move.dest) != Residence::near ||
        residence_of(parts_.gpu, move.source) != Residence::near)
        return false;
    parts_.gpu.enqueue_move(handle_, move);
    on_enqueued();
    return true;
}

bool GpuStream::try_update(void* word, const AtomicRequest& update) {
    const Current current(parts_.gpu);
    parts_.gpu.enqueue_atomic(handle_, word, update);
    on_enqueued();
    return true;
}

// cuStreamWaitValue knows few comparisons, and nothing could end its wait in a broken world.
bool GpuStream::try_await(const void* word, const SignalCondition& condition) {
    const Current current(parts_.gpu);
    parts_.gpu.enqueue_await(handle_, word, condition, parts_.vigil.halted());
    on_enqueued();
    return true;
}

void GpuStream::record(EventHandle event) {
    const Current current(parts_.gpu);
    ISOMEM_CUDA(cuEventRecord, static_cast<CUevent>(event), handle_);
}

void GpuStream::follow(EventHandle event) {
    const Current current(parts_.gpu);
    ISOMEM_CUDA(cuStreamWaitEvent, handle_, static_cast<CUevent>(event), 0);
}

bool GpuStream::is_idle() {
    fail(Fault::misuse, "stream ", static_cast<void*>(handle_),
         " is being captured, so nothing runs on it; end the capture first");
}

// A cell that the GPU may still write is left to it.
LiveStream::~LiveStream() {
    worker_.reset();
    if (cell_ != nullptr && !has_gpu_work()) parts_.cells.give_back(*cell_);
}

std::uint32_t LiveStream::issue_ticket() {
    if (cell_ == nullptr) cell_ = &parts_.cells.take();
    ISOMEM_CUDA(cuStreamWriteValue32, handle_, parts_.cells.as_gpu_sees(cell_->reached),
                cell_->issued + 1, CU_STREAM_WRITE_VALUE_DEFAULT);
    return ++cell_->issued;
}

void LiveStream::on_enqueued() {
    const std::lock_guard lock(mutex_);
    issue_ticket();
}

void LiveStream::prepare() {
    if (cell_ == nullptr) cell_ = &parts_.cells.take();
    if (!worker_) worker_ = std::make_unique<Worker>(parts_.progress);
}

void LiveStream::prepare_call() {
    const std::lock_guard lock(mutex_);
    prepare();
}

void LiveStream::call(Task task) {
    const Current current(parts_.gpu);
    const std::lock_guard lock(mutex_);
    prepare();
    const std::uint32_t ticket = issue_ticket();
    // Without tasks `released` may fall so far behind that it would seem to be ahead.
    if (!has_tasks()) cell_->released.store(ticket - 1, std::memory_order_release);
    ISOMEM_CUDA(cuStreamWaitValue32, handle_, parts_.cells.as_gpu_sees(cell_->released), ticket,
                CU_STREAM_WAIT_VALUE_GEQ);
    worker_->add([this, &cell = *cell_, ticket, task = std::move(task)] {
        ISOMEM_CUDA_QUIETLY(cuCtxSetCurrent, parts_.gpu.context());  // for the program's functions
        await_ticket(cell, ticket, parts_.vigil);
        task();
        cell.released.store(ticket, std::memory_order_release);
    });
}

bool LiveStream::is_idle() {
    if (!parts_.vigil.is_over("cuStreamQuery", [&] { return driver().cuStreamQuery(handle_); }))
        return false;
    if (!parts_.vigil.is_halted()) return true;
    const std::lock_guard lock(mutex_);
    return !has_tasks();
}

bool LiveStream::has_finished() {
    const std::lock_guard lock(mutex_);
    return !has_tasks() && (!has_gpu_work() || parts_.vigil.is_hopeless());
}

bool LiveStream::try_rest() {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || has_tasks() || has_gpu_work()) return false;
    worker_.reset();
    if (cell_ != nullptr) parts_.cells.give_back(*std::exchange(cell_, nullptr));
    return true;
}

Streams::Key Streams::key_of(CUstream handle) {
    unsigned long long id = 0;
    ISOMEM_CUDA(cuStreamGetId, handle, &id);
    const bool is_per_thread = handle == CU_STREAM_PER_THREAD;
    return {handle, is_per_thread ? std::this_thread::get_id() : std::thread::id(), id};
}

void Streams::require_ours(CUstream handle) const {
    CUcontext context = nullptr;
    ISOMEM_CUDA(cuStreamGetCtx, handle, &context);
    if (context == parts_.gpu.context()) return;
    fail(Fault::misuse, "stream ", static_cast<void*>(handle),
         " is not of the primary context of GPU ", parts_.gpu.index(),
         ", which is this PE's; choose the GPU before the first call that needs a device");
}

Stream& Streams::find(CUstream handle) {
    const Current current(parts_.gpu);
    // First, since most questions about a stream would spoil its capture.
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    ISOMEM_CUDA(cuStreamIsCapturing, handle, &capture);
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE) {
        const std::lock_guard lock(mutex_);
        return captured_.try_emplace(handle, parts_, handle).first->second;
    }
    const Key key = key_of(handle);
    const std::lock_guard lock(mutex_);
    if (const auto found = live_.find(key); found != live_.end()) return *found->second;
    require_ours(handle);
    tidy_for(key);
    return *live_.emplace(key, std::make_shared<LiveStream>(parts_, handle)).first->second;
}

/// Nobody tells us when the program destroys a stream.
void Streams::tidy_for(const Key& newcomer) {
    constexpr std::size_t few = 16;
    const bool are_many = live_.size() >= few;
    std::erase_if(live_, [&](const auto& entry) {
        const bool is_gone = std::get<0>(entry.first) == std::get<0>(newcomer) &&
                             std::get<1>(entry.first) == std::get<1>(newcomer);
        return (is_gone || are_many) && entry.second->try_rest() && is_gone;
    });
}

void Streams::forget(CUstream handle) {
    const Key key = key_of(handle);
    std::unique_lock lock(mutex_);
    const auto gone = live_.extract(key);
    captured_.erase(handle);
    lock.unlock();
}

bool Streams::have_finished() {
    // A task may need our lock, while a stream's own is held by a thread that waits for that task.
    std::vector<std::shared_ptr<LiveStream>> all;
    {
        const std::lock_guard lock(mutex_);
        for (const auto& entry : live_) all.push_back(entry.second);
    }
    return std::ranges::all_of(all, &LiveStream::has_finished);
}

}  // namespace isomem::cuda
