#include "thread_job.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include <sys/resource.h>

namespace isomem::unit {
namespace {

class Meeting {
public:
    explicit Meeting(int pes) : parts_(static_cast<std::size_t>(pes)) {}

    std::string gather(int rank, std::string_view own) {
        std::unique_lock lock(mutex_);
        parts_[static_cast<std::size_t>(rank)] = own;
        const std::size_t round = arrivals_++ / parts_.size();
        if (arrivals_ % parts_.size() == 0) {
            joined_.clear();
            for (const std::string& part : parts_) joined_ += part;
            complete_.notify_all();
        }
        complete_.wait(lock, [&] { return arrivals_ / parts_.size() > round; });
        return joined_;
    }

private:
    std::mutex mutex_;
    std::condition_variable complete_;
    std::vector<std::string> parts_;
    std::string joined_;
    std::size_t arrivals_ = 0;
};

class ThreadBootstrap final : public Bootstrap {
public:
    ThreadBootstrap(Meeting& meeting, int rank, int size)
        : Bootstrap(rank, size), meeting_(meeting) {}
    void finish() override { gather_bytes(""); }

private:
    std::string gather_bytes(std::string_view own) override { return meeting_.gather(rank(), own); }

    Meeting& meeting_;
};

void allow_many_files() {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace

void run_job(int pes, const std::function<void(World&)>& body,
             const std::function<void(int pe, WorldOptions&)>& configure) {
    allow_many_files();
    Meeting meeting(pes);
    std::vector<std::jthread> threads;
    threads.reserve(static_cast<std::size_t>(pes));
    for (int pe = 0; pe < pes; ++pe) {
        threads.emplace_back([&, pe] {
            ThreadBootstrap bootstrap(meeting, pe, pes);
            WorldOptions options{.locality = Locality{}, .heap_capacity = 64 * mib};
            if (configure) configure(pe, options);
            const bool may_break = static_cast<bool>(options.error_handler);
            World world(bootstrap, std::move(options));
            body(world);
            if (may_break) {
                bootstrap.finish();
            } else {
                world.finish();
            }
        });
    }
}

}  // namespace isomem::unit
