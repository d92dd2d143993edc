// A domain of ordering and completion, through which all puts, gets and atomics go.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/spin_lock.hpp"
#include "core/insight/sources.hpp"
#include "core/pe_set.hpp"
#include "core/runtime.hpp"

namespace isomem {

/// Whether a call waits until its local buffer is free, or leaves that to the next quiet.
enum class Returns { blocking, deferred };

/// The update that follows a put, with its word given by address.
struct PutSignal {
    void* word;
    AtomicRequest update;
};

/// Carries operations that belong to a context but do not pass through it, as a kernel's do.
class Courier {
public:
    /// Completes those that it has been given so far.
    virtual void complete() = 0;

protected:
    ~Courier() = default;
};

/// PEs are numbered as in `pes`. Each operation checks its arguments before it does anything.
class Context {
public:
    /// `team` is the caller's name for the team, which the context only remembers. Without
    /// `own_queues`, it uses those that the network has for all.
    Context(Runtime& runtime, PeSet pes, void* team, std::shared_ptr<Queues> own_queues = nullptr)
        : runtime_(runtime),
          pes_(pes),
          busy_(runtime.is_watched()),
          team_(team),
          own_queues_(std::move(own_queues)),
          network_(own_queues_ ? own_queues_.get() : runtime.routes.network()),
          sources_(runtime.audit ? std::make_unique<PendingSources>() : nullptr) {}

    [[nodiscard]] Runtime& runtime() const { return runtime_; }
    [[nodiscard]] const PeSet& pes() const { return pes_; }
    [[nodiscard]] void* team() const { return team_; }

    /// As Routes::direct. What is done through the address is complete at once.
    template <bool atomic_word = false>
    [[gnu::always_inline]] std::byte* direct(const void* address, std::size_t bytes,
                                             int pe) const noexcept {
        return pes_.has_member(pe)
                   ? runtime_.routes.direct<atomic_word>(address, bytes, pes_.pe_of(pe))
                   : nullptr;
    }

    void put(void* dest, const void* source, const Blocks& blocks, int pe, Returns returns,
             const std::optional<PutSignal>& signal = std::nullopt);
    void get(void* dest, const void* source, const Blocks& blocks, int pe, Returns returns);

    /// Follows a put of the program's. With ISOMEM_CHECK, the next quiet fails if the source of a
    /// deferred one has changed.
    void watch_source(const void* source, std::size_t bytes, int pe, Returns returns,
                      bool has_signal = false) {
        if (sources_ && returns == Returns::deferred) [[unlikely]] {
            remember_source({static_cast<const std::byte*>(source), bytes}, pe, has_signal);
        }
    }

    /// Comes before a wait, which may be for the answer that frees an announced put's source.
    void settle_announced_sources();

    /// `fetched` may be null, and then the call does not wait.
    void atomic(const void* word, const AtomicRequest& request, void* fetched, int pe,
                Returns returns);

    // For a tensor that is not mapped, on a PE of the world. `packed` is host memory, and these
    // return when they are done with it.

    void put_patch(Remote tensor, const Patch& patch, const void* packed);
    void get_patch(void* packed, Remote tensor, const Patch& patch);

    /// As Routes::mapped, for the device heap too.
    [[nodiscard]] std::byte* mapped(Remote remote) const noexcept {
        return remote.place.region == device_region ? runtime_.devices()->window()->mapped(remote)
                                                    : runtime_.routes.mapped(remote);
    }

    /// For the library's own protocols.
    template <typename Word>
    Word fetch(AtomicOp op, const Word* word, int pe, Word operand = 0, Word expected = 0) {
        if (std::byte* const mapped = direct<true>(word, sizeof(Word), pe)) {
            return apply_atomic(op, mapped, operand, expected);
        }
        Word earlier = 0;
        atomic(word, {op, sizeof(Word), operand, expected}, &earlier, pe, Returns::blocking);
        return earlier;
    }

    /// Whether a transport still has work of ours. If not, fence and quiet are a CPU's fence.
    [[nodiscard]] bool is_busy() const noexcept { return busy_.load(std::memory_order_acquire); }

    /// Makes fence and quiet cover the courier's operations, or none if it is null. Nothing tells
    /// when it has any, so the context then always counts as busy.
    void include(Courier* courier);

    /// Null in a job of one node.
    [[nodiscard]] Queues* network() const { return network_; }

    void fence();

    /// Orders the earlier operations on one PE before an update of that word.
    void fence(int pe, const void* word);

    /// Likewise, and completes those on all other PEs, of which that update may be the news.
    void fence_all(int pe, const void* word);

    void quiet();
    void quiet(std::span<const int> pes);

    /// For the courier: a quiet that leaves its own operations out.
    void complete_own() { complete(pending_now()); }

    /// A quiet for a caller that goes on to a release store, which makes the CPU's fence needless.
    void drain() {
        if (is_busy()) quiet();
    }

private:
    struct Pending {
        int route;  ///< the PE, or its number from staged()
        Ticket ticket;
    };

    /// Staging has tickets of its own, which are kept under negative numbers.
    static int staged(int pe) { return ~pe; }

    void put_on_host(Remote dest, const void* source, const Blocks& blocks, Returns returns,
                     const std::optional<Signal>& signal);
    void atomic_on_host(Remote word, const AtomicRequest& request, void* fetched, Returns returns);

    void put_on_device(DeviceRoutes& devices, Remote dest, const void* source, const Blocks& blocks,
                       Returns returns);
    void get_on_device(DeviceRoutes& devices, void* dest, Remote source, const Blocks& blocks);
    void atomic_on_device(DeviceRoutes& devices, Remote word, const AtomicRequest& request,
                          void* fetched);
    Staging& staging_for(int pe);
    void track_staged(int pe, Ticket ticket);

    [[nodiscard]] Queues& queues_to(int pe) const;
    void track(int route, Receipt receipt, Returns returns);
    void await(Pending pending, Completion completion);
    void complete(std::span<const Pending> operations);
    void remember_source(std::span<const std::byte> source, int pe, bool has_signal);
    [[nodiscard]] bool must_stay_busy() const {
        return courier_ != nullptr || runtime_.is_watched();
    }
    void complete_to(int route);
    void complete_couriers_work();
    std::optional<Pending> pending_on(int route);
    std::vector<Pending> pending_now();

    Runtime& runtime_;
    PeSet pes_;
    std::atomic<bool> busy_{false};
    void* team_;
    std::shared_ptr<Queues> own_queues_;
    Queues* network_;
    std::unique_ptr<PendingSources> sources_;
    std::atomic<Courier*> courier_{nullptr};
    SpinLock mutex_;
    // By route, and zero once it is complete. Entries stay, so that only a peer's first costs
    // memory.
    std::unordered_map<int, Ticket> latest_;
    std::vector<std::pair<const int, Ticket>*> open_;  // those that are not zero
    std::pair<const int, Ticket>* recent_ = nullptr;
};

}  // namespace isomem
