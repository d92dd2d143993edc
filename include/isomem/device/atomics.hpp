// Atomic operations and signals, on words of 32 and 64 bits.
#pragma once

#include "constants.hpp"
#include "routes.hpp"

namespace isomem::ISOMEM_BACK_END {
namespace detail {

enum class Result { dropped, fetched };

template <typename Word>
ISOMEM_IN_KERNEL Word atomic_at(const Handle& world, const Target& target, AtomicOp op,
                                Result result, Word operand, Word expected = 0) {
    if (target.mapped != nullptr)
        return apply(op, reinterpret_cast<Word*>(target.mapped), operand, expected);
    const Action action = result == Result::fetched ? Action::fetch : Action::update;
    const Request request{target.offset, sizeof(Word), target.pe, action, op};
    const auto fill = [&](U64* payload) {
        payload[0] = operand;
        payload[1] = expected;
    };
    Word earlier = 0;
    if (result == Result::fetched) {
        queue_of(world).ask(request, fill,
                            [&](const U64* payload) { earlier = static_cast<Word>(payload[0]); });
    } else {
        queue_of(world).post(request, fill);
    }
    return earlier;
}

template <AtomicOp op, Result result, typename T>
ISOMEM_IN_KERNEL T atomic(const Handle& world, const T* word, int pe, Same<T> operand = {},
                          Same<T> expected = {}) {
    static_assert(op <= AtomicOp::swap || T(1) / T(2) == T(0), "this atomic needs an integer");
    if (!check_word(world, Operation::atomic, word, pe)) return {};
    return bit_cast<T>(atomic_at(world, target_at(world, word, pe), op, result,
                                 bit_cast<Bits<T>>(operand), bit_cast<Bits<T>>(expected)));
}

/// The queue keeps its order, so only a mapped peer needs the fence.
template <typename Word>
ISOMEM_IN_KERNEL void signal_at(const Handle& world, const Target& target, AtomicOp op,
                                Word value) {
    if (target.mapped != nullptr) system_fence();
    atomic_at(world, target, op, Result::dropped, value);
}

}  // namespace detail

// Only fetch, set and swap also take float and double.

template <typename T>
ISOMEM_IN_KERNEL T atomic_fetch(const Handle& world, const T* source, int pe) {
    return detail::atomic<detail::AtomicOp::load, detail::Result::fetched>(world, source, pe);
}

template <typename T>
ISOMEM_IN_KERNEL void atomic_set(const Handle& world, T* dest, detail::Same<T> value, int pe) {
    detail::atomic<detail::AtomicOp::set, detail::Result::dropped>(world, dest, pe, value);
}

template <typename T>
ISOMEM_IN_KERNEL T atomic_swap(const Handle& world, T* dest, detail::Same<T> value, int pe) {
    return detail::atomic<detail::AtomicOp::swap, detail::Result::fetched>(world, dest, pe, value);
}

template <typename T>
ISOMEM_IN_KERNEL T atomic_compare_swap(const Handle& world, T* dest, detail::Same<T> expected,
                                       detail::Same<T> value, int pe) {
    return detail::atomic<detail::AtomicOp::compare_swap, detail::Result::fetched>(world, dest, pe,
                                                                                   value, expected);
}

template <typename T>
ISOMEM_IN_KERNEL void atomic_inc(const Handle& world, T* dest, int pe) {
    detail::atomic<detail::AtomicOp::add, detail::Result::dropped>(world, dest, pe, 1);
}

template <typename T>
ISOMEM_IN_KERNEL T atomic_fetch_inc(const Handle& world, T* dest, int pe) {
    return detail::atomic<detail::AtomicOp::add, detail::Result::fetched>(world, dest, pe, 1);
}

template <typename T>
ISOMEM_IN_KERNEL void atomic_add(const Handle& world, T* dest, detail::Same<T> value, int pe) {
    detail::atomic<detail::AtomicOp::add, detail::Result::dropped>(world, dest, pe, value);
}

template <typename T>
ISOMEM_IN_KERNEL T atomic_fetch_add(const Handle& world, T* dest, detail::Same<T> value, int pe) {
    return detail::atomic<detail::AtomicOp::add, detail::Result::fetched>(world, dest, pe, value);
}

template <typename T>
ISOMEM_IN_KERNEL void atomic_and(const Handle& world, T* dest, detail::Same<T> value, int pe) {
    detail::atomic<detail::AtomicOp::bit_and, detail::Result::dropped>(world, dest, pe, value);
}

template <typename T>
ISOMEM_IN_KERNEL T atomic_fetch_and(const Handle& world, T* dest, detail::Same<T> value, int pe) {
    return detail::atomic<detail::AtomicOp::bit_and, detail::Result::fetched>(world, dest, pe,
                                                                              value);
}

template <typename T>
ISOMEM_IN_KERNEL void atomic_or(const Handle& world, T* dest, detail::Same<T> value, int pe) {
    detail::atomic<detail::AtomicOp::bit_or, detail::Result::dropped>(world, dest, pe, value);
}

template <typename T>
ISOMEM_IN_KERNEL T atomic_fetch_or(const Handle& world, T* dest, detail::Same<T> value, int pe) {
    return detail::atomic<detail::AtomicOp::bit_or, detail::Result::fetched>(world, dest, pe,
                                                                             value);
}

template <typename T>
ISOMEM_IN_KERNEL void atomic_xor(const Handle& world, T* dest, detail::Same<T> value, int pe) {
    detail::atomic<detail::AtomicOp::bit_xor, detail::Result::dropped>(world, dest, pe, value);
}

template <typename T>
ISOMEM_IN_KERNEL T atomic_fetch_xor(const Handle& world, T* dest, detail::Same<T> value, int pe) {
    return detail::atomic<detail::AtomicOp::bit_xor, detail::Result::fetched>(world, dest, pe,
                                                                              value);
}

/// Sets the signal or adds to it, after this thread's earlier puts to that PE.
template <typename T>
ISOMEM_IN_KERNEL void signal_op(const Handle& world, T* signal, detail::Same<T> value, int op,
                                int pe) {
    using namespace detail;
    static_assert(T(1) / T(2) == T(0), "a signal is an integer");
    if (!check_word(world, Operation::signal, signal, pe)) return;
    if (op == SHMEM_SIGNAL_SET || op == SHMEM_SIGNAL_ADD) {
        signal_at(world, target_at(world, signal, pe),
                  op == SHMEM_SIGNAL_SET ? AtomicOp::set : AtomicOp::add,
                  static_cast<Bits<T>>(value));
    } else {
        refuse(world, {Operation::signal, Flaw::signal_op, signal, sizeof(T), op});
    }
}

template <typename T>
ISOMEM_IN_KERNEL T signal_fetch(const Handle& world, const T* signal) {
    return atomic_fetch(world, signal, world.pe);
}

}  // namespace isomem::ISOMEM_BACK_END
