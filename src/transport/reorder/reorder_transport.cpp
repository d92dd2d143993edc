#include "transport/reorder/reorder_transport.hpp"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <utility>

#include "base/helper_thread.hpp"
#include "transport/reorder/backlog.hpp"

namespace isomem::reorder {
namespace {

using Kind = Operation::Kind;

/// Keeps the helper from spinning on a message that finds no room.
constexpr std::chrono::microseconds shortest_sleep(20);

class ReorderTransport final : public Transport {
public:
    ReorderTransport(std::unique_ptr<Transport> inner, std::uint64_t seed, bool holds_back)
        : timeline_(holds_back),
          random_(seed),
          inner_(std::move(inner)),
          helper_(start_helper("reorder", [this] { release_in_time(); })) {}

    ~ReorderTransport() override { stop_helper(); }

    void set_handler(Handler id, MessageHandler handler) override {
        inner_->set_handler(id, std::move(handler));
    }
    void expose(std::span<const Region> regions, std::uint64_t program) override {
        inner_->expose(regions, program);
    }
    void grow(RegionId region, std::size_t size) override { inner_->grow(region, size); }
    std::optional<Place> lend(std::span<std::byte> buffer) override { return inner_->lend(buffer); }
    void withdraw(RegionId lent) noexcept override { inner_->withdraw(lent); }
    std::uint64_t program_of(int pe) override { return inner_->program_of(pe); }
    bool reaches(int pe, RegionId region) override { return inner_->reaches(pe, region); }

    Receipt put(Remote dest, const void* source, const Blocks& blocks,
                const std::optional<Signal>& signal) override {
        return hold({.kind = Kind::put,
                     .remote = dest,
                     .source = source,
                     .blocks = blocks,
                     .signal = signal});
    }

    Receipt get(void* dest, Remote source, const Blocks& blocks) override {
        return hold({.kind = Kind::get, .remote = source, .result = dest, .blocks = blocks});
    }

    Receipt atomic(Remote word, const AtomicRequest& request, void* fetched) override {
        return hold({.kind = Kind::atomic, .remote = word, .result = fetched, .request = request});
    }

    Receipt put_patch(Remote tensor, const Patch& patch, const void* packed) override {
        return hold({.kind = Kind::patch,
                     .remote = tensor,
                     .source = packed,
                     .blocks = {patch.packed_size()},
                     .patch = std::make_shared<Patch>(patch)});
    }

    bool try_send(int pe, Handler id, std::span<const std::byte> head,
                  std::span<const std::byte> body) override {
        Operation message{.kind = Kind::message, .remote = {pe, {}}, .handler = id};
        message.copy.resize(head.size() + body.size());
        std::ranges::copy(body, std::ranges::copy(head, message.copy.begin()).out);
        const std::lock_guard lock(mutex_);
        put_off_earlier(pe);
        Backlog& backlog = backlog_of(pe);
        if (!backlog.try_hold_message(std::move(message))) return false;
        wake_helper_for(backlog);
        return true;
    }

    void fence(int pe) override {
        const std::lock_guard lock(mutex_);
        backlog_of(pe).fence();
    }

    void hurry(int pe, Ticket ticket, Completion completion) override {
        if (ticket == 0) return;
        std::unique_lock lock(mutex_);
        if (completion == Completion::remote) skip();
        // A quiet that follows at once would otherwise send a flag and its data together.
        if (const auto due = timeline_.in_real_time(backlog_of(pe).end_of_putting_off());
            completion == Completion::remote && due > Clock::now()) {
            lock.unlock();
            std::this_thread::sleep_until(due);
            lock.lock();
        }
        backlog_of(pe).hurry(ticket, completion);
    }

    bool is_done(int pe, Ticket ticket, Completion completion) override {
        const std::lock_guard lock(mutex_);
        return ticket == 0 || backlog_of(pe).is_done(ticket, completion);
    }

    void cancel(int pe) noexcept override {
        const std::lock_guard lock(mutex_);
        inner_->cancel(pe);
        backlogs_.erase(pe);
    }

    [[nodiscard]] std::uint64_t traffic() const override { return inner_->traffic(); }

    /// Only a notice cannot wait for its time, since its sender may be about to exit.
    void flush() override {
        {
            const std::lock_guard lock(mutex_);
            skip();
            for (auto& [pe, backlog] : backlogs_) backlog.release_notices();
        }
        inner_->flush();
    }

    void progress() override {
        catch_up(false);
        inner_->progress();
    }

    void rest() override {
        catch_up(false);
        inner_->rest();
    }

    void finish() override {
        stop_helper();
        while (catch_up(true) != never) {
            inner_->progress();
            std::this_thread::sleep_for(shortest_sleep);
        }
        inner_->finish();
    }

    void abandon() noexcept override { inner_->abandon(); }

private:
    Backlog& backlog_of(int pe) {
        if (failure_) std::rethrow_exception(failure_);
        return backlogs_.try_emplace(pe, *inner_, pe, random_, timeline_).first->second;
    }

    /// Comes before an operation on that PE.
    void put_off_earlier(int pe) {
        const int earlier = std::exchange(latest_pe_, pe);
        timeline_.begin_operation();
        if (timeline_.holds_back() && earlier >= 0)
            backlog_of(earlier).put_off_writes(earlier != pe);
    }

    Receipt hold(const Operation& operation) {
        const std::lock_guard lock(mutex_);
        put_off_earlier(operation.remote.pe);
        Backlog& backlog = backlog_of(operation.remote.pe);
        const Receipt receipt = backlog.hold(
            operation.kind == Kind::put ? cut_up(operation, random_) : std::vector{operation});
        wake_helper_for(backlog);
        return receipt;
    }

    void skip() {
        if (timeline_.skip()) changed_.notify_one();
    }

    void wake_helper_for(const Backlog& backlog) {
        if (backlog.next_time() < helper_wakes_at_) changed_.notify_one();
    }

    /// Gives the time of the next thing that is held.
    Clock::time_point release_due(Clock::time_point now) {
        Clock::time_point next = never;
        bool has_released = false;
        for (auto& [pe, backlog] : backlogs_) {
            has_released |= backlog.release_due(now);
            next = std::min(next, backlog.next_time());
        }
        // Or the inner transport would gather again what has just been spread out.
        if (has_released) inner_->flush();
        return next;
    }

    Clock::time_point catch_up(bool releases_all) {
        const std::lock_guard lock(mutex_);
        if (failure_) std::rethrow_exception(failure_);
        skip();
        return release_due(releases_all ? never : timeline_.now());
    }

    void release_in_time() {
        std::unique_lock lock(mutex_);
        try {
            while (!is_stopping_) {
                helper_wakes_at_ = release_due(timeline_.now());
                if (helper_wakes_at_ == never) {
                    changed_.wait(lock);
                } else {
                    changed_.wait_until(lock, std::max(timeline_.in_real_time(helper_wakes_at_),
                                                       Clock::now() + shortest_sleep));
                }
            }
        } catch (const std::exception&) {
            failure_ = std::current_exception();
        }
    }

    void stop_helper() {
        {
            const std::lock_guard lock(mutex_);
            is_stopping_ = true;
        }
        changed_.notify_one();
        if (helper_.joinable()) helper_.join();
    }

    std::mutex mutex_;
    std::condition_variable changed_;
    Timeline timeline_;
    int latest_pe_ = -1;
    std::mt19937_64 random_;
    std::map<int, Backlog> backlogs_;  // outlives the inner transport, which reads its copies
    std::unique_ptr<Transport> inner_;
    std::exception_ptr failure_;  // the helper's, for the program's next call
    Clock::time_point helper_wakes_at_ = never;
    bool is_stopping_ = false;
    std::thread helper_;
};

}  // namespace
}  // namespace isomem::reorder

namespace isomem {

std::unique_ptr<Transport> make_reorder_transport(std::unique_ptr<Transport> inner,
                                                  std::uint64_t seed, bool holds_back) {
    return std::make_unique<reorder::ReorderTransport>(std::move(inner), seed, holds_back);
}

}  // namespace isomem
