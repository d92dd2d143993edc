// Tests of the library's parts, on CMocka. `unit NAME` runs one, and `unit --list` names all.
#pragma once

#include <csetjmp>
#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <string>

extern "C" {
#include <cmocka.h>
}
#undef fail  // the library has a function of that name

#include "base/error.hpp"
#include "kernels/patch.hpp"

namespace isomem::unit {

using Words = std::vector<std::uint64_t>;
constexpr std::size_t word = sizeof(std::uint64_t);

/// All of a tensor with one axis, whose locks follow its elements.
inline Patch sum_of_row(std::size_t count, Element type, std::size_t tile = 64) {
    Patch patch{all_ones, all_ones, {{}, all_ones}, count * size_of(type), type, type, 1};
    patch.shape[last_axis] = patch.box.counts[last_axis] = count;
    patch.tile[last_axis] = tile;
    return patch;
}

bool add_test(const char* name, CMUnitTestFunction run) noexcept;

/// The sentence of the error that the action must throw.
template <typename Action>
std::string error_of(Action action) {
    try {
        action();
    } catch (const Error& error) {
        return error.what();
    }
    return "no error";
}

}  // namespace isomem::unit

#define UNIT_TEST(name)                                            \
    void name(void** /*state*/);                                   \
    const bool name##_added = isomem::unit::add_test(#name, name); \
    void name(void** /*state*/)

#define assert_contains(text, part)                                                          \
    do {                                                                                     \
        const std::string& whole = text;                                                     \
        if (whole.find(part) == std::string::npos) assert_string_equal(whole.c_str(), part); \
    } while (false)
