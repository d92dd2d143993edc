#include "base/text.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <cstdint>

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

std::string to_text(Quoted quoted) {
    std::string shown = "\"";
    for (const char letter : quoted.text) {
        const auto code = static_cast<unsigned char>(letter);
        if (code < 0x20 || code == 0x7f) {
            shown += (code < 0x10 ? "\\x0" : "\\x") + digits(code, 16);
        } else {
            shown += letter;
        }
    }
    return shown + "\"";
}

std::string to_text(const void* address) {
    if (address == nullptr) return "NULL";
    return "0x" + digits(reinterpret_cast<std::uintptr_t>(address), 16);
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
