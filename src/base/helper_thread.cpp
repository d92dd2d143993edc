#include "base/helper_thread.hpp"

#include <pthread.h>

#include <csignal>
#include <filesystem>
#include <future>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/topology.hpp"

namespace isomem {
namespace {

constexpr std::string_view name_prefix = "isomem:";

class BlockedSignals {
public:
    BlockedSignals() {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before_);
    }
    BlockedSignals(const BlockedSignals&) = delete;
    BlockedSignals& operator=(const BlockedSignals&) = delete;
    ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

private:
    sigset_t before_{};
};

std::thread start_named(std::string name, std::function<void()> body) {
    const BlockedSignals inherited;
    std::promise<void> settled;
    const std::future<void> has_settled = settled.get_future();
    std::thread helper = start_thread([&settled, name = std::move(name), body = std::move(body)] {
        pthread_setname_np(pthread_self(), name.c_str());
        bind_to_cpus(job_cpus());
        std::promise<void>(std::move(settled)).set_value();
        body();
    });
    // Its first allocation reserves 64 MiB, which must not race with dividing the address space.
    has_settled.wait();
    return helper;
}

}  // namespace

std::thread start_thread(std::function<void()> body) {
    try {
        return std::thread(std::move(body));
    } catch (const std::system_error& error) {
        fail(Fault::exhausted, "cannot start a thread (", error.code().message(),
             "); raise `ulimit -u` or `ulimit -v`, or lower `ulimit -s`");
    }
}

std::thread start_helper(const char* job, std::function<void()> body) {
    return start_named(text(name_prefix, job), std::move(body));
}

std::thread start_deputy(const char* job, std::function<void()> body) {
    return start_named(text("isomem+", job), std::move(body));
}

bool is_only_thread_of_program() {
    int threads = 0;
    std::error_code error;
    for (std::filesystem::directory_iterator task("/proc/self/task", error), end;
         !error && task != end && threads < 2; task.increment(error)) {
        threads += read_file(task->path() / "comm").value_or("").starts_with(name_prefix) ? 0 : 1;
    }
    return !error && threads == 1;
}

}  // namespace isomem
