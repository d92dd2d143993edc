#include "bootstrap/host_map.hpp"

#include <algorithm>
#include <cstdio>
#include <string>
#include <unordered_map>

namespace isomem {
namespace {

/// The length after which the list repeats itself, by the longest prefix that is also a suffix.
int period_of(const std::vector<int>& list) {
    std::vector<int> border(list.size());
    for (std::size_t at = 1; at < list.size(); ++at) {
        int length = border[at - 1];
        while (length > 0 && list[at] != list[length]) length = border[length - 1];
        border[at] = length + (list[at] == list[length] ? 1 : 0);
    }
    return static_cast<int>(list.size()) - border.back();
}

}  // namespace

HostMap::HostMap(std::vector<int> hosts) {
    std::unordered_map<int, int> numbers;
    for (int& host : hosts) host = numbers.emplace(host, numbers.size()).first->second;
    host_count_ = static_cast<int>(numbers.size());
    period_ = period_of(hosts);

    blocks_.clear();
    for (int pe = 0; pe < period_;) {
        Block block{pe, hosts[pe], 0};
        for (; pe < period_ && hosts[pe] == block.first_host; ++pe) ++block.pes_on_each;
        while (pe < period_ && hosts[pe] == block.host_of(pe)) ++pe;
        blocks_.push_back(block);
    }
}

std::optional<HostMap> HostMap::parse(std::string_view mapping, int pes) {
    constexpr std::string_view opening = "(vector";
    if (!mapping.starts_with(opening)) return std::nullopt;
    const std::string blocks(mapping.substr(opening.size()));
    const auto wanted = static_cast<std::size_t>(pes);
    std::vector<int> hosts;
    for (const char* rest = blocks.c_str(); std::string_view(rest) != ")";) {
        int first = 0;
        int count = 0;
        int each = 0;
        int length = 0;
        // NOLINTNEXTLINE(cert-err34-c): nine digits cannot overflow
        if (std::sscanf(rest, " ,(%9d ,%9d ,%9d )%n", &first, &count, &each, &length) != 3 ||
            length == 0 || count < 1 || each < 1) {
            return std::nullopt;
        }
        rest += length;
        for (int at = 0; at / each < count && hosts.size() < wanted; ++at) {
            hosts.push_back(first + at / each);
        }
    }
    if (hosts.empty()) return std::nullopt;
    for (std::size_t at = 0; hosts.size() < wanted; ++at) hosts.push_back(hosts[at]);
    return HostMap(std::move(hosts));
}

int HostMap::host_of(int pe) const {
    pe %= period_;
    return std::prev(std::ranges::upper_bound(blocks_, pe, {}, &Block::first_pe))->host_of(pe);
}

}  // namespace isomem
