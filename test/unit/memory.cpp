// The allocator, and the limits that a heap is held to.
#include <filesystem>
#include <fstream>
#include <map>
#include <random>

#include "base/arithmetic.hpp"
#include "base/memory_limit.hpp"
#include "base/settings.hpp"
#include "memory/allocator.hpp"
#include "unit.hpp"

namespace isomem::unit {
namespace {

UNIT_TEST(blocks_never_overlap_and_all_space_comes_back) {
    constexpr std::size_t capacity = 1 * mib;
    Allocator allocator(capacity);
    std::map<std::size_t, std::size_t> live;
    std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    const auto record = [&](std::size_t offset, std::size_t size) {
        const auto block = live.insert_or_assign(offset, size).first;
        const auto next = std::next(block);
        assert_true(offset + size <= (next == live.end() ? capacity : next->first));
        if (block != live.begin())
            assert_true(std::prev(block)->first + std::prev(block)->second <= offset);
        assert_true(allocator.size_at(offset) == size);
    };
    for (int turn = 0; turn < 100'000; ++turn) {
        const std::size_t size = 1 + random() % (std::size_t{1} << random() % 14);
        const auto victim = live.lower_bound(random() % capacity);
        if (victim == live.end() || random() % 2 == 0) {
            const std::size_t alignment = std::size_t{1} << random() % 12;
            const auto offset = allocator.allocate(size, alignment);
            if (!offset) continue;
            assert_true(*offset % alignment == 0 && !live.contains(*offset));
            record(*offset, size);
        } else if (random() % 4 == 0) {
            if (allocator.resize(victim->first, size)) record(victim->first, size);
        } else {
            allocator.release(victim->first);
            assert_false(allocator.size_at(victim->first).has_value());
            live.erase(victim);
        }
    }
    for (const auto& block : live) allocator.release(block.first);
    assert_int_equal(allocator.in_use(), 0);
    assert_true(allocator.allocate(capacity, 16) == 0);
}

UNIT_TEST(a_size_is_read_as_the_standard_says) {
    assert_true(parse_size("20m") == 20971520);
    assert_true(parse_size("3.1M") == 3250586);
    assert_true(parse_size("20kk") == 20480);
    assert_true(parse_size(".5m") == 524288);
    assert_true(parse_size("2 GiB") == 2 * gib);
    assert_true(parse_size("0") == 0);
    assert_true(parse_size("1e30t") == SIZE_MAX);
    for (const char* unreadable : {"", "m", "-1", "1,5G", "12x", "nan", "inf", "0x10"}) {
        assert_false(parse_size(unreadable).has_value());
    }
}

UNIT_TEST(the_tightest_limit_above_a_cgroup_counts) {
    std::string root = (std::filesystem::temp_directory_path() / "isomem-XXXXXX").string();
    assert_non_null(mkdtemp(root.data()));
    const auto write = [&](const char* folder, const char* file, const char* limit) {
        std::filesystem::create_directories(root + folder);
        std::ofstream(root + folder + file) << limit << "\n";
    };
    write("/v2/job/step", "/memory.max", "max");
    write("/v2/job", "/memory.max", "5000");
    write("/v2", "/memory.max", "9000");
    write("/v1/task", "/memory.limit_in_bytes", "7000");
    const std::string v2 = "30 25 0:26 / " + root + "/v2 rw shared:4 - cgroup2 cgroup2 rw\n";
    const std::string v1 = "31 25 0:27 /box " + root + "/v1 rw - cgroup cgroup rw,memory\n";

    assert_true(cgroup_memory_limit("0::/job/step\n", v2) == 5000);
    assert_true(cgroup_memory_limit("0::/\n", v2) == 9000);
    assert_true(cgroup_memory_limit("5:cpu:/\n4:memory:/box/task\n", v1) == 7000);
    assert_false(cgroup_memory_limit("4:memory:/elsewhere\n", v1).has_value());
    std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace isomem::unit
