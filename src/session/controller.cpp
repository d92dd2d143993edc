#include "session/controller.hpp"

#include "base/log.hpp"
#include "session/recovery.hpp"

namespace isomem::session {
namespace {

using namespace std::chrono_literals;

/// A worker that has left its session may still have exit handlers to run.
constexpr auto patience_after_close = 10s;
constexpr auto patience_after_cut = 3s;

constinit std::atomic<RefId> last_ref{0};

Value reference_to(RefId ref) {
    return {{.kind = Kind::ref, .integer = static_cast<std::int64_t>(ref)}};
}

[[noreturn]] void refuse_copy(const Form& form, int worker, std::size_t size) {
    fail(Fault::misuse, "the reference is ", session::describe(form),
         (form.flags & read_only) != 0 ? " that is read-only" : "", " on worker ", worker,
         ", and this copy needs a tensor of ", size, " bytes");
}

}  // namespace

/// A thread has several if the check of one of its waits, such as a signal handler, calls again.
class Controller::Use {
public:
    explicit Use(Controller& controller) : controller_(controller), lock_(controller.in_use_) {
        if (controller.is_closing_) fail(Fault::misuse, "the session has been closed");
        outer_ = std::exchange(innermost_, this);
    }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() { innermost_ = outer_; }

    static bool is_held_by_thread(const Controller& controller) {
        const Use* each = innermost_;
        while (each != nullptr && &each->controller_ != &controller) each = each->outer_;
        return each != nullptr;
    }

private:
    static inline constinit thread_local const Use* innermost_ = nullptr;

    const Controller& controller_;
    std::shared_lock<std::shared_mutex> lock_;
    const Use* outer_;
};

Controller::Controller(const Ticket& ticket, std::unique_ptr<Crew> crew,
                       std::vector<Assignment> assignments)
    : id_(ticket.id),
      workers_(static_cast<int>(ticket.workers)),
      groups_(assignments.front().groups),
      crew_(std::move(crew)) {
    try {
        meet(ticket, assignments);
    } catch (const std::exception& error) {
        const bool was_broken = link_ && link_->health().is_broken();
        const std::string cause = was_broken ? link_->health().cause() : error.what();
        const std::optional<Failure> casualty = crew_->casualty();
        end(false);
        if (was_broken && cause.starts_with("worker ")) fail(Fault::worker, cause);
        if (!casualty) throw;
        throw Failure(casualty->worker(),
                      text(casualty->what(), " before the session had started",
                           ticket.kind == Workers::processes
                               ? "; its program must come to shmemx_session_serve"
                               : ""));
    }
}

Controller::~Controller() { end(false); }

void Controller::meet(const Ticket& ticket, std::vector<Assignment>& assignments) {
    crew_->start(ticket);
    const Deadline::OwnCheck check(
        [&](bool outer_says_stop) { return outer_says_stop || crew_->casualty(); });
    link_.emplace(ticket, nullptr);
    const Recovery same_heap(*link_);
    link_->spread(std::as_writable_bytes(std::span(assignments)), Link::controller);
    UniqueId of_workers{};
    link_->spread(of_workers, 0);
    link_->meet();
    dispatch_.emplace(*link_, *crew_);
}

Controller::Use Controller::use() { return Use(*this); }

Controller::Use Controller::use_to_wait() {
    if (is_serving(id_)) {
        fail(Fault::misuse,
             "a worker cannot wait for its own session; give the reference to the call as an "
             "argument");
    }
    return use();
}

void Controller::require_worker(int worker) const {
    if (worker < 0 || worker >= workers_)
        fail(Fault::misuse, "there is no worker ", worker, "; they are 0 to ", workers_ - 1);
}

bool Controller::has(RefId ref) {
    const std::lock_guard lock(refs_mutex_);
    return refs_.contains(ref);
}

void Controller::require_ref(RefId ref) {
    if (has(ref)) return;
    fail(Fault::misuse,
         ref == 0 ? "the reference is SHMEMX_REF_NONE; check the call that was to make it"
         : ref > last_ref
             ? "the handle is not that of a reference"
             : "the reference has been released, or is from another or a closed session");
}

void Controller::require_refs(std::span<const Value> values) {
    for (const Value& each : values) {
        if (each.form.kind == Kind::ref) require_ref(static_cast<RefId>(each.form.integer));
        if (each.form.kind == Kind::object)
            fail(Fault::misuse, "an object cannot leave its process; give bytes or a reference");
    }
}

RefId Controller::post(Command command, std::string_view name, std::span<const Value> values,
                       int worker, bool is_kept) {
    const Use held = use();
    require_refs(values);
    dispatch_->make_room();
    if (is_kept) command.target = ++last_ref;
    Encoded encoded(command, name, values);
    if (worker == all_workers) {
        dispatch_->post(worker, encoded);
    } else {
        Encoded pass({Op::pass}, {}, {});
        dispatch_->post(worker, encoded, &pass);
    }
    if (!is_kept) return 0;
    const std::lock_guard lock(refs_mutex_);
    return *refs_.insert(command.target).first;
}

RefId Controller::call(int worker, std::string_view name, std::span<const Value> arguments,
                       bool is_kept) {
    if (worker != all_workers) require_worker(worker);
    return post({Op::call}, name, arguments, worker, is_kept);
}

RefId Controller::empty(const Form& form, std::uint32_t flags) {
    const Value wanted{form};
    return post({.op = Op::empty, .flags = static_cast<std::uint16_t>(flags)}, {}, {&wanted, 1},
                all_workers, true);
}

void Controller::load(std::string_view path) { post({Op::load}, path, {}, all_workers, false); }

void Controller::exchange(const Command& command, RefId source) {
    require_ref(command.target);
    require_worker(command.from);
    require_worker(command.to);
    const Value given = reference_to(source);
    post(command, {}, {&given, 1}, all_workers, false);
}

void Controller::release(RefId ref) {
    const Use held = use();
    require_ref(ref);
    {
        const std::lock_guard lock(refs_mutex_);
        refs_.erase(ref);
    }
    Encoded encoded({.op = Op::release, .target = ref}, {}, {});
    dispatch_->post(all_workers, encoded);
}

void Controller::check() {
    const Use held = use();
    dispatch_->check();
}

void Controller::sync(int worker) {
    if (worker != all_workers) require_worker(worker);
    const Use held = use_to_wait();
    Encoded encoded({Op::sync}, {}, {});
    dispatch_->ask(worker, encoded);
}

Value Controller::look(Op op, RefId ref, int worker) {
    require_worker(worker);
    require_ref(ref);
    Encoded encoded({.op = op, .target = ref}, {}, {});
    Value value = dispatch_->ask(worker, encoded);
    if (value.has_failed()) throw Failure(value);
    return value;
}

Form Controller::describe(RefId ref, int worker) {
    const Use held = use_to_wait();
    return look(Op::describe, ref, worker).form;
}

// The worker has just answered, so it comes at once. An interrupt would cut the transfer short.
void Controller::fetch(RefId ref, int worker, const Form& form, std::byte* dest) {
    const Deadline::OwnCheck no_interrupts;
    const std::lock_guard one_transfer(bulk_);
    const Value expected{form};
    Encoded encoded({.op = Op::fetch, .target = ref}, {}, {&expected, 1});
    const Form found = dispatch_->ask(worker, encoded, Dispatch::Earlier::kept).form;
    if (!found.is_like(form) || found.size != form.size)
        fail(Fault::misuse, "another thread has replaced the value while it was being read");
    try {
        link_->mailbox().receive(Link::bulk, {Link::pe_of(worker), {dest, form.size}});
    } catch (...) {
        dispatch_->fail_for_link();
    }
}

Value Controller::get(RefId ref, int worker) {
    const Use held = use_to_wait();
    Value value = look(Op::peek, ref, worker);
    if (!value.data && (value.form.is_tensor() || value.form.kind == Kind::string ||
                        value.form.kind == Kind::bytes)) {
        value.data = allocate(value.form.size);
        if (value.form.size != 0) fetch(ref, worker, value.form, value.data.get());
    }
    value.form.flags = 0;
    return value;
}

void Controller::copy_from(RefId ref, int worker, std::span<std::byte> dest) {
    const Use held = use_to_wait();
    const Value value = look(Op::peek, ref, worker);
    if (!value.form.is_tensor() || value.form.size != dest.size()) {
        Form form = value.form;
        form.flags = 0;
        refuse_copy(form, worker, dest.size());
    }
    if (dest.size() > short_size) return fetch(ref, worker, value.form, dest.data());
    copy_bytes(dest.data(), value.data.get(), dest.size());
}

void Controller::deliver(Op op, RefId ref, int worker, const Value& value) {
    const Use held = use_to_wait();
    require_worker(worker);
    require_ref(ref);
    require_refs({&value, 1});
    Encoded mark({Op::mark}, {}, {});
    dispatch_->ask(worker, mark);

    const Deadline::OwnCheck no_interrupts;  // as in fetch()
    const std::lock_guard one_transfer(bulk_);
    Encoded encoded({.op = op, .target = ref}, {}, {&value, 1});
    const Value answer = dispatch_->ask(worker, encoded, Dispatch::Earlier::kept);
    if (answer.has_failed()) throw Failure(answer);
    if (answer.form.kind != Kind::ref) refuse_copy(answer.form, worker, value.form.size);
    try {
        if (!has_bytes(op, value.form))
            link_->mailbox().send(Link::bulk, {Link::pe_of(worker), value.bytes()});
    } catch (...) {
        dispatch_->fail_for_link();
    }
}

void Controller::set(RefId ref, int worker, const Value& value) {
    deliver(Op::set, ref, worker, value);
}

void Controller::copy_to(RefId ref, int worker, std::span<const std::byte> source) {
    deliver(Op::fill, ref, worker,
            Value::viewing({.kind = Kind::bytes, .size = source.size()}, source.data()));
}

void Controller::close(std::optional<Clock::duration> timeout) {
    if (is_closing_.exchange(true)) return;
    if (is_serving(id_)) timeout = 0s;
    std::exception_ptr problem;
    bool is_orderly = false;
    try {
        const Deadline deadline(timeout ? std::max<Clock::duration>(*timeout, 1ns) : 0ns,
                                "the timeout");
        is_orderly = dispatch_->close();
    } catch (...) {
        problem = std::current_exception();
    }
    const std::optional<Failure> untold = dispatch_->take_failure();
    std::optional<int> busy;
    if (Use::is_held_by_thread(*this)) {
        link_->health().break_world(Link::closed);  // the call further up ends it on its way out
    } else {
        busy = end(is_orderly);
    }
    if (problem) std::rethrow_exception(problem);
    if (untold) throw Failure(*untold);
    if (busy) {
        fail(Fault::timeout, "the session is closed, but worker ", *busy,
             " is still in a function, and a thread cannot be ended from outside");
    }
}

std::optional<int> Controller::end(bool is_orderly) noexcept {
    const Deadline::OwnCheck no_interrupts;
    if (link_ && !is_orderly) link_->health().break_world(Link::closed);
    const bool has_met = link_.has_value();
    {
        const std::unique_lock alone(in_use_);
        dispatch_.reset();
        try {
            if (is_orderly) link_->finish();
        } catch (const std::exception& error) {
            log(LogLevel::info, text("a worker left its closed session early: ", error.what()));
        }
        link_.reset();
    }
    const auto patience = is_orderly ? patience_after_close : has_met ? patience_after_cut : 0s;
    return crew_->dismiss(Clock::now() + patience);
}

}  // namespace isomem::session
