// Adds one to a shared count for a scope.
#pragma once

#include <atomic>

namespace isomem {

class Counted {
public:
    explicit Counted(std::atomic<int>& count) : count_(count) { ++count_; }
    Counted(const Counted&) = delete;
    Counted& operator=(const Counted&) = delete;
    ~Counted() { --count_; }

private:
    std::atomic<int>& count_;
};

}  // namespace isomem
