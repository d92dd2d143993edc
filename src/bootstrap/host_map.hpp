// Which machine each PE is on, in a few words of memory if the placement is regular.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace isomem {

class HostMap {
public:
    /// All on one machine.
    HostMap() = default;

    /// From any number that names each PE's machine. They are renumbered from 0 as they appear.
    explicit HostMap(std::vector<int> hosts);

    /// From the launchers' notation "(vector,(first host,hosts,PEs on each),...)", which repeats
    /// until all the PEs are placed. Nothing if it cannot be read.
    static std::optional<HostMap> parse(std::string_view mapping, int pes);

    [[nodiscard]] int host_of(int pe) const;
    [[nodiscard]] int host_count() const { return host_count_; }
    [[nodiscard]] std::size_t block_count() const { return blocks_.size(); }

private:
    /// Consecutive PEs that fill consecutive hosts alike.
    struct Block {
        int first_pe;
        int first_host;
        int pes_on_each;

        [[nodiscard]] int host_of(int pe) const {
            return first_host + (pe - first_pe) / pes_on_each;
        }
    };

    std::vector<Block> blocks_{{0, 0, 1}};
    int period_ = 1;  ///< the blocks repeat after so many PEs
    int host_count_ = 1;
};

}  // namespace isomem
