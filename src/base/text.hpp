// Builds the sentences of messages, and takes lists apart.
#pragma once

#include <chrono>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <optional>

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

/// Appends the parts, after the separator unless the list is empty.
template <typename... Parts>
void add_to_list(std::string& list, std::string_view separator, const Parts&... parts) {
    list += text(list.empty() ? "" : separator, parts...);
}

/// Such as "PEs 1,4-7", from ascending numbers. A long list ends with a count of the rest.
std::string list_of_pes(std::span<const int> pes);

/// What a field of a fixed size holds, which need not end in a zero byte.
std::string_view text_in(std::span<const char> field);

/// By default without the blanks and quotes that people leave around a value.
std::string_view trimmed(std::string_view words, std::string_view padding = " \t\r\n\"'");
std::string lowered(std::string_view words);
bool same_word(std::string_view written, std::string_view word);  ///< in either case

/// Nothing unless all of it is a whole number that fits.
std::optional<int> parse_number(std::string_view written);

/// The array that exec takes, which points into the words.
std::vector<char*> pointers_to(std::vector<std::string>& words);

/// The pieces between the separators, empty ones included.
std::vector<std::string_view> split(std::string_view list, char separator);

}  // namespace isomem
