// The kernels' channels between PEs that are threads. The data is plain, so ThreadSanitizer reports
// any hand-over that does not order it.
#include <array>
#include <isomem/channel.hpp>
#include <memory>
#include <thread>
#include <vector>

#include "channel/hub.hpp"
#include "channel/memory_channel.hpp"
#include "channel/proxy_service.hpp"
#include "thread_job.hpp"
#include "unit.hpp"

namespace isomem::unit {
namespace {

/// One PE's side of a pair. Its block has words to send, and then as many to receive.
struct ChannelEnd {
    static constexpr std::size_t count = 1200;
    static constexpr std::size_t half = count * sizeof(device::U64);

    explicit ChannelEnd(World& world)
        : hub(world.channels()),
          me(world.runtime().rank),
          peer(1 - me),
          words(reinterpret_cast<device::U64*>(hub.mappable.allocate(*hub.cpu, 2 * half))),
          local(hub.exports.add(std::as_writable_bytes(std::span(words, 2 * count)))),
          remote(hub.imports.add(id_of_peers(world, *local))),
          semaphore(std::make_shared<channel::Semaphore>(hub, *hub.cpu, peer, 0)) {}

    channel::MemoryId id_of_peers(World& world, const channel::Memory& own) const {
        // The two PEs register alike.
        barrier(world);
        return hub.id_of(peer, own.id);
    }

    static device::U64 value(int pe, std::size_t round, std::size_t at) {
        return (2 * round + pe) << 32 | at;
    }

    void fill(std::size_t round) const {
        for (std::size_t at = 0; at < count; ++at) words[at] = value(me, round, at);
    }

    void expect(std::size_t round) const {
        for (std::size_t at = 0; at < count; ++at)
            assert_int_equal(words[count + at], value(peer, round, at));
    }

    channel::Hub& hub;
    int me;
    int peer;
    device::U64* words;
    std::shared_ptr<channel::Memory> local;
    std::shared_ptr<channel::Memory> remote;
    std::shared_ptr<channel::Semaphore> semaphore;
};

template <typename Body>
void on_three_threads(Body body) {
    std::array<std::jthread, 3> threads;
    for (std::size_t rank = 0; rank < threads.size(); ++rank)
        threads[rank] = std::jthread(body, rank, threads.size());
}

// The host's and a GPU's. Each begins with a signal, and one has a gap before its put.
UNIT_TEST(a_signal_follows_the_puts_in_the_other_lane_to_its_peer) {
    run_job(2, [](World& world) {
        using namespace device::detail;
        const ChannelEnd end(world);
        channel::Tables tables;
        tables.add(end.remote);
        tables.add(end.local);
        tables.add(end.semaphore);
        end.semaphore->connect();
        channel::Lane first(end.hub, *end.hub.cpu, end.peer);
        channel::Lane second(end.hub, *end.hub.cpu, end.peer);
        first.pair_with(second);
        const auto publish = [](const channel::Lane& lane, device::U64 ticket, unsigned steps) {
            const device::detail::Ring<Trigger> ring(lane.triggers(), lane.counts());
            ring.entry(ticket) =
                trigger_for(0, steps, {0, ChannelEnd::half}, {1, 0}, {ChannelEnd::half});
            ring.publish(ticket);
        };
        end.fill(1);
        publish(first, 1, signal_step | flush_step);
        publish(second, 1, signal_step);
        publish(second, 3, put_step);
        for (int turn = 0; turn < 3; ++turn) {
            first.advance(tables);
            second.advance(tables);
        }
        barrier(world);
        assert_int_equal(first.triggers()->flushed, 0);
        assert_true(end.semaphore->poll() && !end.semaphore->poll());
        barrier(world);

        publish(second, 2, flush_step);
        while (!first.settle() || !second.settle()) {
            first.advance(tables);
            second.advance(tables);
        }
        assert_int_equal(first.triggers()->flushed, 1);
        assert_true(end.semaphore->wait({}));
        end.expect(1);
        barrier(world);
    });
}

UNIT_TEST(a_kernels_wait_ends_with_a_mistake_once_its_semaphore_has_gone) {
    device::U64 word = 8;
    std::array<device::U64, 2> counts{};
    device::detail::Notices notices{};
    device::U32 is_mistaken = 0;
    const device::Semaphore semaphore{
        {device::detail::handle_version, device::detail::back_end_kind, &word, word, &notices,
         &is_mistaken},
        counts.data(),
        &counts[1],
        nullptr};
    std::jthread waiter([&] { assert_false(semaphore.wait()); });
    while (device::detail::load_acquire(&counts[1]) == 0) std::this_thread::yield();
    device::detail::store_release(&word, 0);
    device::detail::store_release(counts.data(), 1);  // the next semaphore's signal
    waiter.join();
    assert_true(notices.mistake.flaw == device::detail::Flaw::destroyed);
}

UNIT_TEST(a_signal_hands_over_what_a_memory_channel_has_put) {
    run_job(2, [](World& world) {
        const ChannelEnd end(world);
        const channel::MemoryChannel owner(end.semaphore, {end.remote, end.local, nullptr});
        const device::MemoryChannel channel = owner.handle();
        for (std::size_t round = 0; round < 20; ++round) {
            end.fill(round);
            on_three_threads([&](std::size_t rank, std::size_t threads) {
                assert_true(channel.put(ChannelEnd::half, 0, ChannelEnd::half, rank, threads));
                channel.signal();
                assert_true(channel.wait());
            });
            end.expect(round);
            channel.signal();
            while (!channel.poll()) std::this_thread::yield();
        }
        barrier(world);
    });
}

UNIT_TEST(packets_hand_over_their_data_with_no_signal) {
    run_job(2, [](World& world) {
        constexpr std::size_t half = ChannelEnd::half;
        const ChannelEnd end(world);
        const auto packets =
            end.hub.exports.add({end.hub.mappable.allocate(*end.hub.cpu, 4 * half), 4 * half});
        const channel::MemoryChannel owner(
            end.semaphore,
            {end.hub.imports.add(end.id_of_peers(world, *packets)), end.local, packets});
        const device::MemoryChannel channel = owner.handle();
        for (device::U32 round = 0; round < 20; ++round) {
            const std::size_t place = 2 * half * (round % 2);
            end.fill(round);
            on_three_threads([&](std::size_t rank, std::size_t threads) {
                assert_true(channel.put_packets(place, 0, half, round + 1, rank, threads));
                assert_true(channel.unpack_packets(half, place, half, round + 1, rank, threads));
            });
            end.expect(round);
        }
        barrier(world);
    });
}

void hand_over_through_the_proxy(World& world) {
    constexpr std::size_t size = sizeof(device::U64);
    const ChannelEnd end(world);
    channel::ProxyService service(end.hub);
    const auto dest = static_cast<device::U32>(service.tables().add(end.remote));
    const auto source = static_cast<device::U32>(service.tables().add(end.local));
    const device::SimpleProxyChannel channel{service.handle(service.tables().add(end.semaphore)),
                                             dest, source};
    service.start();
    for (std::size_t round = 0; round < 3; ++round) {
        end.fill(round);
        on_three_threads([&](std::size_t rank, std::size_t threads) {
            for (std::size_t at = rank; at < ChannelEnd::count; at += threads)
                assert_true(channel.put(ChannelEnd::half + at * size, at * size, size));
            assert_true(channel.signal() && channel.flush() && channel.wait());
        });
        end.expect(round);
        assert_true(channel.signal() && channel.wait());
    }
    service.close();
    barrier(world);
}

UNIT_TEST(a_proxy_channel_hands_over_data_on_a_node) { run_job(2, hand_over_through_the_proxy); }

UNIT_TEST(a_proxy_channel_hands_over_data_between_nodes) {
    run_job_on({0, 1}, hand_over_through_the_proxy);
}

}  // namespace
}  // namespace isomem::unit
