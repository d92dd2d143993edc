#include "device/host/host_device.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/mapping.hpp"
#include "device/worker.hpp"

namespace isomem {
namespace {

constexpr std::size_t host_granule = 2 * mib;

class HostRange final : public DeviceRange {
public:
    explicit HostRange(std::size_t bytes) : room_(Mapping::reserve_aligned(bytes, host_granule)) {}

    [[nodiscard]] std::byte* base() const override { return room_.data(); }

    Descriptor grow(std::size_t bytes) override {
        Descriptor file = create_memory_file("isomem-device", bytes);
        adopt(file.get(), bytes);
        return file;
    }

    bool adopt(int file, std::size_t bytes) override {
        room_.place(size_, file, bytes);
        size_ += bytes;
        return true;
    }

    void shrink_to(std::size_t size) noexcept override {
        if (size < size_) room_.vacate(size, std::exchange(size_, size) - size);
    }

private:
    Mapping room_;
    std::size_t size_ = 0;
};

/// A handle is a number that is never used again, in any world, so a stale one is refused.
void* fresh_handle() {
    static constinit std::atomic<std::uintptr_t> last{4 * kib};
    return reinterpret_cast<void*>(++last);  // NOLINT(performance-no-int-to-ptr)
}

class HostEvents {
public:
    /// Set when one recording has been reached. Null stands for none.
    using Mark = std::shared_ptr<std::atomic<bool>>;

    EventHandle create() {
        const std::lock_guard lock(mutex_);
        return marks_.emplace(fresh_handle(), nullptr).first->first;
    }

    void destroy(EventHandle event) {
        const std::lock_guard lock(mutex_);
        marks_.erase(find(event));
    }

    /// `enqueue` has given the new mark to a stream before anything can wait for it.
    template <typename Enqueue>
    void renew(EventHandle event, Enqueue enqueue) {
        const std::lock_guard lock(mutex_);
        Mark& latest = find(event)->second;
        Mark mark = std::make_shared<std::atomic<bool>>(false);
        enqueue(mark);
        latest = std::move(mark);
    }

    Mark latest(EventHandle event) {
        const std::lock_guard lock(mutex_);
        return find(event)->second;
    }

private:
    using Marks = std::unordered_map<EventHandle, Mark>;

    Marks::iterator find(EventHandle event) {
        const auto found = marks_.find(event);
        if (found != marks_.end()) return found;
        fail(Fault::misuse, "event ", event,
             " is not a live one of this PE; the device is the host, whose events come from"
             " shmemx_event_create");
    }

    std::mutex mutex_;
    Marks marks_;
};

class HostStream final : public Stream {
public:
    HostStream(Doorbell& progress, HostEvents& events)
        : progress_(progress), events_(events), worker_(progress) {}

    void call(Task task) override { worker_.add(std::move(task)); }

    void record(EventHandle event) override {
        events_.renew(event, [&](const HostEvents::Mark& mark) {
            call([mark, &progress = progress_] {
                *mark = true;
                mark->notify_all();
                progress.ring();
            });
        });
    }

    // Every task runs in the end, even in a broken world, so nothing else need end this wait.
    void follow(EventHandle event) override {
        if (const HostEvents::Mark mark = events_.latest(event))
            call([mark] { mark->wait(false); });
    }

    [[nodiscard]] bool is_idle() override { return worker_.is_idle(); }

private:
    Doorbell& progress_;
    HostEvents& events_;
    Worker worker_;
};

class HostDevice final : public Device {
public:
    HostDevice(Doorbell& progress, int index) : progress_(progress) { traits_.index = index; }

    [[nodiscard]] const Traits& traits() const override { return traits_; }

    [[nodiscard]] bool can_reach(const Identity& /*other*/) override { return true; }

    std::shared_ptr<DeviceRange> reserve(std::size_t bytes) override {
        return std::make_shared<HostRange>(bytes);
    }

    bool admit(std::span<std::byte> /*chunk*/) override { return true; }

    std::shared_ptr<std::byte> pin(std::span<std::byte> pages) override {
        return {std::shared_ptr<void>(), pages.data()};
    }

    [[nodiscard]] bool is_opaque(const void* /*address*/) override { return false; }

    void copy(void* dest, const void* source, const Blocks& blocks) override {
        copy_blocks(dest, source, blocks);
    }

    void move(const Move& move) override { move.run(); }

    void clear(void* dest, std::size_t bytes) override { std::memset(dest, 0, bytes); }

    std::uint64_t atomic(void* word, const AtomicRequest& request) override {
        std::uint64_t earlier = 0;
        apply_atomic(request, word, &earlier);
        return earlier;
    }

    StreamHandle create_stream() override {
        StreamHandle handle = fresh_handle();
        add_stream(handle);
        return handle;
    }

    void destroy_stream(StreamHandle stream) override {
        std::unique_lock lock(mutex_);
        const auto gone = streams_.extract(stream);
        lock.unlock();
    }

    Stream& stream(StreamHandle stream) override {
        {
            const std::lock_guard lock(mutex_);
            if (const auto found = streams_.find(stream); found != streams_.end())
                return *found->second;
        }
        if (stream == nullptr) return add_stream(nullptr);
        fail(Fault::misuse, "stream ", stream,
             " is not a live one of this PE; the device is the host, whose streams come from"
             " shmemx_stream_create");
    }

    [[nodiscard]] bool is_idle() override {
        const std::lock_guard lock(mutex_);
        return std::ranges::all_of(streams_, [](auto& entry) { return entry.second->is_idle(); });
    }

    EventHandle create_event() override { return events_.create(); }
    void destroy_event(EventHandle event) override { events_.destroy(event); }

    [[nodiscard]] bool has_happened(EventHandle event) override {
        const HostEvents::Mark mark = events_.latest(event);
        return !mark || *mark;
    }

private:
    Stream& add_stream(StreamHandle handle) {
        auto stream = std::make_unique<HostStream>(progress_, events_);
        const std::lock_guard lock(mutex_);
        return *streams_.try_emplace(handle, std::move(stream)).first->second;
    }

    Traits traits_{DeviceKind::host, 0, "the host", {}, host_granule, memory_limit()};
    Doorbell& progress_;
    HostEvents events_;
    SpinLock mutex_;
    std::unordered_map<StreamHandle, std::unique_ptr<HostStream>> streams_;
};

}  // namespace

std::unique_ptr<Device> make_host_device(Doorbell& progress, int index) {
    return std::make_unique<HostDevice>(progress, index);
}

}  // namespace isomem
