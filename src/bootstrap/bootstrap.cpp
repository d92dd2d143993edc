#include "bootstrap/bootstrap.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <future>

#include "base/error.hpp"
#include "base/helper_thread.hpp"
#include "base/log.hpp"

namespace isomem {
namespace {

[[noreturn]] void await_the_end() {
    for (;;) pause();
}

}  // namespace

bool run_within(std::chrono::milliseconds patience, const char* job, std::function<void()> body) {
    const auto task = std::make_shared<std::packaged_task<void()>>(std::move(body));
    const std::future<void> done = task->get_future();
    start_helper(job, [task] { (*task)(); }).detach();
    return done.wait_for(patience) == std::future_status::ready;
}

void Bootstrap::write_out(const std::function<void()>& writing) const {
    using namespace std::chrono_literals;
    static std::atomic<bool> has_stuck = false;
    if (waits_for_reader()) return writing();
    try {
        if (!run_within(has_stuck ? 500ms : 5s, "flushing", writing)) has_stuck = true;
    } catch (const std::exception&) {
        writing();  // there is no thread to be had
    }
}

void Bootstrap::flush_stdout() const {
    write_out([] { std::fflush(stdout); });
}

void Bootstrap::flush_streams() const {
    flush_stdout();
    // It flushes as exit does. fflush(nullptr) would wait for a thread that reads any stream.
    write_out([] { fcloseall(); });
}

void Bootstrap::say_last(std::string_view sentence) const {
    if (!is_logged(LogLevel::fatal) || pass_to_logger(LogLevel::fatal, sentence)) return;
    write_out([kept = std::string(sentence)] { log(LogLevel::fatal, kept); });
}

void Bootstrap::fetch(unsigned round, std::span<const int> pes, std::span<std::byte> values) {
    const std::string bytes = fetch_bytes(round, pes);
    if (bytes.size() != values.size()) {
        fail(Fault::mismatch,
             "the PEs' start-up data differ in size; link all with the same Isomem");
    }
    std::memcpy(values.data(), bytes.data(), values.size());
    fetched_ += values.size();
}

void Bootstrap::note_loss(const std::string& sentence) {
    const std::lock_guard lock(loss_mutex_);
    if (!loss_.empty()) return;
    loss_ = sentence;
    if (loss_observer_) loss_observer_(loss_);
}

void Bootstrap::observe_losses(LossObserver observer) {
    const std::lock_guard lock(loss_mutex_);
    loss_observer_ = std::move(observer);
    if (loss_observer_ && !loss_.empty()) loss_observer_(loss_);
}

void Bootstrap::observe_inquiries(std::function<void()> observer) {
    const std::lock_guard lock(loss_mutex_);
    inquiry_observer_ = std::move(observer);
}

void Bootstrap::note_inquiry() {
    const std::lock_guard lock(loss_mutex_);
    if (inquiry_observer_) return inquiry_observer_();
    answer_inquiry("the PEs are in shmem_init, or at the end of shmem_finalize");
}

std::string Bootstrap::name() const { return text("PE ", rank(), " of ", size()); }

int Bootstrap::rank_on_machine() const {
    int before = 0;
    for (int pe = 0; pe < rank(); ++pe) before += host_of(pe) == host_of(rank()) ? 1 : 0;
    return before;
}

void Bootstrap::check() const {
    const std::lock_guard lock(loss_mutex_);
    if (!loss_.empty()) fail(Fault::broken, loss_);
}

bool Bootstrap::claim_exit() {
    std::thread::id leaver;
    return leaver_.compare_exchange_strong(leaver, std::this_thread::get_id()) ||
           leaver == std::this_thread::get_id();
}

void Bootstrap::abort(std::string_view sentence) {
    if (!claim_exit()) await_the_end();
    announce_abort(sentence);
    flush_streams();
    _exit(1);
}

void Bootstrap::announce_abort(std::string_view sentence) {
    flush_stdout();
    say_last(sentence);
}

void Bootstrap::stop_job(int status) {
    if (is_stopping()) return;
    announce_stop(status);  // first, since another thread may exit as soon as it is noted
    note_stop(status);
}

void Bootstrap::note_stop(int status, bool failed) {
    failed_ = failed;
    status_ = status;
    stopping_.store(true, std::memory_order_release);
}

int Bootstrap::exit_status() const {
    return failed_ || owns_stop_ || !is_killed_at_first_failure() ? status_.load() : 0;
}

void Bootstrap::leave() {
    if (!claim_exit()) await_the_end();
    if (failed_) {
        flush_streams();
        _exit(status_);
    }
    // An exit handler that calls the library comes here again; glibc then runs the other handlers.
    std::exit(exit_status());
}

void Bootstrap::end_unless_leaving() {
    // A PE that is about to print why the job ends should get the chance.
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    if (!claim_exit()) return;
    flush_streams();
    const int status = exit_status();
    if (!failed_) announce_exit(status);
    _exit(status);
}

}  // namespace isomem
