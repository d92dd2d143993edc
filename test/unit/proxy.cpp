// The kernels' queue and its proxy, with threads as producers, for ThreadSanitizer to watch.
#include <isomem/device.hpp>
#include <memory>
#include <thread>
#include <vector>

#include "stream/kernel_support.hpp"
#include "thread_job.hpp"
#include "unit.hpp"

namespace isomem::unit {
namespace {

namespace inner = device::detail;
using device::U64;

struct BareQueue {
    inner::QueueOnHost on_host{};
    inner::QueueOnDevice on_device{};
    device::U32 halted = 0;
    inner::Queue queue{&on_host, &on_device, &halted};

    inner::Ticket post(int producer, U64 number) {
        return queue.post({number, 8, producer, inner::Action::update, {}},
                          [&](U64* payload) { payload[0] = ~number; });
    }

    void await_claims(inner::Ticket count) const {
        while (inner::load_acquire(&on_device.claimed) < count) std::this_thread::yield();
    }
};

UNIT_TEST(the_queue_keeps_each_producers_order_and_answers) {
    constexpr int producers = 4;
    constexpr U64 each = 3 * inner::queue_slots;
    const auto bare = std::make_unique<BareQueue>();
    std::vector<std::jthread> threads;
    threads.reserve(producers);
    for (int producer = 0; producer < producers; ++producer) {
        threads.emplace_back([&, producer] {
            for (U64 number = 0; number < each; ++number) {
                if (number % 512 != 511) {
                    bare->post(producer, number);
                    continue;
                }
                bare->queue.ask(
                    {number, 8, producer, inner::Action::fetch, {}},
                    [&](U64* payload) { payload[0] = ~number; },
                    [&](const U64* payload) {
                        // The others have time to come round to this slot.
                        std::this_thread::sleep_for(std::chrono::milliseconds(2));
                        assert_int_equal(payload[0], number + producer);
                    });
            }
        });
    }
    bare->await_claims(inner::queue_slots + 1);  // so it has been full
    std::vector<U64> next(producers);
    for (inner::Ticket ticket = 1; ticket <= producers * each; ++ticket) {
        const inner::Request* request = nullptr;
        inner::spin_until(&bare->halted,
                          [&] { return (request = bare->queue.find(ticket)) != nullptr; });
        U64* const payload = bare->queue.payload(ticket, *request);
        assert_int_equal(request->offset, next[request->pe]++);
        assert_int_equal(payload[0], ~request->offset);
        payload[0] = request->offset + request->pe;
        bare->queue.consume_to(ticket);
    }
}

UNIT_TEST(a_full_queue_holds_its_producer_until_there_is_room_or_a_halt) {
    const auto bare = std::make_unique<BareQueue>();
    for (U64 number = 1; number <= inner::queue_slots; ++number)
        assert_int_equal(bare->post(0, number), number);
    std::thread producer([&] {
        assert_int_equal(bare->post(0, 0), inner::queue_slots + 1);
        assert_int_equal(bare->post(0, 0), 0);
    });
    bare->await_claims(inner::queue_slots + 1);
    assert_int_equal(bare->queue.find(1)->offset, 1);
    bare->queue.consume_to(1);
    bare->await_claims(inner::queue_slots + 2);
    inner::store_release(&bare->halted, 1);
    producer.join();
    assert_int_equal(bare->queue.find(2)->offset, 2);
}

UNIT_TEST(the_proxy_carries_what_many_threads_ask_and_a_quiet_completes_it) {
    constexpr std::size_t threads = 3;
    constexpr std::size_t each = 1500;
    constexpr std::size_t all = threads * each;
    run_job_on({0, 1}, [](World& world) {
        auto* const words =
            static_cast<U64*>(world.devices().heap().allocate((2 * all + 1) * word, 0, true).block);
        const device::Handle handle = world.devices().kernels().handle();
        const int other = 1 - handle.pe;
        assert_null(device::ptr(handle, words, other));
        std::vector<std::jthread> kernel;
        for (std::size_t first = 0; first < all; first += each) {
            kernel.emplace_back([=] {
                assert_in_range(device::atomic_fetch_inc(handle, words + 2 * all, other), 0,
                                threads - 1);
                std::vector<U64> own(each);
                for (std::size_t at = 0; at < each; ++at)
                    device::p(handle, words + first + at, first + at, other);
                device::get(handle, own.data(), words + first, each, other);
                device::put(handle, words + all + first, own.data(), each, other);
            });
        }
        kernel.clear();
        barrier(world);
        for (std::size_t at = 0; at < 2 * all; ++at) assert_int_equal(words[at], at % all);
        assert_int_equal(words[2 * all], threads);
    });
}

// The second quiet has nothing to wait for, so it shares no lock with the proxy.
UNIT_TEST(a_quiet_orders_the_proxys_reads_on_every_thread) {
    constexpr std::size_t count = 4096;
    run_job_on({0, 1}, [](World& world) {
        auto* const words =
            static_cast<U64*>(world.devices().heap().allocate(2 * count * word, 0, true).block);
        const device::Handle handle = world.devices().kernels().handle();
        std::fill_n(words, count, 7);
        std::atomic<int> stage{0};
        std::jthread second([&] {
            pass_unordered(stage, 2);
            world.default_context().quiet();
            std::fill_n(words, count, 0);
        });
        device::put_nbi(handle, words + count, words, count, 1 - handle.pe);
        world.default_context().quiet();
        pass_unordered(stage, 2);
        second.join();
        barrier(world);
        assert_int_equal(words[2 * count - 1], 7);
    });
}

}  // namespace
}  // namespace isomem::unit
