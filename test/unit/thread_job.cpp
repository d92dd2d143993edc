#include "thread_job.hpp"

#include <algorithm>
#include <barrier>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include <sys/resource.h>

namespace isomem::unit {
namespace {

class Meeting {
public:
    explicit Meeting(int pes) : all_here_(pes) {}

    void share(unsigned round, int rank, std::string_view own) {
        {
            const std::lock_guard lock(mutex_);
            values_[{round, rank}] = own;
        }
        await_all();
    }

    std::string fetch(unsigned round, std::span<const int> pes) {
        const std::lock_guard lock(mutex_);
        std::string joined;
        for (const int pe : pes) joined += values_.at({round, pe});
        return joined;
    }

    void await_all() { all_here_.arrive_and_wait(); }

private:
    std::barrier<> all_here_;
    std::mutex mutex_;
    std::map<std::pair<unsigned, int>, std::string> values_;
};

class ThreadBootstrap final : public Bootstrap {
public:
    ThreadBootstrap(Meeting& meeting, int rank, std::span<const int> hosts)
        : Bootstrap(rank, static_cast<int>(hosts.size())), meeting_(meeting), hosts_(hosts) {}
    [[nodiscard]] int host_of(int pe) const override { return hosts_[pe]; }
    [[nodiscard]] int host_count() const override { return std::ranges::max(hosts_) + 1; }
    void finish() override { meeting_.await_all(); }
    [[nodiscard]] bool carries_stops() const override { return true; }

private:
    void share_bytes(unsigned round, std::string_view own) override {
        meeting_.share(round, rank(), own);
    }
    std::string fetch_bytes(unsigned round, std::span<const int> pes) override {
        return meeting_.fetch(round, pes);
    }

    Meeting& meeting_;
    std::span<const int> hosts_;
};

void allow_many_files() {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

void run_threads_on(std::span<const int> hosts, const std::function<void(Bootstrap&)>& body) {
    const auto pes = static_cast<int>(hosts.size());
    allow_many_files();
    Meeting meeting(pes);
    std::vector<std::jthread> threads;
    threads.reserve(static_cast<std::size_t>(pes));
    for (int pe = 0; pe < pes; ++pe) {
        threads.emplace_back([&, pe] {
            ThreadBootstrap bootstrap(meeting, pe, hosts);
            body(bootstrap);
        });
    }
}

void run_world(Bootstrap& bootstrap, const std::function<void(World&)>& body,
               const std::function<void(int pe, WorldOptions&)>& configure) {
    WorldOptions options{.locality = Locality{}, .heap_capacity = 64 * mib};
    options.settings.net_interfaces = {"lo"};
    if (configure) configure(bootstrap.rank(), options);
    const bool may_break = static_cast<bool>(options.error_handler);
    World world(bootstrap, std::move(options));
    if (may_break) bootstrap.finish();  // or a slow PE could fail in starting
    body(world);
    if (may_break) {
        bootstrap.finish();
    } else {
        world.finish();
    }
}

}  // namespace

void run_threads(int pes, const std::function<void(Bootstrap&)>& body) {
    run_threads_on(std::vector<int>(pes), body);
}

void run_job(int pes, const std::function<void(World&)>& body,
             const std::function<void(int pe, WorldOptions&)>& configure) {
    run_threads(pes, [&](Bootstrap& bootstrap) { run_world(bootstrap, body, configure); });
}

void take_settings(int /*pe*/, WorldOptions& options) {
    options.settings = Settings::from_environment();
}

void run_job_on(const std::vector<int>& hosts, const std::function<void(World&)>& body) {
    run_threads_on(hosts, [&](Bootstrap& bootstrap) { run_world(bootstrap, body, {}); });
}

}  // namespace isomem::unit
