// A distributed lock in 32 bits, which is all that a default Fortran INTEGER has.
#pragma once

#include <cstdint>

#include "core/context.hpp"

namespace isomem {

/// A ticket lock. Only PE 0's word matters: its upper half is the next ticket, and its lower half
/// the ticket whose turn it is. Unlike with Lock, a waiting PE polls that word, since there is no
/// room for a queue.
class ShortLock {
public:
    /// The context must number PEs as the world does. Fails unless the word is symmetric.
    ShortLock(Context& context, int* word);

    void set();
    bool try_set();
    void clear();

private:
    std::uint32_t apply(AtomicOp op, std::uint32_t operand = 0, std::uint32_t expected = 0);

    Context& context_;
    std::uint32_t* word_;
};

}  // namespace isomem
