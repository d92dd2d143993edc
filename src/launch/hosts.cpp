#include "launch/hosts.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cctype>
#include <optional>
#include <unordered_map>

#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace isomem::launch {
namespace {

constexpr int most = 1'000'000;  ///< hosts in a range, and slots on a host
constexpr auto nowhere = std::string_view::npos;

std::optional<int> parse_count(std::string_view written) {
    const auto count = parse_number(written);
    return count >= 0 && count <= most ? count : std::nullopt;
}

/// A comma in brackets parts no words, and nor do blanks beside = or :.
std::vector<std::string> words_of(std::string_view line) {
    std::vector<std::string> words;
    bool is_parted = true;
    bool in_brackets = false;
    for (const char letter : line.substr(0, line.find('#'))) {
        in_brackets = letter == '[' || (in_brackets && letter != ']');
        if (letter == '"' || letter == '\'') continue;
        const bool is_blank = std::isspace(static_cast<unsigned char>(letter)) != 0;
        if (is_blank || (!in_brackets && (letter == ',' || letter == ';'))) {
            const bool joins =
                !words.empty() && (words.back().ends_with('=') || words.back().ends_with(':'));
            is_parted = is_parted || !is_blank || !(joins || in_brackets);
            continue;
        }
        const bool joins = letter == '=' || (letter == ':' && line.find("::") == nowhere);
        if (words.empty() || (is_parted && !joins)) words.emplace_back();
        words.back() += letter;
        is_parted = false;
    }
    return words;
}

bool is_ipv6_address(std::string_view word) {
    if (word.starts_with('[')) word = word.substr(1, word.find(']') - 1);
    in6_addr address{};
    return inet_pton(AF_INET6, std::string(word).c_str(), &address) == 1;
}

/// MVAPICH's lines go on with an adapter, as in node1:4:mlx5_0.
std::string_view without_adapter(std::string_view slots) {
    const std::size_t colon = slots.find(':');
    const bool has_one = colon != nowhere && colon + 1 < slots.size() &&
                         std::isalpha(static_cast<unsigned char>(slots[colon + 1])) != 0;
    return has_one ? slots.substr(0, colon) : slots;
}

/// Collects the hosts of one line after another.
class Reader {
public:
    void read(std::string_view line, std::string where) {
        where_ = std::move(where);
        latest_ = hosts_.size();
        std::vector<std::string> words = words_of(line);
        // Grid Engine's lines go on with a queue and a range of processors.
        if (words.size() >= 4 && parse_count(words[1]) && words[2].find('@') != nowhere) {
            words.resize(2);
        }
        for (const std::string& word : words) {
            word_ = word;
            if (const std::size_t equals = word.find('='); equals != nowhere) {
                read_attribute(lowered(word.substr(0, equals)), word.substr(equals + 1));
            } else if (word.find_first_not_of("0123456789") == nowhere) {
                set_slots(word);
            } else {
                read_host(word);
            }
        }
    }

    std::vector<Host> finish(std::string_view source) {
        if (std::ranges::none_of(hosts_, &Host::slots)) {
            fail(Fault::setting, source, " names no host with a slot; list hosts as in node1:4");
        }
        return std::move(hosts_);
    }

private:
    [[noreturn]] void refuse(std::string_view cure) const {
        fail(Fault::setting, "cannot read ", Quoted{word_}, " in ", where_, "; ", cure);
    }

    void read_attribute(const std::string& name, std::string_view value) {
        if (name == "slots" || name == "cpu" || name == "count") return set_slots(value);
        if (name == "ifhn") return;  // MPICH's choice of a network
        if (name != "max_slots" && name != "max-slots") refuse("only slots=N may follow a host");
        if (!has_slots_) set_slots(value);
        has_slots_ = false;
    }

    void set_slots(std::string_view written) {
        const auto slots = parse_count(written);
        if (!slots) refuse("give the slots as a whole number, as in node1:4");
        if (latest_ == hosts_.size() || has_slots_) refuse("put one number after each host");
        for (std::size_t at = latest_; at < hosts_.size(); ++at) hosts_[at].slots = *slots;
        has_slots_ = true;
    }

    void read_host(std::string_view word) {
        latest_ = hosts_.size();
        has_slots_ = false;
        const std::size_t bracket = word.rfind(']');
        const bool is_ipv6 = is_ipv6_address(word);
        const std::size_t end = is_ipv6 && bracket == nowhere
                                    ? nowhere
                                    : word.find_first_of(":*", bracket == nowhere ? 0 : bracket);
        const std::string name(word.substr(0, end));
        if (is_ipv6 && name.starts_with('[') && name.ends_with(']')) {
            add(name.substr(1, name.size() - 2));
        } else {
            expand(name);
        }
        if (end != nowhere) set_slots(without_adapter(word.substr(end + 1)));
    }

    /// Slurm's ranges, as in node[01-04,07].
    // NOLINTNEXTLINE(misc-no-recursion): once for each pair of brackets
    void expand(const std::string& pattern) {
        const std::size_t open = pattern.find('[');
        const std::size_t close = pattern.find(']', open);
        if (close == nowhere) return add(pattern);
        const std::string ranges = pattern.substr(open + 1, close - open - 1);
        for (const std::string_view range : split(ranges, ',')) {
            const std::string_view from = range.substr(0, range.find('-'));
            const auto first = parse_count(from);
            const auto last = parse_count(range.substr(range.find('-') + 1));
            if (!first || !last || *last < *first) refuse("write a range as in node[1-4,7]");
            for (int number = *first; number <= *last; ++number) {
                std::string digits = text(number);
                digits.insert(0, from.size() - std::min(from.size(), digits.size()), '0');
                expand(pattern.substr(0, open) + digits + pattern.substr(close + 1));
            }
        }
    }

    void add(std::string name) {
        const auto is_allowed = [](unsigned char letter) {
            return std::isalnum(letter) != 0 || std::string_view(".-_:@").find(letter) != nowhere;
        };
        if (name.empty() || name.starts_with('-') || !std::ranges::all_of(name, is_allowed)) {
            refuse("give a host's name or address");
        }
        if (hosts_.size() >= most) refuse("that is more than a million hosts");
        hosts_.push_back({std::move(name), 1});
    }

    std::vector<Host> hosts_;
    std::size_t latest_ = 0;  ///< the first of the hosts that a number would be for
    bool has_slots_ = false;
    std::string word_;
    std::string where_;
};

}  // namespace

std::vector<Host> parse_host_list(std::string_view list) {
    Reader reader;
    reader.read(list, "--host");
    return reader.finish("--host");
}

std::vector<Host> read_host_file(const std::string& path) {
    const auto contents = read_file(path);
    if (!contents) {
        fail(Fault::setting, "cannot read the host file ", Quoted{path}, ": ",
             std::generic_category().message(errno));
    }
    if (contents->find('\0') != nowhere) {
        fail(Fault::setting, "the host file ", Quoted{path},
             " is not plain text; save it as UTF-8");
    }
    std::string_view rest = *contents;
    if (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);
    Reader reader;
    int number = 0;
    for (const std::string_view line : split(rest, rest.find('\n') != nowhere ? '\n' : '\r')) {
        reader.read(line, text("line ", ++number, " of ", Quoted{path}));
    }
    return reader.finish(text("the host file ", Quoted{path}));
}

std::vector<Host> place(const std::vector<Host>& hosts, int pes) {
    long slots = 0;
    for (const Host& host : hosts) slots += host.slots;
    const long rounds = pes / std::max(slots, 1L);
    long left_over = pes - rounds * slots;

    std::vector<Host> placed;
    std::unordered_map<std::string, std::size_t> positions;
    for (const Host& host : hosts) {
        const long extra = std::min<long>(host.slots, left_over);
        left_over -= extra;
        const auto count = static_cast<int>(rounds * host.slots + extra);
        if (count == 0) continue;
        const auto [position, is_new] = positions.emplace(lowered(host.name), placed.size());
        if (is_new) placed.push_back({host.name, 0});
        placed[position->second].slots += count;
    }
    return placed;
}

}  // namespace isomem::launch
