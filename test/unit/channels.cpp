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
