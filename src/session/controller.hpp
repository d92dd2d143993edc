// A session as its controller has it.
#pragma once

#include <memory>
#include <mutex>
#include <shared_mutex>
#include <unordered_set>

#include "session/dispatch.hpp"
#include "session/worker.hpp"

namespace isomem::session {

/// Any thread may call any member, which checks its arguments before it does anything. A value's
/// bytes are the caller's again when it returns.
class Controller {
public:
    /// Starts the crew, and returns when every worker is ready.
    Controller(const Ticket& ticket, std::unique_ptr<Crew> crew,
               std::vector<Assignment> assignments);
    Controller(const Controller&) = delete;
    Controller& operator=(const Controller&) = delete;
    ~Controller();

    [[nodiscard]] int workers() const { return workers_; }
    [[nodiscard]] int groups() const { return groups_; }
    [[nodiscard]] bool has(RefId ref);

    // These do not wait for the workers. The first two give the result's reference, if it is
    // wanted.

    RefId call(int worker, std::string_view name, std::span<const Value> arguments, bool is_kept);
    RefId empty(const Form& form, std::uint32_t flags);
    void load(std::string_view path);
    void release(RefId ref);
    void exchange(const Command& command, RefId source);
    void check();

    // These wait until that worker has run all earlier commands.

    void sync(int worker);
    Form describe(RefId ref, int worker);
    Value get(RefId ref, int worker);
    void set(RefId ref, int worker, const Value& value);
    void copy_from(RefId ref, int worker, std::span<std::byte> dest);
    void copy_to(RefId ref, int worker, std::span<const std::byte> source);

    /// The session ends whatever this throws. After the timeout, calls are not waited for.
    void close(std::optional<Clock::duration> timeout);

private:
    class Use;

    void meet(const Ticket& ticket, std::vector<Assignment>& assignments);
    Use use();
    Use use_to_wait();
    void require_worker(int worker) const;
    void require_ref(RefId ref);
    void require_refs(std::span<const Value> values);
    RefId post(Command command, std::string_view name, std::span<const Value> values, int worker,
               bool is_kept);
    Value look(Op op, RefId ref, int worker);
    void fetch(RefId ref, int worker, const Form& form, std::byte* dest);
    void deliver(Op op, RefId ref, int worker, const Value& value);
    std::optional<int> end(bool is_orderly) noexcept;

    UniqueId id_;
    int workers_;
    int groups_;
    std::unique_ptr<Crew> crew_;
    std::shared_mutex in_use_;  // the next two end only while no other thread has it
    std::optional<Link> link_;
    std::optional<Dispatch> dispatch_;
    std::atomic<bool> is_closing_{false};
    std::mutex bulk_;  // one long transfer at a time
    std::mutex refs_mutex_;
    std::unordered_set<RefId> refs_;
};

}  // namespace isomem::session
