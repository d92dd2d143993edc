// Builds the sentences of messages, and takes lists apart.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace isomem {

/// Prints as a size for people, such as "1.5 GiB".
struct ByteSize {
    std::size_t bytes;
};

/// Prints a user's text in quotes, with control characters escaped so that it stays on one line.
struct Quoted {
    std::string_view text;
};

std::string to_text(ByteSize size);
std::string to_text(Quoted quoted);
std::string to_text(const void* address);
inline std::string to_text(std::string_view words) { return std::string(words); }
inline std::string to_text(const char* words) { return words; }

template <typename Number>
requires std::is_integral_v<Number> std::string to_text(Number number) {
    return std::to_string(number);
}

template <typename... Parts>
std::string text(const Parts&... parts) {
    std::string joined;
    ((joined += to_text(parts)), ...);
    return joined;
}

/// The pieces between the separators, empty ones included.
std::vector<std::string_view> split(std::string_view list, char separator);

}  // namespace isomem
