// What every transport must do, and what runs on top of one: contexts, locks and messages.
#include <numeric>
#include <thread>

#include "collective/collectives.hpp"
#include "core/lock.hpp"
#include "thread_job.hpp"
#include "unit.hpp"

namespace isomem::unit {
namespace {

/// With ISOMEM_TRANSPORTS set, it is on what the settings say instead. That is how verbs is tested.
void on_every_transport(int pes, const std::function<void(World&)>& body) {
    if (setting::isomem_transports.find()) return run_job(pes, body, take_settings);
    for (const Transports allowed :
         {Transports{.shm = true, .tcp = false}, Transports{.shm = false, .verbs = false},
          Transports{.shm = false, .reorder = true}}) {
        run_job(pes, body,
                [&](int /*pe*/, WorldOptions& options) { options.settings.transports = allowed; });
    }
}

int next_pe(World& world) { return (world.runtime().rank + 1) % world.runtime().size; }

int previous_pe(World& world) {
    return (world.runtime().rank + world.runtime().size - 1) % world.runtime().size;
}

Remote remote(World& world, const void* address, int pe) {
    return world.runtime().routes.resolve(address, 1, pe, Access::write);
}

void complete(Transport& transport, int pe, Receipt receipt) {
    transport.hurry(pe, receipt.ticket, Completion::remote);
    while (!transport.is_done(pe, receipt.ticket, Completion::remote)) {
        transport.progress();
        std::this_thread::yield();
    }
}

UNIT_TEST(a_transport_moves_strided_blocks_and_signals_after_them) {
    on_every_transport(3, [](World& world) {
        Transport& transport = world.runtime().routes.transport_to(next_pe(world));
        auto* const data = symmetric<int>(world, 8);
        auto* const flag = symmetric<std::uint64_t>(world);
        const int me = world.runtime().rank;
        const std::array source{me + 10, me + 20, me + 30, me + 40};
        const Remote target = remote(world, data, next_pe(world));
        const Signal signal{remote(world, flag, target.pe).place, {AtomicOp::add, 8, 7}};
        complete(transport, target.pe, transport.put(target, source.data(), {8, 2, 16, 8}, signal));

        world.runtime().waiter.until([&] { return std::atomic_ref(*flag).load() == 7; });
        const int sender = previous_pe(world);
        const std::array expected{sender + 10, sender + 20, 0, 0, sender + 30, sender + 40, 0, 0};
        assert_memory_equal(data, expected.data(), sizeof expected);

        std::array<int, 4> back{};
        complete(transport, target.pe, transport.get(back.data(), target, {8, 2, 8, 16}));
        assert_true(back == source);
    });
}

UNIT_TEST(a_transport_loses_no_atomic_update_or_sum) {
    constexpr int pes = 4;
    constexpr int rounds = 200;
    on_every_transport(pes, [](World& world) {
        const Routes& routes = world.runtime().routes;
        Transport& transport = routes.transport_to(0);
        Transport& atomics = routes.takes_all_atomics() ? *routes.network() : transport;
        auto* const counter = symmetric<std::uint32_t>(world, 2);
        auto* const sums = symmetric<float>(world, 101);  // with the locks
        const std::vector<float> ones(100, 1);
        for (std::uint32_t round = 0, earlier = 0; round < rounds; ++round) {
            complete(atomics, 0,
                     atomics.atomic(remote(world, counter, 0), {AtomicOp::add, 4, 1}, &earlier));
            assert_in_range(earlier, round, pes * rounds - 1);
            complete(transport, 0,
                     transport.put_patch(remote(world, sums, 0),
                                         sum_of_row(ones.size(), Element::float32), ones.data()));
        }
        barrier(world);
        if (world.runtime().rank != 0) return;
        assert_int_equal(counter[0], pes * rounds);
        assert_int_equal(counter[1], 0);
        assert_int_equal(std::count(sums, sums + 100, pes * rounds), 100);
    });
}

UNIT_TEST(a_context_completes_what_it_deferred) {
    on_every_transport(3, [](World& world) {
        Context& context = world.default_context();
        constexpr std::size_t count = 100;
        auto* const data = symmetric<long>(world, count);
        std::vector<long> values(count);
        std::iota(values.begin(), values.end(), 1000 * world.runtime().rank);
        for (std::size_t at = 0; at < count; ++at) {
            context.put(&data[at], &values[at], {sizeof(long)}, next_pe(world), Returns::deferred);
        }
        context.fence();
        context.quiet(std::array{next_pe(world)});
        collective::step(world.world_team(), {});
        assert_int_equal(data[count - 1], 1000L * previous_pe(world) + count - 1);

        std::vector<long> back(count);
        context.get(back.data(), data, {count * sizeof(long)}, next_pe(world), Returns::deferred);
        context.quiet();
        assert_true(back == values);
        assert_int_equal(
            context.fetch(AtomicOp::load, reinterpret_cast<std::uint64_t*>(data), next_pe(world)),
            values[0]);
    });
}

UNIT_TEST(a_lock_excludes_pes_and_their_threads) {
    constexpr int pes = 4;
    constexpr int rounds = 150;
    on_every_transport(pes, [](World& world) {
        Context& context = world.default_context();
        auto* const word = symmetric<long>(world);
        auto* const counter = symmetric<long>(world);
        const auto work = [&] {
            for (int round = 0; round < rounds; ++round) {
                Lock lock(context, word);
                if (round % 3 != 0 || !lock.try_set()) lock.set();
                long value = 0;
                context.get(&value, counter, {sizeof value}, 0, Returns::blocking);
                ++value;
                context.put(counter, &value, {sizeof value}, 0, Returns::blocking);
                lock.clear();
            }
        };
        std::thread second(work);
        work();
        second.join();
        barrier(world);
        assert_int_equal(*word, 0);
        assert_int_equal(*counter, world.runtime().rank == 0 ? 2 * pes * rounds : 0);
    });
}

UNIT_TEST(messages_of_all_sizes_arrive_in_order) {
    on_every_transport(2, [](World& world) {
        constexpr std::size_t most = 100'000;
        auto* const heap = symmetric<unsigned char>(world, most);
        std::vector<unsigned char> local(most);
        for (std::size_t index = 0; index < 600; ++index) {
            const std::size_t size = index % 50 == 49 ? most - index : index * 37 % 4500;
            unsigned char* const buffer = index / 50 % 2 == 0 ? heap : local.data();
            const auto mark = static_cast<unsigned char>(index);
            if (world.runtime().rank == 0) {
                std::fill_n(buffer, size, mark);
                collective::send(world.world_team(), buffer, size, 1);
            } else {
                collective::receive(world.world_team(), buffer, size, 0);
                assert_int_equal(std::count(buffer, buffer + size, mark), size);
            }
        }
    });
}

UNIT_TEST(a_long_reduction_works_in_place) {
    on_every_transport(3, [](World& world) {
        constexpr std::size_t count = 20'000;
        auto* const data = symmetric<int>(world, count);
        std::iota(data, data + count, world.runtime().rank);
        collective::reduce(world.world_team(), {data, data, count, Element::int32, ReduceOp::sum});
        for (std::size_t at = 0; at < count; ++at) assert_int_equal(data[at], 3 * at + 3);
    });
}

}  // namespace
}  // namespace isomem::unit
