// Where in the program a call to the library was made.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace isomem {

/// It means the same to any process that sees the same files.
struct CallSite {
    /// The program or library that made the call. Without addresses, the place itself.
    std::array<char, 256> file;
    /// In that file, from the innermost. The first may be in a wrapper that has no source.
    std::array<std::uint64_t, 4> addresses;

    /// That of the calling thread's call.
    static CallSite find();
    static CallSite named(std::string_view place);

    /// Such as "main.c:12". Without debug information or addr2line, such as "a.out+0x11a8".
    [[nodiscard]] std::string describe() const;

    auto operator<=>(const CallSite&) const = default;  // NOLINT(modernize-use-nullptr)
};

}  // namespace isomem
