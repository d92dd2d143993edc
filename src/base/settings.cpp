#include "base/settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "base/error.hpp"

namespace isomem {
namespace {

[[noreturn]] void refuse(const Setting& setting, const Setting::Found& found) {
    fail(Fault::setting, "cannot read ", found.name, "=", Quoted{found.value}, "; give ",
         setting.values);
}

/// The position of the setting's value among the choices, of which the first is the default.
int read_choice(const Setting& setting, std::initializer_list<std::string_view> choices) {
    const auto found = setting.find();
    if (!found) return 0;
    const auto* choice = std::find_if(choices.begin(), choices.end(),
                                      [&](auto word) { return same_word(found->value, word); });
    if (choice == choices.end()) refuse(setting, *found);
    return static_cast<int>(choice - choices.begin());
}

/// The words between commas, semicolons or blanks.
std::vector<std::string> words_of(std::string_view list) {
    std::string commas(list);
    std::ranges::replace_if(
        commas, [](char letter) { return letter == ' ' || letter == '\t' || letter == ';'; }, ',');
    std::vector<std::string> words;
    for (const std::string_view word : split(commas, ',')) {
        if (!trimmed(word).empty()) words.emplace_back(trimmed(word));
    }
    return words;
}

std::optional<Transports> parse_transports(std::string_view list) {
    Transports allowed{false, false, false, false};
    for (const std::string& word : words_of(list)) {
        if (same_word(word, "shm")) {
            allowed.shm = true;
        } else if (same_word(word, "tcp")) {
            allowed.tcp = true;
        } else if (same_word(word, "verbs")) {
            allowed.verbs = true;
        } else if (same_word(word, "reorder")) {
            allowed.tcp = allowed.reorder = true;
        } else {
            return std::nullopt;
        }
    }
    return allowed.shm || allowed.has_network() ? std::optional(allowed) : std::nullopt;
}

/// A number, and the rest of the text.
std::optional<std::pair<double, std::string_view>> parse_amount(std::string_view written) {
    if (written.starts_with('+')) written.remove_prefix(1);
    double amount = 0;
    const char* const end = written.data() + written.size();
    const auto [rest, problem] = std::from_chars(written.data(), end, amount);
    if (problem != std::errc{} || !std::isfinite(amount) || amount < 0) return std::nullopt;
    return std::pair(amount, trimmed({rest, end}));
}

std::optional<std::chrono::milliseconds> parse_time(std::string_view written, double least) {
    static constexpr std::array<std::pair<std::string_view, double>, 11> units{{{"", 1},
                                                                                {"ms", 0.001},
                                                                                {"s", 1},
                                                                                {"sec", 1},
                                                                                {"seconds", 1},
                                                                                {"m", 60},
                                                                                {"min", 60},
                                                                                {"minutes", 60},
                                                                                {"h", 3600},
                                                                                {"hour", 3600},
                                                                                {"hours", 3600}}};
    const auto amount = parse_amount(written);
    for (const auto& [name, length] : units) {
        if (!amount || !same_word(amount->second, name)) continue;
        const double seconds = amount->first * length;
        if (seconds < least || seconds > 24 * 3600) break;
        return std::chrono::milliseconds(std::llround(seconds * 1000));
    }
    return std::nullopt;
}

std::optional<std::chrono::milliseconds> parse_timeout(std::string_view written) {
    return parse_time(written, 2);
}

std::optional<bool> parse_switch(std::string_view written) {
    const auto is_among = [&](std::initializer_list<std::string_view> words) {
        return std::ranges::any_of(words, [&](auto word) { return same_word(written, word); });
    };
    if (is_among({"1", "on", "yes", "y", "true"})) return true;
    if (is_among({"0", "off", "no", "n", "false", "none"})) return false;
    return std::nullopt;
}

std::optional<std::chrono::milliseconds> parse_wait_limit(std::string_view written) {
    constexpr std::chrono::milliseconds none{};
    if (parse_switch(written) == false || parse_time(written, 0) == none) return none;
    return parse_time(written, 0.2);
}

std::optional<LogLevel> parse_log_level(std::string_view written) {
    constexpr std::array names{"debug", "info", "warn", "error", "fatal"};
    for (std::size_t level = 0; level < names.size(); ++level) {
        if (same_word(written, names[level]) || written == text(level)) return LogLevel(level);
    }
    return same_word(written, "warning") ? std::optional(LogLevel::warn) : std::nullopt;
}

/// Nothing if the setting has no value. Fails if `parse` gives nothing.
template <typename Parse>
auto read(const Setting& setting, Parse parse) -> decltype(parse("")) {
    const auto found = setting.find();
    if (!found) return std::nullopt;
    auto value = parse(found->value);
    if (!value) refuse(setting, *found);
    return value;
}

std::optional<std::vector<DeviceName>> parse_devices(std::string_view list) {
    std::vector<DeviceName> names;
    for (const std::string& word : words_of(list)) {
        const std::vector<std::string_view> parts = split(word, ':');
        DeviceName name{std::string(parts[0])};
        if (parts.size() > 3 || name.device.empty()) return std::nullopt;
        if (parts.size() > 1 && (name.port = parse_number(parts[1])) < 1) return std::nullopt;
        if (parts.size() > 2 && (name.gid = parse_number(parts[2])) < 0) return std::nullopt;
        names.push_back(std::move(name));
    }
    return names;
}

std::optional<int> parse_byte(std::string_view written) {
    const auto number = parse_number(written);
    return number >= 0 && number <= UINT8_MAX ? number : std::nullopt;
}

}  // namespace

std::optional<Setting::Found> Setting::find() const {
    for (const char* name : names) {
        const char* value = name != nullptr ? std::getenv(name) : nullptr;
        if (value != nullptr && !trimmed(value).empty()) return Found{name, trimmed(value)};
    }
    return std::nullopt;
}

bool Setting::is_set() const {
    return std::any_of(names.begin(), names.end(), [](const char* name) {
        return name != nullptr && std::getenv(name) != nullptr;
    });
}

std::optional<std::size_t> parse_size(std::string_view written) {
    const auto parsed = parse_amount(written);
    if (!parsed) return std::nullopt;
    auto [amount, suffix] = *parsed;
    if (!suffix.empty()) {
        const auto letter = static_cast<char>(std::tolower(static_cast<unsigned char>(suffix[0])));
        const std::size_t power = std::string_view("bkmgt").find(letter);
        if (power == std::string_view::npos) return std::nullopt;
        amount = std::ldexp(amount, 10 * static_cast<int>(power));
    }
    constexpr std::size_t most = std::numeric_limits<std::size_t>::max();
    return amount >= static_cast<double>(most) ? most : static_cast<std::size_t>(std::ceil(amount));
}

int read_number(const Setting& setting) {
    const auto number = read(setting, parse_number);
    if (!number) refuse(setting, {setting.names[0], ""});
    return *number;
}

std::optional<LogLevel> log_level_of_settings() {
    if (setting::shmem_debug.is_set()) return LogLevel::debug;
    const auto found = setting::isomem_log.find();
    return found ? parse_log_level(found->value) : std::nullopt;
}

std::vector<std::string> interfaces_of_settings() {
    const auto found = setting::isomem_net_iface.find();
    return found ? words_of(found->value) : std::vector<std::string>();
}

Settings Settings::from_environment() {
    Settings settings;
    settings.heap_cap = read(setting::shmem_symmetric_size, parse_size);
    settings.transports = read(setting::isomem_transports, parse_transports);
    if (read(setting::isomem_reorder, parse_switch) == true) {
        settings.transports = {.shm = false, .reorder = true, .verbs = false, .holds_back = true};
    }
    settings.trace_file =
        read(setting::isomem_trace, [](std::string_view name) {
            const std::optional<bool> is_on = parse_switch(name);
            return std::optional<std::string>(!is_on ? name : *is_on ? "trace.json" : "");
        }).value_or("");
    settings.insight = {
        .timeout =
            read(setting::isomem_timeout, parse_wait_limit).value_or(std::chrono::milliseconds()),
        .checks = read(setting::isomem_check, parse_switch) == true,
        .counts = read(setting::isomem_stats, parse_switch) == true,
        .traces = !settings.trace_file.empty()};
    settings.pes_per_node = read(setting::isomem_pes_per_node, [](std::string_view written) {
        const auto number = parse_number(written);
        return number > 0 ? number : std::nullopt;
    });
    settings.net_interfaces = interfaces_of_settings();
    if (const auto names = read(setting::isomem_verbs_device, parse_devices)) {
        settings.verbs_devices = *names;
    }
    if (setting::isomem_verbs_atomics.find()) {
        settings.verbs_atomics =
            AtomicsBy(read_choice(setting::isomem_verbs_atomics, {"auto", "cpu", "nic"}));
    }
    settings.verbs_traffic_class = read(setting::isomem_verbs_class, parse_byte).value_or(0);
    settings.rendezvous_timeout = read(setting::isomem_rendezvous_timeout, parse_timeout);
    settings.peer_timeout =
        read(setting::isomem_peer_timeout, parse_timeout).value_or(settings.peer_timeout);
    settings.share_static_data =
        read_choice(setting::isomem_static_data, {"shared", "private"}) == 0;
    settings.wait = WaitMode(read_choice(setting::isomem_wait, {"auto", "spin", "sleep"}));
    if (const auto kind = read_choice(setting::isomem_device, {"auto", "host", "cuda"})) {
        settings.device = DeviceKind(kind);
    }
    settings.print_version = setting::shmem_version.is_set();
    settings.print_info = setting::shmem_info.is_set();
    read(setting::isomem_log, parse_log_level);
    return settings;
}

}  // namespace isomem
