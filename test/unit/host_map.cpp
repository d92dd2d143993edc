// The map from PEs to hosts, and the launchers' notation for it.
#include "bootstrap/host_map.hpp"

#include <algorithm>
#include <random>

#include "unit.hpp"

namespace isomem::unit {
namespace {

UNIT_TEST(a_host_map_keeps_any_placement) {
    std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    for (int turn = 0; turn < 5'000; ++turn) {
        std::vector<int> names(1 + random() % 16);
        for (int& name : names) name = 70 - static_cast<int>(random() % (1 + turn % 5));
        const HostMap map(names);
        std::vector<int> seen;
        for (int pe = 0; pe < std::ssize(names); ++pe) {
            if (std::ranges::count(seen, names[pe]) == 0) seen.push_back(names[pe]);
            assert_int_equal(map.host_of(pe), std::ranges::find(seen, names[pe]) - seen.begin());
        }
        assert_int_equal(map.host_count(), seen.size());
    }
}

UNIT_TEST(a_regular_placement_takes_one_block) {
    const HostMap blocks = HostMap::parse("(vector,(0,782,128))", 100'000).value_or(HostMap());
    assert_int_equal(blocks.host_of(99'999), 781);
    assert_int_equal(blocks.block_count(), 1);
    const HostMap cyclic = HostMap::parse("(vector,(0,782,1))", 100'000).value_or(HostMap());
    assert_int_equal(cyclic.host_of(99'999), 99'999 % 782);
    assert_int_equal(cyclic.block_count(), 1);
}

UNIT_TEST(a_mapping_repeats_and_a_garbled_one_is_refused) {
    const HostMap map = HostMap::parse("(vector,(0,1,2),(1,2,1))", 7).value_or(HostMap());
    int pe = 0;
    for (const int host : {0, 0, 1, 2, 0, 0, 1}) assert_int_equal(map.host_of(pe++), host);
    for (const char* garbled :
         {"", "(vector)", "(vector,(0,0,1))", "(vector,(0,1,1)", "(vector,(0,1"}) {
        assert_false(HostMap::parse(garbled, 4).has_value());
    }
}

}  // namespace
}  // namespace isomem::unit
