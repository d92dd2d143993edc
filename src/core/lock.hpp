// The standard's distributed lock.
#pragma once

#include <cstdint>

#include "core/context.hpp"

namespace isomem {

/// An MCS queue lock in one symmetric long, which is zero when nobody holds or wants it.
///
/// One half of the word matters only on the lock's home PE, and names the last PE in the queue.
/// The other half is each PE's own node: it says that the PE is in the queue, who is behind it,
/// and whether the lock has been passed to it. So a PE waits on its own memory, and gets the lock
/// in its turn. A thread must claim its PE's node first, which makes threads exclude each other.
class Lock {
public:
    /// The context must number PEs as the world does. Fails unless the word is symmetric.
    Lock(Context& context, long* word);

    void set();
    bool try_set();
    void clear();

private:
    static constexpr std::uint32_t claimed = 1U << 31;
    static constexpr std::uint32_t granted = 1U << 30;
    static constexpr std::uint32_t successor = granted - 1;  // as PE + 1, like the tail

    [[nodiscard]] std::uint32_t own_node() const;
    bool claim_node();
    void note_held();
    void free_node();
    void tell(int pe, std::uint32_t bits);

    Context& context_;
    Runtime& runtime_;
    std::uint32_t* tail_;
    std::uint32_t* node_ = nullptr;
    int home_ = 0;
    std::uint32_t own_name_;
};

}  // namespace isomem
