// Puts and gets, by a thread, a warp or a block.
#pragma once

#include "atomics.hpp"
#include "transfers.hpp"

namespace isomem::ISOMEM_BACK_END {

template <typename T>
ISOMEM_IN_KERNEL void p(const Handle& world, T* dest, detail::Same<T> value, int pe) {
    using namespace detail;
    if (check_value(world, Operation::put, dest, pe)) put_value(world, dest, value, pe);
}

template <typename T>
ISOMEM_IN_KERNEL T g(const Handle& world, const T* source, int pe) {
    using namespace detail;
    if (!check_value(world, Operation::get, source, pe)) return {};
    return get_value(world, source, pe);
}

// A call of a wider scope begins and ends by synchronising its threads. `count` is in elements of
// `dest`, or in bytes if that is a pointer to void.

template <Scope scope = Scope::thread, typename T>
ISOMEM_IN_KERNEL void put(const Handle& world, T* dest, const detail::Same<T>* source, Size count,
                          int pe) {
    detail::put_bytes<scope, detail::Returns::blocking>(world, dest, source,
                                                        detail::bytes_in(dest, count), pe);
}

template <Scope scope = Scope::thread, typename T>
ISOMEM_IN_KERNEL void get(const Handle& world, T* dest, const detail::Same<T>* source, Size count,
                          int pe) {
    detail::get_bytes<scope, detail::Returns::blocking>(world, dest, source,
                                                        detail::bytes_in(dest, count), pe);
}

template <Scope scope = Scope::thread, typename T, typename Signal>
ISOMEM_IN_KERNEL void put_signal(const Handle& world, T* dest, const detail::Same<T>* source,
                                 Size count, Signal* signal, detail::Same<Signal> value, int op,
                                 int pe) {
    detail::put_then<scope, detail::Returns::blocking>(
        world, dest, source, detail::bytes_in(dest, count), pe,
        [&] { signal_op(world, signal, value, op, pe); });
}

// The local buffer of these three is in use until the next quiet.

template <Scope scope = Scope::thread, typename T>
ISOMEM_IN_KERNEL void put_nbi(const Handle& world, T* dest, const detail::Same<T>* source,
                              Size count, int pe) {
    detail::put_bytes<scope, detail::Returns::deferred>(world, dest, source,
                                                        detail::bytes_in(dest, count), pe);
}

template <Scope scope = Scope::thread, typename T>
ISOMEM_IN_KERNEL void get_nbi(const Handle& world, T* dest, const detail::Same<T>* source,
                              Size count, int pe) {
    detail::get_bytes<scope, detail::Returns::deferred>(world, dest, source,
                                                        detail::bytes_in(dest, count), pe);
}

template <Scope scope = Scope::thread, typename T, typename Signal>
ISOMEM_IN_KERNEL void put_signal_nbi(const Handle& world, T* dest, const detail::Same<T>* source,
                                     Size count, Signal* signal, detail::Same<Signal> value, int op,
                                     int pe) {
    detail::put_then<scope, detail::Returns::deferred>(
        world, dest, source, detail::bytes_in(dest, count), pe,
        [&] { signal_op(world, signal, value, op, pe); });
}

// NVSHMEM's names for the wider scopes.

template <typename... Arguments>
ISOMEM_IN_KERNEL void put_warp(const Handle& world, Arguments... arguments) {
    put<Scope::warp>(world, arguments...);
}

template <typename... Arguments>
ISOMEM_IN_KERNEL void put_block(const Handle& world, Arguments... arguments) {
    put<Scope::block>(world, arguments...);
}

template <typename... Arguments>
ISOMEM_IN_KERNEL void get_warp(const Handle& world, Arguments... arguments) {
    get<Scope::warp>(world, arguments...);
}

template <typename... Arguments>
ISOMEM_IN_KERNEL void get_block(const Handle& world, Arguments... arguments) {
    get<Scope::block>(world, arguments...);
}

template <typename... Arguments>
ISOMEM_IN_KERNEL void put_signal_warp(const Handle& world, Arguments... arguments) {
    put_signal<Scope::warp>(world, arguments...);
}

template <typename... Arguments>
ISOMEM_IN_KERNEL void put_signal_block(const Handle& world, Arguments... arguments) {
    put_signal<Scope::block>(world, arguments...);
}

template <typename... Arguments>
ISOMEM_IN_KERNEL void put_nbi_warp(const Handle& world, Arguments... arguments) {
    put_nbi<Scope::warp>(world, arguments...);
}

template <typename... Arguments>
ISOMEM_IN_KERNEL void put_nbi_block(const Handle& world, Arguments... arguments) {
    put_nbi<Scope::block>(world, arguments...);
}

template <typename... Arguments>
ISOMEM_IN_KERNEL void get_nbi_warp(const Handle& world, Arguments... arguments) {
    get_nbi<Scope::warp>(world, arguments...);
}

template <typename... Arguments>
ISOMEM_IN_KERNEL void get_nbi_block(const Handle& world, Arguments... arguments) {
    get_nbi<Scope::block>(world, arguments...);
}

template <typename... Arguments>
ISOMEM_IN_KERNEL void put_signal_nbi_warp(const Handle& world, Arguments... arguments) {
    put_signal_nbi<Scope::warp>(world, arguments...);
}

template <typename... Arguments>
ISOMEM_IN_KERNEL void put_signal_nbi_block(const Handle& world, Arguments... arguments) {
    put_signal_nbi<Scope::block>(world, arguments...);
}

}  // namespace isomem::ISOMEM_BACK_END
