#include "bootstrap/bootstrap.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/error.hpp"
#include "base/log.hpp"

namespace isomem {
namespace {

[[noreturn]] void await_the_end() {
    for (;;) pause();
}

}  // namespace

void Bootstrap::flush_streams() {
    std::fflush(stdout);
    std::fflush(stderr);
    if (ftrylockfile(stdin) == 0) {
        std::fflush(nullptr);
    } else {
        fcloseall();  // flushes as exit does; fflush would wait for the thread that reads stdin
    }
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
    std::fflush(stdout);
    log(LogLevel::fatal, sentence);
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

void Bootstrap::leave() {
    if (!claim_exit()) await_the_end();
    if (failed_) {
        flush_streams();
        _exit(status_);
    }
    // An exit handler that calls the library comes here again; glibc then runs the other handlers.
    std::exit(status_);
}

void Bootstrap::end_unless_leaving() {
    // A PE that is about to print why the job ends should get the chance.
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    if (!claim_exit()) return;
    flush_streams();
    if (!failed_) announce_exit(status_);
    _exit(status_);
}

}  // namespace isomem
