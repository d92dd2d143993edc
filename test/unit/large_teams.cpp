// Collectives among as many PEs as a large machine has: their results, and what they cost.
#include <algorithm>
#include <numeric>
#include <random>

#include "collective/collectives.hpp"
#include "thread_job.hpp"
#include "unit.hpp"

namespace isomem::unit {
namespace {

using collective::RootDest;
using collective::Scan;

/// Two packages, with two NUMA nodes each, and six cores to a cache.
Locality in_blocks(int pe, int pes) { return {pe * 2 / pes, pe * 4 / pes, pe / 6}; }

/// Ranks dealt out to the caches in turn, so that neighbours in rank are far apart.
Locality in_turn(int pe, int /*pes*/) { return {pe % 16 / 8, pe % 16 / 4, pe % 16}; }

using Placement = Locality (*)(int pe, int pes);

void run_placed(int pes, Placement place, const std::function<void(World&)>& body) {
    run_job(pes, body, [&](int pe, WorldOptions& options) { options.locality = place(pe, pes); });
}

std::vector<Schedule> plan_all(int pes, Placement place, std::vector<Locality>& places) {
    places.clear();
    for (int pe = 0; pe < pes; ++pe) places.push_back(place(pe, pes));
    std::vector<Schedule> all(places.size());
    for (int pe = 0; pe < pes; ++pe) all[pe] = Schedule::plan(places, pe);
    return all;
}

UNIT_TEST(a_schedule_is_a_shallow_forest_with_small_groups) {
    std::vector<Locality> places;
    for (int pes = 1; pes <= 256; ++pes) {
        for (const Placement place : {in_blocks, in_turn, +[](int, int) { return Locality{}; }}) {
            const std::vector<Schedule> all = plan_all(pes, place, places);
            std::size_t children = 0;
            for (int pe = 0; pe < pes; ++pe) {
                assert_true(all[pe].roots == all[0].roots);
                assert_in_range(all[pe].children.size(), 0, 3 * (Schedule::group_size - 1));
                for (const int child : all[pe].children) assert_int_equal(all[child].parent, pe);
                children += all[pe].children.size();
                int root = pe;
                int hand_overs = 1;
                for (; all[root].parent >= 0; root = all[root].parent) hand_overs += 2;
                assert_int_equal(std::ranges::count(all[0].roots, root), 1);
                assert_in_range(hand_overs, 1, pes <= Schedule::group_size ? 1 : 7);
            }
            assert_in_range(all[0].roots.size(), 1, Schedule::group_size);
            assert_int_equal(children + all[0].roots.size(), pes);
        }
    }
}

UNIT_TEST(a_schedule_leaves_each_cache_by_one_edge_and_no_package) {
    std::vector<Locality> places;
    const std::vector<Schedule> all = plan_all(128, in_turn, places);
    std::vector<int> exits(16);
    for (int pe = 0; pe < 128; ++pe) {
        const int parent = all[pe].parent;
        if (parent < 0 || places[parent].cache != places[pe].cache) ++exits[places[pe].cache];
        if (parent >= 0) assert_int_equal(places[parent].package, places[pe].package);
    }
    assert_int_equal(std::ranges::count(exits, 1), 16);
}

template <typename Collective>
Board::Counters cost_of(Team& team, Collective collective) {
    const Board::Counters before = team.board().counters();
    collective();
    const Board::Counters after = team.board().counters();
    return {after.steps - before.steps, after.remote_slots - before.remote_slots};
}

/// Returns the remote lines that a barrier cost this PE.
std::uint64_t check_short_collectives(World& world) {
    constexpr std::uint64_t most_lines = 28;
    Team& team = world.world_team();
    const long pes = team.size();
    const long own = team.me() + 1;
    long result = 0;
    const auto check = [&](Board::Counters cost, std::uint64_t steps, std::uint64_t lines) {
        assert_in_range(cost.steps, 1, steps);
        assert_in_range(cost.remote_slots, 1, lines);
    };

    const Board::Counters sync = cost_of(team, [&] { team.board().step({}); });
    check(sync, 1, most_lines);
    check(cost_of(team,
                  [&] {
                      collective::reduce(team, {&result, &own, 1, Element::int64, ReduceOp::sum});
                  }),
          1, most_lines);
    assert_int_equal(result, pes * (pes + 1) / 2);
    check(cost_of(team,
                  [&] {
                      collective::broadcast(team, &result, &own, sizeof own, 37, RootDest::written);
                  }),
          1, most_lines + 1);
    assert_int_equal(result, 38);
    check(cost_of(team,
                  [&] {
                      collective::scan(team, {&result, &own, 1, Element::int64, ReduceOp::sum},
                                       Scan::exclusive);
                  }),
          3, 3 * (most_lines + 7));
    assert_int_equal(result, own * (own - 1) / 2);

    std::vector<long> all(static_cast<std::size_t>(pes));
    check(cost_of(team, [&] { collective::fcollect(team, all.data(), &own, sizeof own); }), 1,
          most_lines + pes);
    for (long pe = 0; pe < pes; ++pe) assert_int_equal(all[pe], pe + 1);
    check(cost_of(team, [&] { collective::alltoall(team, all.data(), all.data(), sizeof own); }), 1,
          most_lines + pes);
    assert_int_equal(std::ranges::count(all, own), pes);
    return sync.remote_slots;
}

void check_long_collectives(World& world) {
    Team& team = world.world_team();
    const auto pes = static_cast<std::size_t>(team.size());
    const auto me = static_cast<std::size_t>(team.me());
    constexpr std::size_t per_pe = 37;
    const std::size_t count = per_pe * pes;
    auto* const heap = symmetric<std::size_t>(world, count);
    std::vector<std::size_t> local(count);

    for (std::size_t* const data : {heap, local.data()}) {
        std::iota(data, data + count, me);
        const Board::Counters cost = cost_of(team, [&] {
            collective::reduce(team, {data, data, count, Element::uint64, ReduceOp::sum});
        });
        if (data == heap) assert_int_equal(cost.steps, 2);
        for (std::size_t at = 0; at < count; ++at) {
            assert_int_equal(data[at], at * pes + pes * (pes - 1) / 2);
        }

        std::iota(data, data + count, me);
        std::array<std::size_t, per_pe> part{};
        collective::reduce_scatter(team,
                                   {part.data(), data, per_pe, Element::uint64, ReduceOp::max});
        assert_int_equal(part.back(), (me + 1) * per_pe - 1 + pes - 1);

        std::vector<std::size_t> turned(count);
        collective::alltoall(team, turned.data(), data, per_pe * sizeof *data);
        for (std::size_t at = 0; at < count; ++at) {
            assert_int_equal(turned[at], me * per_pe + at % per_pe + at / per_pe);
        }

        collective::scan(team, {data, data, count, Element::uint64, ReduceOp::sum},
                         Scan::inclusive);
        assert_int_equal(data[count - 1], (count - 1) * (me + 1) + me * (me + 1) / 2);
    }
}

void check_collectives(int pes, Placement place) {
    std::atomic<std::uint64_t> lines{0};
    run_placed(pes, place, [&](World& world) {
        lines += check_short_collectives(world);
        check_long_collectives(world);
    });
    // One line up and one down for each PE, and the roots read each other.
    assert_in_range(lines, pes, 2 * pes + Schedule::group_size * Schedule::group_size);
}

UNIT_TEST(collectives_of_64_pes_are_right_and_cheap) { check_collectives(64, in_blocks); }
UNIT_TEST(collectives_of_97_pes_are_right_and_cheap) { check_collectives(97, in_turn); }
UNIT_TEST(collectives_of_256_pes_are_right_and_cheap) { check_collectives(256, in_blocks); }

UNIT_TEST(a_floating_sum_does_not_depend_on_where_the_pes_are) {
    constexpr int pes = 70;
    constexpr std::size_t count = 16;
    std::vector<std::array<float, count>> sums;
    std::mutex mutex;
    for (const Placement place : {in_blocks, in_turn}) {
        run_placed(pes, place, [&](World& world) {
            std::mt19937 random(world.runtime().rank);
            std::array<float, count> values{};
            for (float& value : values) value = std::lognormal_distribution<float>(0, 4)(random);
            collective::reduce(world.world_team(),
                               {&values, &values, count, Element::float32, ReduceOp::sum});
            const std::lock_guard lock(mutex);
            sums.push_back(values);
        });
    }
    assert_int_equal(std::ranges::count(sums, sums[0]), 2 * pes);
}

}  // namespace
}  // namespace isomem::unit
