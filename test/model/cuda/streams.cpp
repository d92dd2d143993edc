// Streams, each run by a thread, and their events and captures.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <thread>

#include "model.hpp"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
namespace model {
namespace {

struct Queue {
    int gpu = 0;
    unsigned long long id = 0;
    bool is_blocking = false;
    bool is_destroyed = false;
    std::deque<Work> pending;
    std::uint64_t added = 0;
    std::uint64_t done = 0;
    std::condition_variable_any arrivals;
    std::unique_ptr<std::vector<Work>> capture;
};

struct Mark {
    const Queue* queue = nullptr;
    std::uint64_t count = 0;

    [[nodiscard]] bool is_passed() const { return queue == nullptr || queue->done >= count; }
    void await() const {
        progress.wait(everything, [this] { return is_passed(); });
    }
};

Mark end_of(const Queue& queue) { return {&queue, queue.added}; }

auto& queues = *new std::deque<Queue>;
auto& handles = *new std::map<CUstream, Queue*>;
auto& events = *new std::map<CUevent, Mark>;
auto& graphs = *new std::deque<std::vector<Work>>;
Queue* legacy[8];
thread_local Queue* per_thread[8];

void run(Queue& queue) {
    const std::lock_guard lock(everything);
    for (;;) {
        queue.arrivals.wait(everything,
                            [&] { return queue.is_destroyed || !queue.pending.empty(); });
        if (queue.pending.empty()) return;
        while (!runs_work(queue.gpu)) queue.arrivals.wait(everything);
        queue.pending.front()();
        queue.pending.pop_front();
        ++queue.done;
        progress.notify_all();
    }
}

Queue* start_queue(bool is_blocking) {
    Queue& queue = queues.emplace_back();
    queue.gpu = current_gpu();
    queue.id = queues.size();
    queue.is_blocking = is_blocking;
    std::thread(run, std::ref(queue)).detach();
    return &queue;
}

Queue& queue_of(CUstream stream) {
    if (stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD) {
        Queue*& queue = (stream == CU_STREAM_PER_THREAD ? per_thread : legacy)[current_gpu()];
        return *(queue != nullptr ? queue : queue = start_queue(true));
    }
    require(handles.contains(stream), "a stream is not live");
    return *handles[stream];
}

Queue& uncaptured(CUstream stream) {
    require(!queue_of(stream).capture, "a question about a stream has spoilt its capture");
    return queue_of(stream);
}

void require_safe_call() {
    require(is_capture_relaxed() ||
                std::ranges::none_of(queues, [](const Queue& queue) { return !!queue.capture; }),
            "a wait or an allocation has spoilt a capture");
}

/// The lowest that is free, so that a stale one soon means something else.
template <typename Handle, typename Value>
Handle add_handle(std::map<Handle, Value>& live, Value value) {
    for (std::uintptr_t number = 64;; number += 64) {
        const auto handle = reinterpret_cast<Handle>(number);
        if (live.emplace(handle, value).second) return handle;
    }
}

void add(Queue& queue, Work work) {
    queue.pending.push_back(std::move(work));
    ++queue.added;
    queue.arrivals.notify_one();
}

CUresult on_event(CUevent event, const std::function<CUresult(Mark&)>& body) {
    return enter(Needs::context, [&] {
        return events.contains(event) ? body(events[event]) : CUDA_ERROR_INVALID_HANDLE;
    });
}

std::uint32_t* word_at(int gpu, CUdeviceptr address) {
    require(address % 4 == 0, "a word is misaligned");
    return reinterpret_cast<std::uint32_t*>(reach(gpu, address, 4));
}

}  // namespace

void synchronize_device() {
    require_safe_call();
    const int gpu = current_gpu();
    const auto is_idle = [gpu](const Queue& queue) {
        return queue.gpu != gpu || queue.pending.empty();
    };
    require(progress.wait_for(everything, std::chrono::seconds(60),
                              [&] { return std::ranges::all_of(queues, is_idle); }),
            "a call that may synchronise the device was made while a stream waits");
}

CUresult enqueue(CUstream stream, Work work) {
    Queue& queue = queue_of(stream);
    if (queue.gpu != current_gpu()) return CUDA_ERROR_INVALID_HANDLE;
    if (queue.capture) {
        queue.capture->push_back(std::move(work));
        return CUDA_SUCCESS;
    }
    const Queue* const first = legacy[queue.gpu];
    for (const Queue& other : queues) {
        const bool are_tied = other.gpu == queue.gpu && other.is_blocking && queue.is_blocking &&
                              (&other == first) != (&queue == first);
        if (are_tied && !other.pending.empty())
            add(queue, [mark = end_of(other)] { mark.await(); });
    }
    add(queue, std::move(work));
    return CUDA_SUCCESS;
}

}  // namespace model

using namespace model;

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int /*priority*/) {
    return enter(Needs::context, [&] {
        *stream = add_handle(handles, start_queue(flags != CU_STREAM_NON_BLOCKING));
        return CUDA_SUCCESS;
    });
}

CUresult cuStreamDestroy(CUstream stream) {
    return enter(Needs::context, [&] {
        require(handles.contains(stream), "only a created stream may be destroyed");
        Queue& queue = *handles.extract(stream).mapped();
        queue.is_destroyed = true;
        queue.arrivals.notify_one();
        return CUDA_SUCCESS;
    });
}

CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
    return enter(Needs::context, [&] {
        *id = uncaptured(stream).id;
        return CUDA_SUCCESS;
    });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
    return enter(Needs::context, [&] {
        *context = context_of(uncaptured(stream).gpu);
        return CUDA_SUCCESS;
    });
}

CUresult cuStreamQuery(CUstream stream) {
    return enter(Needs::context, [&] {
        require_safe_call();
        return uncaptured(stream).pending.empty() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
    });
}

CUresult cuStreamSynchronize(CUstream stream) {
    return enter(Needs::context, [&] {
        require_safe_call();
        end_of(uncaptured(stream)).await();
        return CUDA_SUCCESS;
    });
}

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                              unsigned flags) {
    return enter(Needs::context, [&] {
        require(flags == CU_STREAM_WRITE_VALUE_DEFAULT, "only a write with a fence is modelled");
        return enqueue(stream, [=, gpu = current_gpu()] {
            __atomic_store_n(word_at(gpu, address), value, __ATOMIC_RELEASE);
        });
    });
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                             unsigned flags) {
    return enter(Needs::context, [&] {
        require(flags == CU_STREAM_WAIT_VALUE_GEQ, "only the cyclic comparison is modelled");
        return enqueue(stream, [=, gpu = current_gpu()] {
            while (static_cast<std::int32_t>(
                       __atomic_load_n(word_at(gpu, address), __ATOMIC_ACQUIRE) - value) < 0) {
                rest();
            }
        });
    });
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
    return enter(Needs::context, [&] {
        *event = add_handle(events, Mark{});
        return CUDA_SUCCESS;
    });
}

CUresult cuEventDestroy(CUevent event) {
    return on_event(event, [&](Mark& /*mark*/) {
        events.erase(event);
        return CUDA_SUCCESS;
    });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    return on_event(event, [&](Mark& mark) {
        const CUresult result = enqueue(stream, [] {});
        mark = end_of(uncaptured(stream));
        return result;
    });
}

CUresult cuEventQuery(CUevent event) {
    return on_event(event, [](Mark& mark) {
        require_safe_call();
        return mark.is_passed() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
    });
}

CUresult cuEventSynchronize(CUevent event) {
    return on_event(event, [](Mark mark) {
        require_safe_call();
        mark.await();
        return CUDA_SUCCESS;
    });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
    return on_event(event, [&](Mark& mark) { return enqueue(stream, [mark] { mark.await(); }); });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
    return enter(Needs::context, [&] {
        *status = queue_of(stream).capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                           : CU_STREAM_CAPTURE_STATUS_NONE;
        return CUDA_SUCCESS;
    });
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
    return enter(Needs::context, [&] {
        uncaptured(stream).capture = std::make_unique<std::vector<Work>>();
        return CUDA_SUCCESS;
    });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
    return enter(Needs::context, [&] {
        *graph = reinterpret_cast<CUgraph>(&graphs.emplace_back(*queue_of(stream).capture));
        queue_of(stream).capture.reset();
        return CUDA_SUCCESS;
    });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* ready, CUgraph graph,
                                     unsigned long long /*flags*/) {
    *ready = reinterpret_cast<CUgraphExec>(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
    return enter(Needs::context, [&] {
        return enqueue(stream, [graph] {
            for (const Work& work : *reinterpret_cast<std::vector<Work>*>(graph)) work();
        });
    });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
