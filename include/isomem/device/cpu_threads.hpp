// What stands in for a GPU's blocks and warps when a kernel runs on the CPU.
#pragma once

#include <condition_variable>
#include <mutex>

#include "platform.hpp"

namespace isomem::ISOMEM_BACK_END::detail {

/// A barrier that does not wait for threads which have returned, as on a GPU.
class Meeting {
public:
    void add_member() { ++members_; }

    void attend() {
        std::unique_lock<std::mutex> lock(mutex_);
        const U64 round = round_;
        ++arrived_;
        end_if_all_came();
        ended_.wait(lock, [&] { return round_ != round; });
    }

    void leave() {
        const std::lock_guard<std::mutex> lock(mutex_);
        --members_;
        end_if_all_came();
    }

private:
    void end_if_all_came() {
        if (arrived_ < members_) return;
        arrived_ = 0;
        ++round_;
        ended_.notify_all();
    }

    std::mutex mutex_;
    std::condition_variable ended_;
    unsigned members_ = 0;
    unsigned arrived_ = 0;
    U64 round_ = 0;
};

/// A thread that no launcher has started is a grid of its own.
struct Position {
    unsigned thread = 0;
    unsigned threads = 1;
    unsigned block = 0;
    unsigned blocks = 1;
    Meeting* warp_meeting = nullptr;
    Meeting* block_meeting = nullptr;
    Byte* shared = nullptr;
    Size shared_size = 0;
};

inline thread_local Position position;

}  // namespace isomem::ISOMEM_BACK_END::detail
