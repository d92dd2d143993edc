#include "base/text.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <cstdint>

#include <algorithm>

#include <cstring>

#include <strings.h>

namespace isomem {
namespace {

template <typename Number, typename... Format>
std::string digits(Number number, Format... format) {
    std::array<char, 32> buffer{};
    return {buffer.data(), std::to_chars(buffer.begin(), buffer.end(), number, format...).ptr};
}

}  // namespace

std::string to_text(ByteSize size) {
    constexpr std::array units{" bytes", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    const std::size_t unit = (std::bit_width(size.bytes | 1) - 1) / 10;
    const double amount =
        static_cast<double>(size.bytes) / static_cast<double>(std::size_t{1} << 10 * unit);
    return digits(amount, std::chars_format::general, 4) + units.at(unit);
}

std::string to_text(Ranges ranges) {
    const std::span numbers = ranges.numbers;
    std::string list;
    for (std::size_t first = 0; first < numbers.size();) {
        std::size_t last = first;
        while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
        list += text(first == 0 ? "" : ",", numbers[first]);
        if (last != first) list += text("-", numbers[last]);
        first = last + 1;
    }
    return list;
}

std::string to_text(Seconds time) {
    auto amount = static_cast<double>(time.span.count());
    for (const char* const unit : {" ns", " us", " ms"}) {
        if (amount < 999.5) return digits(amount, std::chars_format::general, 3) + unit;
        amount /= 1000;
    }
    return (amount < 999.5 ? digits(amount, std::chars_format::general, 3)
                           : digits(amount, std::chars_format::fixed, 0)) +
           " s";
}

std::string to_hex(std::span<const std::byte> bytes) {
    std::string written;
    for (const std::byte each : bytes)
        written += digits(0x100 | static_cast<int>(each), 16).substr(1);
    return written;
}

bool from_hex(std::string_view written, std::span<std::byte> bytes) {
    if (written.size() != 2 * bytes.size()) return false;
    for (std::size_t at = 0; at < bytes.size(); ++at) {
        const char* const pair = &written[2 * at];
        std::uint8_t value = 0;
        if (std::from_chars(pair, pair + 2, value, 16).ptr != pair + 2) return false;
        bytes[at] = std::byte{value};
    }
    return true;
}

std::string to_text(Quoted quoted) { return "\"" + printable(quoted.text) + "\""; }

std::string printable(std::string_view words) {
    std::string shown;
    for (const char letter : words) {
        const auto code = static_cast<unsigned char>(letter);
        if (code < 0x20 || code == 0x7f) {
            shown += (code < 0x10 ? "\\x0" : "\\x") + digits(code, 16);
        } else {
            shown += letter;
        }
    }
    return shown;
}

std::string to_text(const void* address) {
    if (address == nullptr) return "NULL";
    return "0x" + digits(reinterpret_cast<std::uintptr_t>(address), 16);
}

std::string list_of_pes(std::span<const int> pes) {
    constexpr std::size_t most_ranges = 32;
    std::size_t shown = 0;
    for (std::size_t ranges = 0; shown < pes.size(); ++shown) {
        if ((shown == 0 || pes[shown] != pes[shown - 1] + 1) && ++ranges > most_ranges) break;
    }
    return text(pes.size() == 1 ? "PE " : "PEs ", Ranges{pes.first(shown)},
                shown < pes.size() ? text(" and ", pes.size() - shown, " more") : "");
}

std::string_view text_in(std::span<const char> field) {
    return {field.data(), strnlen(field.data(), field.size())};
}

std::string_view trimmed(std::string_view words, std::string_view padding) {
    words.remove_prefix(std::min(words.find_first_not_of(padding), words.size()));
    return words.substr(0, words.find_last_not_of(padding) + 1);
}

std::string lowered(std::string_view words) {
    std::string lower(words);
    for (char& letter : lower) {
        letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    }
    return lower;
}

bool same_word(std::string_view written, std::string_view word) {
    return written.size() == word.size() &&
           strncasecmp(written.data(), word.data(), word.size()) == 0;
}

std::optional<int> parse_number(std::string_view written) {
    if (written.starts_with('+')) written.remove_prefix(1);
    const char* const end = written.data() + written.size();
    int number = 0;
    const auto [rest, problem] = std::from_chars(written.data(), end, number);
    return problem == std::errc{} && rest == end ? std::optional(number) : std::nullopt;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    return pointers;
}

std::vector<std::string_view> split(std::string_view list, char separator) {
    std::vector<std::string_view> pieces;
    for (std::size_t end = 0; end != std::string_view::npos; list.remove_prefix(end + 1)) {
        end = list.find(separator);
        pieces.push_back(list.substr(0, end));
    }
    return pieces;
}

}  // namespace isomem
