// What the verbs transport promises beyond the others. These need a device or the stand-in for one,
// so test_verbs*.py run them, with ISOMEM_TRANSPORTS and the other settings.
#include <dlfcn.h>

#include <numeric>
#include <thread>

#include "thread_job.hpp"
#include "unit.hpp"

namespace isomem::verbs {
namespace {

using namespace unit;
using Word = std::uint64_t;

/// The last PE, which is on another node, is the target of PE 0.
void from_first_to_last(std::size_t bytes,
                        const std::function<void(World&, std::byte*, int)>& body) {
    run_job(
        3,
        [&](World& world) {
            auto* const block = symmetric<std::byte>(world, bytes);
            const int last = world.runtime().size - 1;
            if (world.runtime().rank == 0) {
                Word unused = 0;  // this connects, and learns the key
                world.default_context().get(&unused, block + bytes - sizeof unused, {sizeof unused},
                                            last, Returns::blocking);
                body(world, block, last);
            }
            barrier(world);
        },
        take_settings);
}

template <typename Action>
Effort effort_of(Context& context, Action action) {
    const Effort before = context.network()->effort();
    action();
    const Effort after = context.network()->effort();
    return {after.requests - before.requests, after.inline_requests - before.inline_requests,
            after.completions - before.completions, after.doorbells - before.doorbells,
            after.copied_bytes - before.copied_bytes};
}

void fill(std::span<std::byte> bytes, std::size_t seed) {
    for (std::size_t at = 0; at < bytes.size(); at += 509) bytes[at] = std::byte(at / 509 + seed);
}

UNIT_TEST(verbs_puts_a_word_with_one_inline_request) {
    from_first_to_last(64 * kib, [](World& world, std::byte* block, int pe) {
        Context& context = world.default_context();
        const Word value = 7;
        const Effort one = effort_of(
            context, [&] { context.put(block, &value, {sizeof value}, pe, Returns::blocking); });
        assert_true(one.requests == 1 && one.inline_requests == 1 && one.doorbells == 1);
        assert_true(one.completions == 0 && one.copied_bytes == 0);
        context.quiet();

        const std::array<Word, 20> column{};
        const Effort strided = effort_of(context, [&] {
            context.put(block, column.data(), {sizeof(Word), column.size(), 64, sizeof(Word)}, pe,
                        Returns::blocking);
        });
        assert_true(strided.requests == column.size() && strided.doorbells == 1);

        const Effort fenced = effort_of(context, [&] {
            context.fence();
            context.put(block, &value, {sizeof value}, pe, Returns::blocking);
            context.put(block, &value, {sizeof value}, pe, Returns::blocking);
        });
        assert_true(fenced.requests == 3 && fenced.doorbells == 2 && fenced.completions == 0);
    });
}

UNIT_TEST(verbs_asks_for_few_completions_in_a_stream) {
    from_first_to_last(64 * kib, [](World& world, std::byte* block, int pe) {
        Context& context = world.default_context();
        constexpr std::size_t puts = 640;
        for (const std::size_t size : {std::size_t{8}, std::size_t{300}, 2 * kib, 5 * kib}) {
            const Effort effort = effort_of(context, [&] {
                for (std::size_t turn = 0; turn < puts; ++turn) {
                    context.put(block, block, {size}, pe, Returns::deferred);
                }
                context.quiet();
            });
            assert_in_range(effort.requests, puts, puts + puts / 16);
            assert_in_range(effort.completions, 1, puts / 16);
        }
    });
}

// Only the stand-in can be made slower than the caller for certain.
UNIT_TEST(verbs_model_chains_a_stream_and_sends_its_end_unasked) {
    from_first_to_last(64 * kib, [](World& world, std::byte* block, int pe) {
        Context& context = world.default_context();
        void* const model = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
        const auto hold = reinterpret_cast<void (*)(bool)>(dlsym(model, "model_hold"));
        const auto put = [&](int count) {
            for (int turn = 0; turn < count; ++turn)
                context.put(block, block, {8}, pe, Returns::blocking);
        };
        hold(true);
        put(40);
        const Effort stream = effort_of(context, [&] { put(80); });
        assert_in_range(stream.doorbells, 1, 20);  // each tick may ring once
        const std::uint64_t doorbells = context.network()->effort().doorbells;
        put(2);
        hold(false);
        while (context.network()->effort().doorbells == doorbells) std::this_thread::yield();
    });
}

// The block spans two registrations, and is longer than a message can be.
UNIT_TEST(verbs_never_copies_a_large_symmetric_transfer) {
    constexpr std::size_t size = 10 * mib + 8;
    run_job(
        2,
        [](World& world) {
            Context& context = world.default_context();
            symmetric<std::byte>(world, mib);
            auto* const data = symmetric<std::byte>(world, size);
            auto* const back = symmetric<std::byte>(world, size);
            if (world.runtime().rank == 0) {
                fill({data, size}, 1);
                const Effort effort = effort_of(context, [&] {
                    context.put(data, data, {size}, 1, Returns::blocking);
                    context.quiet();
                    context.get(back, data, {size}, 1, Returns::blocking);
                });
                assert_memory_equal(back, data, size);
                assert_in_range(effort.copied_bytes, 0, 24 * kib);  // the list of keys
                const Effort message =
                    effort_of(context, [&] { collective::send(world.world_team(), data, mib, 1); });
                assert_in_range(message.copied_bytes, 0, 24 * kib);
            } else {
                collective::receive(world.world_team(), back, mib, 0);
                assert_memory_equal(back, data, mib);
            }
            barrier(world);
        },
        [](int pe, WorldOptions& options) {
            take_settings(pe, options);
            options.settings.pes_per_node = 1;
        });
}

// Together they need more bounce buffers than there are.
UNIT_TEST(verbs_moves_private_memory_to_and_from_many_peers_at_once) {
    constexpr int pes = 4;
    constexpr std::size_t size = 600 * kib + 3;
    run_job(
        pes,
        [](World& world) {
            Context& context = world.default_context();
            auto* const block = symmetric<std::byte>(world, size);
            if (world.runtime().rank == 0) {
                std::vector sent(pes, std::vector<std::byte>(size));
                auto back = sent;
                for (int pe = 1; pe < pes; ++pe) {
                    fill(sent[pe], pe);
                    context.put(block, sent[pe].data(), {size}, pe, Returns::deferred);
                }
                context.quiet();
                for (int pe = 1; pe < pes; ++pe)
                    context.get(back[pe].data(), block, {size}, pe, Returns::deferred);
                context.quiet();
                assert_true(back == sent);
            }
            barrier(world);
        },
        take_settings);
}

UNIT_TEST(verbs_gives_a_private_context_its_own_queues) {
    from_first_to_last(kib, [](World& world, std::byte* block, int pe) {
        std::array<ContextPlace*, 3> places{};
        for (ContextPlace*& place : places)
            place = &world.create_context(world.world_team(), nullptr, true);
        const Effort shared = effort_of(world.default_context(), [&] {
            std::array<std::jthread, 3> threads;
            for (std::size_t index = 0; index < places.size(); ++index) {
                threads[index] = std::jthread([&, index] {
                    Context& context = **places[index];
                    auto* const word = reinterpret_cast<Word*>(block) + index;
                    for (Word value = 1; value <= 20; ++value) {
                        context.put(word, &value, {sizeof value}, pe, Returns::blocking);
                        context.fence();
                        assert_int_equal(context.fetch<Word>(AtomicOp::add, word, pe, 1), value);
                    }
                    assert_in_range(context.network()->effort().requests, 40, 100);
                });
            }
        });
        assert_int_equal(shared.requests, 0);

        const Queues* const last = (*places.back())->network();
        for (ContextPlace* const place : places) world.destroy_context(*place);
        assert_ptr_equal(world.create_context(world.world_team(), nullptr, true)->network(), last);
    });
}

// The PEs are threads, so one can look at the other's memory with no request that would flush it.
UNIT_TEST(verbs_orders_at_a_fence_and_completes_at_a_quiet) {
    std::atomic<Word*> far{nullptr};
    run_job(
        3,
        [&](World& world) {
            Context& context = world.default_context();
            auto* const words = symmetric<Word>(world, 2);
            if (world.runtime().rank == 2) far = words;
            barrier(world);
            for (Word round = 1; world.runtime().rank == 0 && round <= 60; ++round) {
                const AtomicOp op = round % 2 == 0 ? AtomicOp::add : AtomicOp::bit_or;
                const auto update = [&](Word* word) {
                    const std::uint8_t width = round % 3 == 0 ? 4 : 8;
                    context.atomic(word, {op, width, 1000}, nullptr, 2, Returns::deferred);
                };
                update(words);
                context.fence();
                context.put(words, &round, {sizeof round}, 2, Returns::blocking);
                context.quiet();
                assert_int_equal(std::atomic_ref(far.load()[0]).load(), round);

                const Word zero = 0;
                context.put(words + 1, &zero, {sizeof zero}, 2, Returns::blocking);
                context.fence();
                update(words + 1);
                context.quiet();
                assert_int_equal(std::atomic_ref(far.load()[1]).load(), 1000);

                context.put(words, &zero, {sizeof zero}, 2, Returns::blocking);
                context.fence();
                context.put(words, &round, {sizeof round}, 2, Returns::blocking);
                context.quiet();
                assert_int_equal(std::atomic_ref(far.load()[0]).load(), round);
            }
            barrier(world);
        },
        take_settings);
}

// PE 0 owns the words, and meanwhile counts with plain stores in the neighbour of the short one.
UNIT_TEST(verbs_keeps_atomics_of_all_kinds_atomic_with_the_nodes_own) {
    constexpr int pes = 3;
    constexpr Word rounds = 16;
    run_job(
        pes,
        [](World& world) {
            Context& context = world.default_context();
            const auto me = static_cast<unsigned>(world.runtime().rank);
            auto* const wide = symmetric<Word>(world, 2);
            auto* const narrow = symmetric<std::uint32_t>(world, 4);
            std::jthread neighbour([&](const std::stop_token& stop) {
                const std::atomic_ref count(narrow[1]);
                for (std::uint32_t turn = 0; me == 0 && !stop.stop_requested(); ++turn) {
                    assert_int_equal(count.load(), turn);
                    count.store(turn + 1);
                    std::this_thread::sleep_for(std::chrono::microseconds(100));
                }
            });
            const auto exercise = [&]<typename Type>(Type* sum, Type* bits) {
                const Type own = Type{1} << me;
                context.atomic(sum, {AtomicOp::add, sizeof(Type), 1}, nullptr, 0,
                               Returns::deferred);
                Type seen = context.fetch<Type>(AtomicOp::load, sum, 0);
                for (Type before = seen + 1; before != seen;) {
                    before = seen;
                    seen = context.fetch<Type>(AtomicOp::compare_swap, sum, 0, before + 1, before);
                }
                assert_int_equal(context.fetch<Type>(AtomicOp::bit_or, bits, 0, own) & own, 0);
                assert_int_equal(context.fetch<Type>(AtomicOp::bit_xor, bits, 0, own << 8) & own,
                                 own);
                assert_int_equal(
                    context.fetch<Type>(AtomicOp::bit_and, bits, 0, ~(own * 257)) & own * 257,
                    own * 257);
            };
            const Effort effort = effort_of(context, [&] {
                for (Word round = 0; round < rounds; ++round) {
                    exercise(wide, wide + 1);
                    exercise(narrow, narrow + 2);
                }
            });
            if (me == 0)
                assert_int_equal(effort.requests != 0,
                                 world.plan().verbs_atomics == AtomicsBy::nic);
            barrier(world);
            assert_int_equal(wide[0], me == 0 ? 2 * pes * rounds : 0);
            assert_int_equal(narrow[0], wide[0]);
        },
        take_settings);
}

UNIT_TEST(verbs_waits_for_a_receiver_that_has_no_buffer_left) {
    constexpr Word count = 700;
    run_job(
        2,
        [](World& world) {
            auto* const word = symmetric<Word>(world);
            Transport& network = *world.runtime().routes.network();
            std::atomic<Word> heard{0};
            network.set_handler(Handler::verbs,
                                [&](int /*sender*/, std::span<const std::byte> message) {
                                    if (heard == 0)
                                        std::this_thread::sleep_for(std::chrono::milliseconds(300));
                                    assert_int_equal(message.size(), heard++ % 200);
                                });
            barrier(world);
            const std::array<std::byte, 200> bytes{};
            for (Word sent = 0; world.runtime().rank == 0 && sent < count; ++sent) {
                world.runtime().waiter.until([&] {
                    return network.try_send(1, Handler::verbs, {},
                                            std::span(bytes).first(sent % 200));
                });
                world.default_context().atomic(word, {AtomicOp::add, 8, 1}, nullptr, 1,
                                               Returns::deferred);
            }
            barrier(world);
            assert_int_equal(heard, world.runtime().rank == 1 ? count : 0);
            assert_int_equal(*word, heard);
        },
        [](int pe, WorldOptions& options) {
            take_settings(pe, options);
            options.settings.pes_per_node = 1;
        });
}

// PE 0 computes, so its progress thread must both serve PE 1 and answer PE 2's greeting.
UNIT_TEST(verbs_model_accepts_a_connection_during_a_flood) {
    std::atomic<bool> is_flooded{false};
    std::atomic<bool> has_connected{false};
    run_job(
        3,
        [&](World& world) {
            auto* const word = symmetric<Word>(world);
            Transport& network = *world.runtime().routes.network();
            network.set_handler(Handler::verbs, [&](int /*sender*/, auto /*message*/) {
                is_flooded = true;
                is_flooded.notify_one();
                if (!has_connected) std::this_thread::sleep_for(std::chrono::microseconds(50));
            });
            barrier(world);
            if (world.runtime().rank == 1) {
                world.runtime().waiter.until([&] {
                    while (!has_connected && network.try_send(0, Handler::verbs, {}, {})) continue;
                    return has_connected.load();
                });
            } else if (world.runtime().rank == 2) {
                is_flooded.wait(false);
                Word seen = 1;
                world.create_context(world.world_team(), nullptr, true)
                    ->get(&seen, word, {sizeof seen}, 0, Returns::blocking);
                assert_int_equal(seen, 0);
                has_connected = true;
                has_connected.notify_one();
            } else {
                has_connected.wait(false);
            }
            barrier(world);
        },
        [](int pe, WorldOptions& options) {
            take_settings(pe, options);
            options.settings.pes_per_node = 1;
        });
}

// The vote takes two rounds.
UNIT_TEST(verbs_model_is_used_by_all_pes_or_by_none) {
    for (const int unable : {-1, 37}) {
        run_job(
            40,
            [&](World& world) {
                assert_int_equal(world.runtime().routes.pins_pages(), unable < 0);
            },
            [&](int pe, WorldOptions& options) {
                options.settings.pes_per_node = 20;
                options.settings.heap_cap = 0;
                if (pe == unable) options.settings.verbs_devices = {{"absent"}};
            });
    }
}

}  // namespace
}  // namespace isomem::verbs
