// A proxy service's memories and semaphores by number, and the check of a request against them.
#pragma once

#include <isomem/channel/triggers.hpp>
#include <memory>
#include <vector>

#include "channel/semaphore.hpp"

namespace isomem::channel {

using device::detail::Trigger;

/// A request that has been checked. The tables keep what it points to.
struct Job {
    Semaphore* semaphore;
    unsigned steps;
    Memory* dest = nullptr;
    Memory* source = nullptr;
    std::size_t dest_offset = 0;
    std::size_t source_offset = 0;
    Blocks blocks = {0};
};

/// They only grow. Any thread may call any member, and each fails on a number that was not given.
class Tables {
public:
    int add(std::shared_ptr<Memory> memory);
    int add(std::shared_ptr<Semaphore> semaphore);

    void set_pitches(int semaphore, std::uint64_t dest, std::uint64_t source);

    std::shared_ptr<Semaphore> semaphore(int id);

    Job resolve(const Trigger& trigger);

private:
    struct Row {
        std::shared_ptr<Semaphore> semaphore;
        std::uint64_t dest_pitch = 0;
        std::uint64_t source_pitch = 0;
    };

    SpinLock mutex_;
    std::vector<std::shared_ptr<Memory>> memories_;
    std::vector<Row> semaphores_;
};

}  // namespace isomem::channel
