// Builds the sentences of messages, and takes lists apart.
#pragma once

#include <chrono>
#include <cstddef>
#include <span>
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

/// Prints ascending numbers as a list such as "0-3,8".
struct Ranges {
    std::span<const int> numbers;
};

/// Prints as a time for people, such as "1.25 ms".
struct Seconds {
    std::chrono::nanoseconds span;
};

/// With control characters escaped.
std::string printable(std::string_view words);

std::string to_hex(std::span<const std::byte> bytes);
/// False unless the digits are just enough for the bytes.
bool from_hex(std::string_view written, std::span<std::byte> bytes);

std::string to_text(Ranges ranges);
std::string to_text(Seconds time);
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
