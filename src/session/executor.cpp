#include "session/executor.hpp"

#include "core/device/host_copy.hpp"
#include "session/exchanges.hpp"

namespace isomem::session {
namespace {

using News = Notice::News;
using Phase = Recovery::Phase;

bool is_exchange(Op op) { return op >= Op::allreduce && op <= Op::send_to_next_group; }

std::string activity_of(const Order& order) {
    if (order.op == Op::call) return text("in ", order.name);
    if (order.op == Op::load) return "to load a library";
    return is_exchange(order.op) ? text("in ", name_of(order.op)) : "to make a tensor";
}

}  // namespace

Executor::Executor(const Link& link, Post& post, Recovery& recovery, const Bindings& bindings,
                   std::optional<bool>& is_consequence)
    : link_(link),
      post_(post),
      recovery_(recovery),
      bindings_(bindings),
      is_consequence_(is_consequence),
      inbox_(link),
      functions_(bindings.adapter) {}

void Executor::run() {
    while (true) {
        order_.arguments.clear();
        if (!inbox_.has_more()) recovery_.enter(Phase::idle);
        inbox_.take(order_);
        link_.health().check();
        recovery_.enter(Phase::running);
        if (order_.op == Op::close) return close();
        if (!post_.health().is_broken()) order_.op < Op::mark ? execute() : answer();
        recovery_.finish(order_.number);
        if (post_.health().is_broken() && !std::exchange(has_told_of_break_, true))
            tell(News::broken, Value::of_failure(post_.worker(), post_.health().cause()));
    }
}

void Executor::tell(News news, const Value& value, bool with_bytes) const {
    const std::size_t size = with_bytes && value.form.size <= short_size ? value.form.size : 0;
    const HostCopy bytes(post_.world().runtime(), value.data.get(), size);
    inbox_.notify({news, order_.number, value.form}, {bytes.read(), size});
}

void Executor::execute() {
    is_consequence_.reset();
    std::optional<Value> failure;
    try {
        act();
    } catch (const Failure& passed_on) {
        failure = Value::of_failure(passed_on.worker(), passed_on.what());
    } catch (const std::exception& error) {
        const std::string sentence =
            text("worker ", post_.worker(), " failed ", activity_of(order_), ": ", error.what());
        const auto* const ours = dynamic_cast<const Error*>(&error);
        if (is_exchange(order_.op) && (ours == nullptr || ours->fault() != Fault::misuse)) {
            is_consequence_ = ours != nullptr && ours->fault() == Fault::broken;
            post_.health().break_world(sentence);
        }
        failure = Value::of_failure(post_.worker(), sentence);
    }
    if (failure) fail_command(*failure);
}

void Executor::fail_command(const Value& failure) {
    if (order_.target != 0 && values_[order_.target].form.is_blank())
        values_[order_.target] = failure;
    if (!is_consequence_.value_or(false)) tell(News::failure, failure);
    try {
        post_.world().default_context().quiet();
    } catch (const Error& error) {
        post_.health().break_world(error.what());
    }
    if (const auto damage = recovery_.settle(order_.number, post_.health()))
        post_.health().break_world(text("worker ", post_.worker(), " failed ", *damage));
}

void Executor::act() {
    Value result;
    switch (order_.op) {
        case Op::release: values_.erase(order_.target); return;
        case Op::load: return functions_.load(order_.name);
        case Op::pass: return;
        case Op::call: result = call(); break;
        case Op::empty: {
            const int span = (order_.flags & in_group) != 0 ? post_.group_size() : post_.workers();
            if ((order_.flags & root_only) == 0 || post_.worker() % span == 0)
                result = post_.make_tensor(order_.arguments.front().form);
            break;
        }
        default: {
            const CallScope call(name_of(order_.op), post_.world().runtime().recorder.get());
            return exchange(post_, order_, Value(value_of(order_.arguments.front().form)),
                            values_[order_.target]);
        }
    }
    // What was never stored is none.
    if (order_.target != 0 && result.form.kind != Kind::none)
        values_[order_.target] = std::move(result);
}

Value Executor::call() {
    for (Value& each : order_.arguments) {
        if (each.form.kind == Kind::ref) each = value_of(each.form);
        if (each.has_failed()) throw Failure(each);
    }
    const auto function = functions_.find(order_.name);
    Value result;
    try {
        result = (*function)(post_, order_.arguments);
    } catch (const std::exception& error) {
        post_.become_current();
        const auto mistake = bindings_.take_error();
        fail(Fault::worker, text(error.what(), mistake ? text(", after ", *mistake) : ""));
    }
    post_.become_current();
    if (const auto mistake = bindings_.take_error()) fail(Fault::worker, *mistake);
    return result;
}

void Executor::answer() {
    switch (order_.op) {
        case Op::sync:
            try {
                post_.world().devices().drain();
                post_.world().default_context().quiet();
            } catch (const Error& error) {
                return post_.health().break_world(error.what());
            }
            [[fallthrough]];
        case Op::mark: return tell(News::answer, {});
        case Op::describe:
        case Op::peek: {
            const Value& value = values_[order_.target];
            return tell(News::answer, value, order_.op == Op::peek || value.has_failed());
        }
        case Op::fetch: return fetch();
        default: return receive();
    }
}

void Executor::fetch() {
    const Value& value = values_[order_.target];
    const Form& expected = order_.arguments.front().form;
    tell(News::answer, value, value.has_failed());
    if (!value.form.is_like(expected) || value.form.size != expected.size) return;
    const HostCopy bytes(post_.world().runtime(), value.data.get(), value.form.size);
    link_.mailbox().send(Link::bulk,
                         {Link::pe_of(Link::controller), {bytes.read(), value.form.size}});
}

/// The answer is a reference, which no worker keeps, if the value is taken. Otherwise it is a
/// failure, or the form of what cannot be filled.
void Executor::receive() {
    Value given = order_.arguments.front();
    if (given.form.kind == Kind::ref) given = value_of(given.form);
    if (given.has_failed()) return tell(News::answer, given);
    Value& kept = values_[order_.target];
    const std::size_t size = given.form.size;
    const bool is_to_come = size != 0 && !given.data;
    const bool is_writable = kept.form.is_tensor() && (kept.form.flags & read_only) == 0;
    const bool is_in_place = is_writable && (order_.op == Op::fill ? kept.form.size == size
                                                                   : kept.form.is_like(given.form));
    if (order_.op == Op::fill && !is_in_place) return tell(News::answer, kept, kept.has_failed());

    Value room = is_in_place ? kept : given;
    try {
        if (is_to_come && !is_in_place) room.data = allocate(size);
    } catch (const Error& error) {
        return tell(News::answer, Value::of_failure(post_.worker(), text("worker ", post_.worker(),
                                                                         " ", error.what())));
    }
    tell(News::answer, {{.kind = Kind::ref}});
    if (is_to_come) {
        const HostCopy bytes(post_.world().runtime(), room.data.get(), size);
        link_.mailbox().receive(Link::bulk, {Link::pe_of(Link::controller), {bytes.data(), size}});
        bytes.write();
    } else {
        post_.copy(room.data.get(), given.data.get(), size);
    }
    kept = std::move(room);
}

void Executor::close() {
    const int worker = post_.worker();
    try {
        post_.world().devices().drain();  // work on streams may still use the values
    } catch (const Error& error) {
        post_.health().break_world(error.what());
    }
    values_.clear();
    recovery_.finish(order_.number);
    const auto reason = post_.end();
    const Value outcome = reason ? Value::of_failure(worker, *reason) : Value{};
    inbox_.notify({reason ? News::broken : News::answer, order_.number, outcome.form},
                  outcome.bytes());
}

}  // namespace isomem::session
