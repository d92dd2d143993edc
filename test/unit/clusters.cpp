// Collectives across nodes, however the ranks are dealt out: their results, and what they send.
#include <algorithm>
#include <bit>
#include <numeric>

#include "collective/collectives.hpp"
#include "core/butterfly.hpp"
#include "thread_job.hpp"
#include "unit.hpp"

namespace isomem::unit {
namespace {

using collective::RootDest;
using collective::Scan;

std::uint64_t value_at(int member, std::size_t index) {
    return (static_cast<std::uint64_t>(member) << 32) + index;
}

Words values_of(int member, std::size_t count, std::size_t first = 0) {
    Words values(count);
    std::iota(values.begin(), values.end(), value_at(member, first));
    return values;
}

template <typename Block>
Words joined(const Team& team, Block block_of) {
    Words all;
    for (int member = 0; member < team.size(); ++member) {
        std::ranges::copy(block_of(member), std::back_inserter(all));
    }
    return all;
}

/// Of the first members' values.
Words sums_of(int members, std::size_t count, std::size_t first = 0) {
    Words sums(count);
    for (int member = 0; member < members; ++member) {
        for (std::size_t at = 0; at < count; ++at) sums[at] += value_at(member, first + at);
    }
    return sums;
}

void check_movement(Team& team, std::size_t count) {
    const int me = team.me();
    const int root = team.size() - 1 - static_cast<int>(count % 3) % team.size();
    const std::size_t total = count * team.size();
    const Words own = values_of(me, total);
    const Words all = joined(team, [&](int member) { return values_of(member, count); });
    Words result(total);

    collective::broadcast(team, result.data(), own.data(), total * word, root, RootDest::written);
    assert_true(result == values_of(root, total));
    collective::fcollect(team, result.data(), own.data(), count * word);
    assert_true(result == all);
    collective::alltoall(team, result.data(), own.data(), count * word);
    assert_true(result ==
                joined(team, [&](int member) { return values_of(member, count, me * count); }));
    collective::gather(team, result.data(), own.data(), count * word, root);
    assert_true(me != root || result == all);

    result.resize(count);
    collective::scatter(team, result.data(), own.data(), count * word, root);
    assert_true(result == values_of(root, count, me * count));

    const auto uneven = [&](int member) { return values_of(member, count * (member % 3) / 2); };
    const Words expected = joined(team, uneven);
    result.resize(expected.size());
    collective::collect(team, result.data(), uneven(me).data(), uneven(me).size() * word);
    assert_true(result == expected);
}

void check_reductions(Team& team, std::size_t count) {
    const Words own = values_of(team.me(), count * team.size());
    Words result(own.size());
    const auto operands = [&](std::size_t length) {
        result.resize(length);
        return collective::Operands{result.data(), own.data(), length, Element::uint64,
                                    ReduceOp::sum};
    };
    collective::reduce(team, operands(own.size()));
    assert_true(result == sums_of(team.size(), own.size()));
    collective::reduce_scatter(team, operands(count));
    assert_true(result == sums_of(team.size(), count, team.me() * count));
    collective::scan(team, operands(count), Scan::inclusive);
    assert_true(result == sums_of(team.me() + 1, count));
    collective::scan(team, operands(count), Scan::exclusive);
    assert_true(result == sums_of(team.me(), count));
}

void check_world_and_parts(World& world) {
    const int pes = world.runtime().size;
    Team& reversed = **world.splits().split_strided(world.world_team(), {pes - 1, -1, pes}, 0);
    const auto grid = world.splits().split_2d(reversed, 4, {});
    Team& shared = *world.shared_team();
    TeamPlace* const odd_neighbours =
        world.splits().split_strided(shared, {shared.size() - 1, -2, (shared.size() + 1) / 2}, 0);
    for (const std::size_t count : {0, 1, 50, 4500}) {
        for (Team* team : {&world.world_team(), &reversed, &**grid[0], &**grid[1], &shared,
                           odd_neighbours != nullptr ? &**odd_neighbours : nullptr}) {
            if (team == nullptr) continue;
            check_movement(*team, count);
            check_reductions(*team, count);
        }
    }
}

UNIT_TEST(collectives_are_right_with_ranks_dealt_to_hosts_in_turn) {
    run_job_on({0, 1, 2, 0, 1, 2, 0, 1, 2, 0}, check_world_and_parts);
}

UNIT_TEST(collectives_are_right_with_ranks_on_hosts_in_no_order) {
    run_job_on({4, 4, 1, 0, 4, 2, 3, 3, 1, 5, 4}, check_world_and_parts);
}

UNIT_TEST(the_shared_team_is_the_node_even_if_its_ranks_are_uneven) {
    run_job_on({0, 0, 1, 1, 0, 1}, [](World& world) {
        const int rank = world.runtime().rank;
        const std::array pes =
            rank == 0 || rank == 1 || rank == 4 ? std::array{0, 1, 4} : std::array{2, 3, 5};
        const Team& shared = *world.shared_team();
        assert_int_equal(shared.size(), 3);
        assert_int_equal(pes[shared.me()], rank);
        for (int pe = 0; pe < 6; ++pe) {
            const int member = shared.pes().member_of(pe);
            assert_int_equal(member >= 0, std::ranges::count(pes, pe));
            assert_int_equal(member >= 0, world.runtime().routes.is_local(pe));
            if (member >= 0) assert_int_equal(shared.pes().pe_of(member), pe);
        }
    });
}

UNIT_TEST(a_butterfly_pairs_nodes_and_has_logarithmic_degree) {
    for (const int nodes : {2, 3, 4, 5, 6, 7, 33, 100, 782}) {
        for (int node = 0; node < nodes; ++node) {
            const std::vector<int> neighbours = Butterfly(nodes, node).neighbours();
            assert_in_range(neighbours.size(), 1, std::bit_width(static_cast<unsigned>(nodes)));
            for (const int other : neighbours) {
                assert_in_range(other, 0, nodes - 1);
                assert_int_equal(std::ranges::count(Butterfly(nodes, other).neighbours(), node), 1);
            }
        }
    }
}

UNIT_TEST(only_leaders_use_the_network_and_little_of_it) {
    static constexpr int pes_each = 3;
    constexpr std::uint64_t rounds = 4;
    run_job(
        pes_each << rounds,
        [](World& world) {
            Team& team = world.world_team();
            const std::uint64_t leads = team.me() % pes_each == 0 ? 1 : 0;
            const auto received_in = [&](auto collective) {
                const Mailbox::Counters before = world.runtime().mailbox.counters();
                collective();
                const Mailbox::Counters after = world.runtime().mailbox.counters();
                return Mailbox::Counters{after.messages - before.messages,
                                         after.bytes - before.bytes};
            };
            Words data(std::size_t{1024} * team.size(), 1);
            const std::size_t bytes = data.size() * word;
            const auto sum = [&](std::size_t count) {
                return received_in([&] {
                    collective::reduce(
                        team, {data.data(), data.data(), count, Element::uint64, ReduceOp::sum});
                });
            };
            const auto fcollect = [&](std::size_t each) {
                return received_in(
                    [&] { collective::fcollect(team, data.data(), data.data(), each); });
            };
            const auto broadcast = [&](std::size_t size) {
                return received_in([&] {
                    collective::broadcast(team, data.data(), data.data(), size, 7,
                                          RootDest::written);
                });
            };

            assert_int_equal(received_in([&] { barrier(world); }).messages, leads * rounds);
            assert_int_equal(sum(1024).messages, leads * rounds);
            assert_int_equal(fcollect(word).messages, leads * rounds);
            assert_int_equal(broadcast(word).messages, leads * rounds);
            assert_true(sum(data.size()).bytes <= leads * 2 * bytes);
            assert_true(fcollect(bytes / team.size()).bytes <= leads * bytes);
            assert_true(broadcast(bytes).bytes <= leads * (bytes + kib));
            assert_true(received_in([&] {
                            collective::alltoall(team, data.data(), data.data(), word);
                        }).messages <=
                        leads * rounds + std::bit_width(static_cast<unsigned>(team.size())));
        },
        [](int /*pe*/, WorldOptions& options) { options.settings.pes_per_node = pes_each; });
}

UNIT_TEST(a_mismatch_between_nodes_breaks_the_world_on_all) {
    run_job(
        6,
        [](World& world) {
            const int root = world.runtime().rank < 4 ? 0 : 5;
            long value = 0;
            const std::string sentence = error_of([&] {
                collective::broadcast(world.world_team(), &value, &value, sizeof value, root,
                                      RootDest::written);
            });
            world.report(Fault::misuse, sentence, true);
            assert_contains(sentence, "a broadcast of 8 bytes with root 5");
        },
        [](int /*pe*/, WorldOptions& options) {
            options.settings.pes_per_node = 2;
            options.error_handler = [](const World* /*world*/, Fault /*fault*/,
                                       const std::string& /*sentence*/) {};
        });
}

}  // namespace
}  // namespace isomem::unit
