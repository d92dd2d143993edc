#include "session/dispatch.hpp"

#include <cstring>

#include "base/bytes.hpp"

namespace isomem::session {
namespace {

using namespace std::chrono_literals;

// A command counts as at least `least_load` bytes, which allows 32,768 between two marks.
constexpr std::size_t load_per_mark = 32 * mib;
constexpr std::size_t least_load = 1 * kib;

/// A worker that fails often would otherwise run out of room for its notices.
constexpr unsigned posts_per_hearing = 64;

/// For so long a failure waits for the other workers, which shows whether the session goes on.
constexpr auto patience_with_others = 2s;
constexpr auto roll_call_interval = 100ms;

}  // namespace

Dispatch::Dispatch(const Link& link, Crew& crew)
    : link_(link), crew_(crew), failures_(link.workers()), outbox_(link) {}

Number Dispatch::post_locked(int worker, Encoded& command, Encoded* others) {
    if (is_closed_) fail(Fault::misuse, "the session has been closed");
    is_closed_ = command.op() == Op::close;
    command.set_number(++latest_);
    if (others != nullptr) others->set_number(latest_);
    for (int each = 0; each < link_.workers(); ++each) {
        if (worker == all_workers || each == worker) {
            outbox_.post(each, command);
        } else if (others != nullptr) {
            outbox_.post(each, *others);
        }
    }
    load_since_mark_ += std::max(command.bytes().size(), least_load);
    return latest_;
}

void Dispatch::post(int worker, Encoded& command, Encoded* others) {
    const Lock lock(mutex_);
    if (!link_.health().is_broken()) post_locked(worker, command, others);
}

Number Dispatch::open_question(int worker, Encoded& command) {
    const Number number = post_locked(worker, command, nullptr);
    questions_.emplace(number, Question{worker == all_workers ? link_.workers() : 1});
    return number;
}

void Dispatch::hear() {
    for (int worker = 0; worker < link_.workers(); ++worker) {
        const int pe = Link::pe_of(worker);
        while (link_.mailbox().has_news(Link::orders, pe))
            take_notice(worker, link_.mailbox().listen(Link::orders, pe, nullptr));
    }
}

void Dispatch::take_notice(int worker, std::span<const std::byte> message) {
    auto bytes = message;
    const auto notice = take_first<Notice>(bytes);
    Value value = bytes.empty() ? Value{notice.form} : Value::copying(notice.form, bytes.data());
    switch (notice.news) {
        case Notice::News::failure: return failures_.add(worker, notice.number, std::move(value));
        case Notice::News::broken:
            if (!cause_) cause_ = value.words();
            ++broken_workers_;
            return;
        case Notice::News::answer: break;
    }
    failures_.note_progress(worker, notice.number);
    // Nobody waits for it any more if that was interrupted.
    if (const auto found = questions_.find(notice.number); found != questions_.end()) {
        --found->second.missing;
        found->second.answer = std::move(value);
    }
}

void Dispatch::look_for_casualty(Clock::time_point now) {
    if (now < next_roll_call_ || casualty_) return;
    next_roll_call_ = now + roll_call_interval;
    casualty_ = crew_.casualty();
    if (casualty_) link_.health().break_world(casualty_->what());
}

/// `ready` is asked under the lock, and is told the time. False if the link has broken.
template <typename Ready>
bool Dispatch::try_await(Ready ready) {
    try {
        link_.await([&] {
            const Lock lock(mutex_);
            hear();
            return ready(Clock::now());
        });
        return true;
    } catch (const Error& error) {
        if (error.fault() == Fault::misuse) throw;
        if (error.fault() == Fault::interrupted || error.fault() == Fault::timeout)
            Deadline::expire("the workers");
        link_.health().break_world(error.what());
        return false;
    }
}

template <typename Ready>
void Dispatch::await(Ready ready) {
    if (!try_await(ready)) fail_as_broken();
}

void Dispatch::fail_for_link() {
    link_.health().break_world(exception_being_handled().what());
    fail_as_broken();
}

/// The worker whose failure broke the session may be the last to say so.
void Dispatch::await_reasons() {
    Lock lock(mutex_);
    if (has_told_of_break_ || link_.health().is_broken()) return;
    Encoded mark({Op::mark}, {}, {});
    if (!is_closed_) post_locked(all_workers, mark, nullptr);
    lock.unlock();
    const Clock::time_point deadline = Clock::now() + patience_with_others;
    try_await([&](Clock::time_point now) {
        look_for_casualty(now);
        return broken_workers_ >= link_.workers() || now > deadline;
    });
}

void Dispatch::fail_as_broken() {
    await_reasons();
    const Lock lock(mutex_);
    const bool is_news = !std::exchange(has_told_of_break_, true);
    if (is_news) {
        hear();
        next_roll_call_ = {};
        look_for_casualty(Clock::now());
        if (casualty_) cause_ = casualty_->what();
    }
    const std::string cause =
        cause_.value_or(link_.health().is_broken() ? link_.health().cause() : "");
    cause_ = cause;
    constexpr const char* cure = "; close it and start another";
    const std::optional<Failure> failure = failures_.take();
    if (is_news && casualty_) {
        throw Failure(casualty_->worker(),
                      text(cause, ". The session is broken", cure,
                           failure ? text(".\nBefore that, ", failure->what()) : ""));
    }
    if (failure) {
        throw Failure(failure->worker(),
                      text(failure->what(), "\nThe session is broken, since ", cause, cure));
    }
    fail(Fault::broken, "the session is broken, since ", cause, cure);
}

void Dispatch::check() {
    Lock lock(mutex_);
    hear();
    look_for_casualty(Clock::now());
    if (!cause_ && !link_.health().is_broken()) return;
    lock.unlock();
    fail_as_broken();
}

void Dispatch::make_room() {
    Lock lock(mutex_);
    if (++unheard_posts_ == posts_per_hearing || cause_ || link_.health().is_broken()) {
        unheard_posts_ = 0;
        lock.unlock();
        check();
        lock.lock();
    }
    if (load_since_mark_ < load_per_mark) return;
    lock.unlock();
    await([&](Clock::time_point now) {
        look_for_casualty(now);
        const auto earlier = questions_.find(mark_);
        if (earlier != questions_.end()) {
            if (earlier->second.missing != 0) return cause_ || load_since_mark_ < load_per_mark;
            questions_.erase(earlier);
        }
        Encoded mark({Op::mark}, {}, {});
        mark_ = open_question(all_workers, mark);
        load_since_mark_ = 0;
        return true;
    });
    check();
}

Value Dispatch::ask(int worker, Encoded& command, Earlier earlier) {
    check();
    Lock lock(mutex_);
    const Number number = open_question(worker, command);
    const Question& question = questions_.at(number);
    lock.unlock();

    const bool reports = earlier == Earlier::reported;
    const Clock::time_point start = Clock::now();
    std::optional<Failure> failure;
    std::optional<Value> answer;
    const auto is_over = [&](Clock::time_point now) {
        if (cause_ && (reports || question.missing != 0)) return true;
        if (question.missing == 0) {
            if (reports) failure = failures_.take(worker, number);
            answer = question.answer;
        } else if (earlier != Earlier::kept && now - start > patience_with_others &&
                   failures_.are_waiting_since(now - patience_with_others)) {
            failure = failures_.take();
        } else {
            look_for_casualty(now);
        }
        return answer || failure;
    };
    const auto forget = [&] {
        const Lock relock(mutex_);
        questions_.erase(number);
    };
    try {
        await(is_over);
    } catch (...) {
        forget();
        throw;
    }
    forget();
    if (failure) throw Failure(*failure);
    if (!answer) fail_as_broken();
    return *std::move(answer);
}

std::optional<Failure> Dispatch::take_failure() {
    const Lock lock(mutex_);
    return failures_.take();
}

bool Dispatch::close() {
    if (const Lock lock(mutex_); has_told_of_break_) return false;
    Encoded last({Op::close}, {}, {});
    ask(all_workers, last, Earlier::overdue);
    return true;
}

}  // namespace isomem::session
