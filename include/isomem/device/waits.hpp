// Waits for words in this PE's device heap. Each also ends once the world is broken.
#pragma once

#include "constants.hpp"
#include "routes.hpp"

namespace isomem::ISOMEM_BACK_END {
namespace detail {

template <typename T>
ISOMEM_IN_KERNEL bool holds(T word, int comparison, T value) {
    switch (comparison) {
        case SHMEM_CMP_EQ: return word == value;
        case SHMEM_CMP_NE: return word != value;
        case SHMEM_CMP_GT: return word > value;
        case SHMEM_CMP_GE: return word >= value;
        case SHMEM_CMP_LT: return word < value;
        default: return word <= value;
    }
}

template <typename T>
ISOMEM_IN_KERNEL bool check_wait(const Handle& world, const T* word, int comparison) {
    return check_word(world, Operation::wait, word, world.pe) &&
           ((comparison >= SHMEM_CMP_EQ && comparison <= SHMEM_CMP_LE) ||
            refuse(world, {Operation::wait, Flaw::comparison, word, sizeof(T), comparison}));
}

template <typename T>
ISOMEM_IN_KERNEL T look_at(const T* word) {
    return bit_cast<T>(load_acquire(reinterpret_cast<const Bits<T>*>(word)));
}

template <typename T>
ISOMEM_IN_KERNEL bool await_word(const Handle& world, const T* word, int comparison, T value,
                                 T& seen) {
    return check_wait(world, word, comparison) && spin_until(&world.notices->halted, [&] {
               return holds(seen = look_at(word), comparison, value);
           });
}

}  // namespace detail

// Once the comparison holds, this thread sees what was ordered before the word's update.

template <typename T>
ISOMEM_IN_KERNEL bool test(const Handle& world, const T* word, int comparison,
                           detail::Same<T> value) {
    return detail::check_wait(world, word, comparison) &&
           detail::holds(detail::look_at(word), comparison, value);
}

/// False if it has ended without the comparison holding.
template <typename T>
ISOMEM_IN_KERNEL bool wait_until(const Handle& world, const T* word, int comparison,
                                 detail::Same<T> value) {
    T seen{};
    return detail::await_word(world, word, comparison, value, seen);
}

/// Gives the last value that it saw.
template <typename T>
ISOMEM_IN_KERNEL T signal_wait_until(const Handle& world, const T* signal, int comparison,
                                     detail::Same<T> value) {
    T seen{};
    detail::await_word(world, signal, comparison, value, seen);
    return seen;
}

}  // namespace isomem::ISOMEM_BACK_END
