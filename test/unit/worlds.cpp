// A world as an object: its errors, and the reuse of its teams' space.
#include "collective/collectives.hpp"
#include "thread_job.hpp"
#include "unit.hpp"

namespace isomem::unit {
namespace {

void let_errors_return(int /*pe*/, WorldOptions& options) {
    options.error_handler = [](const World* /*world*/, Fault /*fault*/,
                               const std::string& /*sentence*/) {};
}

UNIT_TEST(a_failure_in_a_collective_breaks_the_world_on_every_pe) {
    run_job(
        4,
        [](World& world) {
            if (world.runtime().rank == 2) world.report(Fault::misuse, "the cause", true);
            const std::string blocked =
                error_of([&] { world.runtime().waiter.until([] { return false; }); });
            assert_contains(blocked, "broken the job: the cause");
            assert_contains(error_of([&] { barrier(world); }), "the cause");
        },
        let_errors_return);
}

UNIT_TEST(a_get_that_has_failed_writes_nothing_later) {
    for (const bool reorder : {false, true}) {
        run_job(
            2,
            [](World& world) {
                constexpr std::size_t size = 8 * mib;
                auto* const data = symmetric<char>(world, size);
                std::fill_n(data, size, 1);
                barrier(world);
                world.bootstrap().finish();
                if (world.runtime().rank != 0) return;

                std::vector<char> dest(size);
                Context& context = world.default_context();
                context.get(dest.data(), data, {size}, 1, Returns::deferred);
                world.report(Fault::misuse, "the cause", true);
                if (error_of([&] { context.quiet(); }) == "no error") return;  // it was that fast
                std::ranges::fill(dest, 0);
                std::this_thread::sleep_for(std::chrono::milliseconds(200));
                assert_int_equal(std::ranges::count(dest, 0), size);
            },
            [&](int pe, WorldOptions& options) {
                let_errors_return(pe, options);
                options.settings.transports = Transports{.shm = false, .reorder = reorder};
            });
    }
}

UNIT_TEST(a_failed_check_of_arguments_changes_nothing) {
    run_job(
        2,
        [](World& world) {
            auto* const data = symmetric<long>(world);
            const long value = 5;
            std::uint64_t on_the_stack = 0;
            const std::string sentence = error_of([&] {
                world.default_context().put(data, &value, {sizeof value}, 0, Returns::blocking,
                                            PutSignal{&on_the_stack, {AtomicOp::set, 8, 1}});
            });
            assert_contains(sentence, "is not symmetric");
            world.report(Fault::misuse, sentence, false);
            barrier(world);
            assert_int_equal(*data, 0);
        },
        let_errors_return);
}

// Only ThreadSanitizer can make it fail on x86.
UNIT_TEST(a_step_orders_memory_whether_it_spins_or_sleeps) {
    constexpr int pes = 2;
    std::array<int, pes> plain{};
    run_job(pes, [&](World& world) {
        const auto me = static_cast<std::size_t>(world.runtime().rank);
        for (int round = 0; round < 200; ++round) {
            if (me == 0) std::this_thread::sleep_for(std::chrono::microseconds(round % 20 * 50));
            plain.at(me) = round;
            collective::step(world.world_team(), {});
            assert_int_equal(plain.at(1 - me), round);
            collective::step(world.world_team(), {});
        }
    });
}

UNIT_TEST(a_team_area_is_not_reused_while_a_member_reads_it) {
    run_job(5, [](World& world) {
        for (int round = 0; round < 1500; ++round) {
            const PeSet members{round % 2, 1 + round % 3 / 2, 2 + round % 2 * (round % 3 != 2)};
            TeamPlace* const place = world.splits().split_strided(world.world_team(), members, 0);
            if (place == nullptr || !*place) continue;
            int sum = 0;
            collective::reduce(**place, {&sum, &round, 1, Element::int32, ReduceOp::sum});
            assert_int_equal(sum, round * members.size);
            world.destroy_team(*place);
        }
    });
}

// PE 1 meets PE 0 in no call between its last look at the area and the area's next use.
UNIT_TEST(leaving_a_team_orders_the_next_use_of_its_area) {
    std::atomic<int> stage{0};
    run_job(3, [&](World& world) {
        const int me = world.runtime().rank;
        const auto sum_and_destroy = [&](TeamPlace* place) {
            int sum = 0;
            collective::reduce(**place, {&sum, &me, 1, Element::int32, ReduceOp::sum});
            assert_int_not_equal(sum, 0);
            world.destroy_team(*place);
        };
        TeamPlace* const evens = world.splits().split_strided(world.world_team(), {0, 2, 2}, 0);
        TeamPlace* const first = world.splits().split_strided(world.world_team(), {0, 1, 2}, 0);
        if (me != 2) sum_and_destroy(first);
        pass_unordered(stage, 3);
        if (me != 1) sum_and_destroy(world.splits().split_strided(**evens, {0, 1, 2}, 0));
        pass_unordered(stage, 6);
    });
}

UNIT_TEST(a_split_past_the_limit_fails_everywhere_and_can_be_tried_again) {
    run_job(2, [](World& world) {
        const auto split = [&] {
            return world.splits().split_strided(world.world_team(), {1, 1, 1}, 0);
        };
        TeamPlace* last = nullptr;
        for (std::size_t made = 0; made < world.plan().team_areas - Plan::reserved_areas; ++made) {
            last = split();
        }
        assert_contains(error_of(split), "destroy some");
        if (last != nullptr) world.destroy_team(*last);
        assert_int_equal(split() != nullptr, world.runtime().rank == 1);
    });
}

}  // namespace
}  // namespace isomem::unit
