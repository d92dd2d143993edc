// How puts and gets move their data: by loads and stores, in parcels, or by the proxy's copy.
#pragma once

#include "copy.hpp"
#include "groups.hpp"
#include "routes.hpp"

namespace isomem::ISOMEM_BACK_END::detail {

/// Whether a call waits until its local buffer is free, or leaves that to the next quiet.
enum class Returns { blocking, deferred };

/// Untyped buffers are counted in bytes. A count that overflows gives a size that is refused.
ISOMEM_IN_KERNEL Size bytes_in(const void* /*buffer*/, Size count) { return count; }

template <typename T>
ISOMEM_IN_KERNEL Size bytes_in(const T* /*buffer*/, Size count) {
    return count > ~Size{0} / sizeof(T) ? ~Size{0} : count * sizeof(T);
}

/// Moves this thread's share of the parcels, for `put_parcel` or `get_parcel`.
ISOMEM_OUT_OF_LINE void move_parcels(Queue queue, Request all, Byte* local, Size rank,
                                     Size threads) {
    for (Size at = rank * parcel_size; at < all.size; at += threads * parcel_size) {
        const Request part{
            all.offset + at, least(parcel_size, all.size - at), all.pe, all.action, {}};
        if (all.action == Action::put_parcel) {
            queue.post(part, [&](U64* payload) { copy(payload, local + at, part.size); });
        } else {
            queue.ask(
                part, [](U64* /*payload*/) {},
                [&](const U64* payload) { copy(local + at, payload, part.size); });
        }
    }
}

enum class Way { put, get };

/// Begins a transfer that has been checked. The local buffer is free once all have returned, and
/// any ticket that the leader got is consumed.
template <Scope scope, Way way>
ISOMEM_IN_KERNEL Ticket begin(const Handle& world, void* dest, const void* source, Size size,
                              int pe) {
    if (size == 0) return 0;
    using Threads = Group<scope>;
    constexpr bool puts = way == Way::put;
    const Target target = target_at(world, puts ? dest : source, pe);
    auto* const local = static_cast<Byte*>(puts ? const_cast<void*>(source) : dest);
    if (target.mapped == nullptr && size > parcel_size && is_global(local)) {
        Threads::hand_to_leader();
        if (!Threads::leads()) return 0;
        return queue_of(world).post({target.offset, size, pe, puts ? Action::put : Action::get, {}},
                                    [&](U64* payload) { payload[0] = number_of(local); });
    }
    Threads::sync();
    if (target.mapped != nullptr) {
        copy(puts ? target.mapped : local, puts ? local : target.mapped, size, Threads::rank(),
             Threads::size());
    } else {
        const Action action = puts ? Action::put_parcel : Action::get_parcel;
        move_parcels(queue_of(world), {target.offset, size, pe, action, {}}, local, Threads::rank(),
                     Threads::size());
    }
    return 0;
}

template <Returns returns>
ISOMEM_IN_KERNEL void finish(const Handle& world, Ticket ticket) {
    if (returns == Returns::blocking && ticket != 0) queue_of(world).await(ticket);
}

ISOMEM_IN_KERNEL bool check_put(const Handle& world, void* dest, const void* source, Size size,
                                int pe) {
    return check_range(world, Operation::put, dest, size, pe) &&
           check_local(world, Operation::put, source, size);
}

template <Scope scope, Returns returns>
ISOMEM_IN_KERNEL void put_bytes(const Handle& world, void* dest, const void* source, Size size,
                                int pe) {
    if (!check_put(world, dest, source, size, pe)) return;
    finish<returns>(world, begin<scope, Way::put>(world, dest, source, size, pe));
    Group<scope>::hand_to_leader();  // which may go on to signal
}

/// The leader runs `then` once all of the data is on its way, and not after a mistake.
template <Scope scope, Returns returns, typename Then>
ISOMEM_IN_KERNEL void put_then(const Handle& world, void* dest, const void* source, Size size,
                               int pe, Then then) {
    if (!check_put(world, dest, source, size, pe)) return;
    const Ticket ticket = begin<scope, Way::put>(world, dest, source, size, pe);
    Group<scope>::hand_to_leader();
    if (Group<scope>::leads()) then();
    finish<returns>(world, ticket);
    Group<scope>::sync();
}

template <Scope scope, Returns returns>
ISOMEM_IN_KERNEL void get_bytes(const Handle& world, void* dest, const void* source, Size size,
                                int pe) {
    if (!check_range(world, Operation::get, source, size, pe) ||
        !check_local(world, Operation::get, dest, size))
        return;
    finish<returns>(world, begin<scope, Way::get>(world, dest, source, size, pe));
    Group<scope>::take_from_leader();
}

// A value has ways of its own, on which it can stay in a register.

template <typename T>
ISOMEM_IN_KERNEL void put_value(const Handle& world, T* dest, T value, int pe) {
    if constexpr (is_word<T>) {
        const Target target = target_at(world, dest, pe);
        const auto bits = bit_cast<Bits<T>>(value);
        if (target.mapped != nullptr)
            return store_relaxed(reinterpret_cast<Bits<T>*>(target.mapped), bits);
        queue_of(world).post({target.offset, sizeof(T), pe, Action::put_parcel, {}},
                             [&](U64* payload) { payload[0] = bits; });
    } else {
        finish<Returns::blocking>(
            world, begin<Scope::thread, Way::put>(world, dest, &value, sizeof value, pe));
    }
}

template <typename T>
ISOMEM_IN_KERNEL T get_value(const Handle& world, const T* source, int pe) {
    if constexpr (is_word<T>) {
        const Target target = target_at(world, source, pe);
        if (target.mapped != nullptr)
            return bit_cast<T>(load_relaxed(reinterpret_cast<Bits<T>*>(target.mapped)));
        Bits<T> bits = 0;
        queue_of(world).ask(
            {target.offset, sizeof(T), pe, Action::get_parcel, {}}, [](U64* /*payload*/) {},
            [&](const U64* payload) { bits = static_cast<Bits<T>>(payload[0]); });
        return bit_cast<T>(bits);
    } else {
        T value{};
        finish<Returns::blocking>(
            world, begin<Scope::thread, Way::get>(world, &value, source, sizeof value, pe));
        return value;
    }
}

/// A GPU would fault on a misaligned word.
template <typename T>
ISOMEM_IN_KERNEL bool check_value(const Handle& world, Operation operation, const T* address,
                                  int pe) {
    return check_range(world, operation, address, sizeof(T), pe) &&
           (!is_word<T> || check_aligned(world, operation, address, sizeof(T)));
}

}  // namespace isomem::ISOMEM_BACK_END::detail
