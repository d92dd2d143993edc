// Reads the attributes with which a program starts a world.
#pragma once

#include <pshmemx.h>

#include <algorithm>

#include "world/process.hpp"

namespace isomem::capi {

inline constexpr std::size_t implausible_size = 4 * kib;

/// A later release's structure may be longer, and is welcome while it asks for nothing new: zero
/// is every field's default.
template <std::size_t FirstSize, typename Structure>
void require_known_size(const Structure& given, const char* name, const char* initializer) {
    static_assert(
        sizeof given == FirstSize,
        "older programs pass the shorter structure: accept it, and pad a copy with zeros");
    if (given.struct_size < sizeof given || given.struct_size >= implausible_size) {
        fail(Fault::misuse, name, ".struct_size is ", given.struct_size, "; begin it as ",
             initializer);
    }
    const auto* const bytes = reinterpret_cast<const char*>(&given);
    if (std::any_of(bytes + sizeof given, bytes + given.struct_size,
                    [](char byte) { return byte != 0; })) {
        fail(Fault::misuse, name, " has fields from a later Isomem; link the program with that");
    }
}

/// Fails unless the structure was begun with its initializer.
void require_initialized(const shmemx_init_attr_t* attr);

/// Fails on anything that cannot be meant. The result points into the attributes.
StartRequest request_from(unsigned flags, const shmemx_init_attr_t* attr);

void require_thread_level(int level);

/// Tells the others of an all-gather, if `attr` leads to one, about the exception being handled.
void call_off_all_gather(unsigned flags, const shmemx_init_attr_t* attr) noexcept;

}  // namespace isomem::capi
