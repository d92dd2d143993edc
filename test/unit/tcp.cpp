// The TCP transport by itself, between threads on loopback.
#include <algorithm>
#include <barrier>
#include <numeric>
#include <thread>

#include "thread_job.hpp"
#include "transport/tcp/tcp_transport.hpp"
#include "unit.hpp"

namespace isomem::unit {
namespace {

using namespace std::chrono_literals;
constexpr std::size_t heap_words = 2 * mib;

/// A PE that has a transport and a heap, and nothing else.
class Pe {
public:
    Pe(Bootstrap& bootstrap, std::barrier<>& meeting, std::size_t words, std::uint8_t key)
        : rank(bootstrap.rank()),
          size(bootstrap.size()),
          heap(words),
          transport(make_tcp_transport({bootstrap,
                                        {},
                                        {key},
                                        bell,
                                        [this](const Error& loss) {
                                            const std::lock_guard lock(mutex_);
                                            losses_ += loss.what();
                                            if (loss.fault() == Fault::misuse)
                                                losses_ += " (our fault)";
                                        }})),
          meeting_(meeting) {
        transport->set_handler(Handler::mailbox, [this](int /*sender*/, auto message) {
            const std::lock_guard lock(mutex_);
            messages_.emplace_back(reinterpret_cast<const char*>(message.data()), message.size());
        });
        auto* const base = reinterpret_cast<std::byte*>(heap.data());
        transport->expose(std::array{Region{heap_region, base, words * word, words * word},
                                     Region{variables_region, base, word, word}},
                          rank / 2);
    }
    Pe(const Pe&) = delete;
    Pe& operator=(const Pe&) = delete;
    ~Pe() { transport.reset(); }

    /// Waits without the transport, as a PE that computes would.
    void meet() { meeting_.arrive_and_wait(); }

    template <typename Ready>
    void poll_until(Ready ready) {
        while (!ready()) {
            transport->progress();
            std::this_thread::yield();
        }
    }

    void await(int pe, Receipt receipt, Completion completion = Completion::remote) {
        transport->hurry(pe, receipt.ticket, completion);
        poll_until([&] { return transport->is_done(pe, receipt.ticket, completion); });
    }

    Receipt put(int pe, std::size_t index, const void* source,
                const Blocks& blocks = {word}) const {
        return transport->put({pe, {heap_region, index * word}}, source, blocks, std::nullopt);
    }

    void send(int pe, std::string_view message) {
        poll_until([&] {
            return transport->try_send(pe, Handler::mailbox, {}, std::as_bytes(std::span(message)));
        });
    }

    std::vector<std::string> messages(std::size_t count) {
        poll_until([&] {
            const std::lock_guard lock(mutex_);
            return messages_.size() >= count;
        });
        const std::lock_guard lock(mutex_);
        return std::exchange(messages_, {});
    }

    std::string losses() {
        const std::lock_guard lock(mutex_);
        return losses_;
    }

    /// Takes the report of a loss, which must come without this thread's help.
    std::string await_loss() {
        while (losses().empty()) std::this_thread::sleep_for(1ms);
        const std::lock_guard lock(mutex_);
        return std::exchange(losses_, {});
    }

    Doorbell bell;
    const int rank;
    const int size;
    Words heap;
    std::unique_ptr<Transport> transport;

private:
    std::barrier<>& meeting_;
    std::mutex mutex_;
    std::string losses_;
    std::vector<std::string> messages_;
};

void run_pes(int pes, const std::function<void(Pe&)>& body, std::size_t words = heap_words,
             bool share_key = true) {
    std::barrier<> meeting(pes);
    run_threads(pes, [&](Bootstrap& bootstrap) {
        Pe pe(bootstrap, meeting, words, share_key ? 1 : bootstrap.rank());
        body(pe);
        pe.meet();
        if (pe.transport) pe.transport->finish();
        assert_string_equal(pe.losses().c_str(), "");
    });
}

Words counting(std::size_t count, std::uint64_t first) {
    Words words(count);
    std::iota(words.begin(), words.end(), first);
    return words;
}

UNIT_TEST(tcp_moves_every_size_while_the_target_is_elsewhere) {
    run_pes(2, [](Pe& pe) {
        if (pe.rank == 1) return;
        for (const std::size_t bytes : {std::size_t{1}, word, 100 * word + 3, 16 * kib,
                                        16 * kib + 1, 17 * kib, 100 * kib, heap_words * word}) {
            const Words source = counting(divide_up(bytes, word), bytes);
            Words back(source.size());
            pe.await(1, pe.put(1, 0, source.data(), {bytes}), Completion::local);
            pe.await(1, pe.transport->get(back.data(), {1, {heap_region, 0}}, {bytes}),
                     Completion::local);
            assert_memory_equal(back.data(), source.data(), bytes);
        }
    });
}

UNIT_TEST(tcp_moves_blocks_at_any_strides) {
    run_pes(2, [](Pe& pe) {
        constexpr std::size_t middle = heap_words / 2;
        Words mirror(heap_words);
        const Words source = counting(heap_words, 1);
        const std::array<Blocks, 7> cases{{{8, 100, 24, -16},
                                           {8, 50'000, -16, 8},
                                           {3, 90'001, 3, 7},
                                           {1001, 700, 1500, -2000},
                                           {100'000, 9, -100'001, 0},
                                           {4, 30'000, 0, 4},
                                           {8, 1, 0, 0}}};
        for (const Blocks& blocks : cases) {
            copy_blocks(&mirror[middle], &source[middle], blocks);
            if (pe.rank == 1) continue;
            const Receipt put = pe.put(1, middle, &source[middle], blocks);
            const Blocks reverse{blocks.size, blocks.count, blocks.source_stride,
                                 blocks.dest_stride};
            Words back(heap_words);
            Words expected(heap_words);
            copy_blocks(&expected[middle], &mirror[middle], reverse);
            pe.await(1,
                     pe.transport->get(&back[middle], {1, {heap_region, middle * word}}, reverse));
            assert_true(pe.transport->is_done(1, put.ticket, Completion::remote));
            assert_true(back == expected);
        }
        pe.meet();
        assert_true(pe.rank == 0 || pe.heap == mirror);
    });
}

UNIT_TEST(tcp_sends_lone_operations_without_being_asked) {
    run_pes(2, [](Pe& pe) {
        for (std::uint64_t turn = 1; turn <= 200; ++turn) {
            const auto wait = [&] {
                while (std::atomic_ref(pe.heap[0]) != turn) std::this_thread::sleep_for(10us);
                assert_int_equal(pe.heap[1], turn);
            };
            if (pe.rank == 1) wait();
            if (turn % 3 == 0) pe.transport->progress();
            if (turn % 20 == 0) std::this_thread::sleep_for(2ms);
            pe.transport->put({1 - pe.rank, {heap_region, word}}, &turn, {word},
                              Signal{{heap_region, 0}, {AtomicOp::set, 8, turn}});
            if (pe.rank == 0) wait();
        }
    });
}

UNIT_TEST(tcp_loses_no_update_when_all_call_each_other_at_once) {
    constexpr int pes = 12;
    const auto body = [](Pe& pe) {
        const std::vector<float> ones(10'001, 1);
        const auto work = [&] {
            std::vector<std::pair<int, Receipt>> receipts;
            std::array<std::uint32_t, pes> earlier{};
            for (int peer = 0; peer < pes; ++peer) {
                if (peer == pe.rank) continue;
                pe.transport->atomic({peer, {heap_region, 0}}, {AtomicOp::add, 4, 1},
                                     &earlier[peer]);
                receipts.emplace_back(
                    peer, pe.transport->put_patch({peer, {heap_region, word}},
                                                  sum_of_row(ones.size(), Element::float32),
                                                  ones.data()));
            }
            for (const auto& [peer, receipt] : receipts) pe.await(peer, receipt);
            assert_true(std::ranges::max(earlier) < 2 * (pes - 1));
        };
        pe.meet();
        std::thread second(work);
        work();
        second.join();
        pe.meet();
        std::vector<float> sums(ones.size());
        std::memcpy(sums.data(), &pe.heap[1], sums.size() * sizeof(float));
        assert_int_equal(pe.heap[0], 2 * (pes - 1));
        assert_int_equal(std::ranges::count(sums, 2 * (pes - 1)), sums.size());
    };
    run_pes(pes, body, 8 * kib);
}

UNIT_TEST(tcp_survives_a_flood_in_both_directions) {
    run_pes(2, [](Pe& pe) {
        constexpr std::size_t half = heap_words / 2;
        const int peer = 1 - pe.rank;
        const Words source = counting(half, 0);
        std::iota(pe.heap.begin() + half, pe.heap.end(), 0);
        pe.meet();
        Words back(half);
        Receipt last;
        int congestions = 0;
        const auto track = [&](Receipt receipt) {
            last = receipt;
            congestions += receipt.is_congested ? 1 : 0;
            if (receipt.is_congested) pe.await(peer, receipt);
        };
        for (std::size_t turn = 0; turn < 60'000; ++turn) {
            const std::size_t words = turn % 10'000 == 0 ? half : turn % 50 == 0 ? 3000 : 1;
            const std::size_t at = turn * 7 % (half - words + 1);
            track(pe.put(peer, at, &source[at], {words * word}));
            track(pe.transport->get(&back[at], {peer, {heap_region, (half + at) * word}},
                                    {words * word}));
        }
        pe.await(peer, last);
        pe.meet();
        assert_true(congestions > 0);
        assert_true(back == source);
        assert_memory_equal(pe.heap.data(), source.data(), half * word);
    });
}

UNIT_TEST(tcp_delivers_messages_in_order_and_before_it_finishes) {
    const auto message = [](std::size_t index) {
        return std::string(index * 997 % (Transport::max_message + 1), static_cast<char>(index));
    };
    constexpr std::size_t count = 1000;
    run_pes(2, [&](Pe& pe) {
        if (pe.rank == 0) {
            for (std::size_t index = 0; index < count; ++index) pe.send(1, message(index));
            pe.transport->finish();
            pe.transport.reset();
            return;
        }
        const std::vector<std::string> arrived = pe.messages(count);
        for (std::size_t index = 0; index < count; ++index) {
            assert_true(arrived[index] == message(index));
        }
        std::uint64_t still_served = 1;
        pe.await(0, pe.transport->get(&still_served, {0, {heap_region, 0}}, {word}));
        assert_int_equal(still_served, 0);
        pe.transport->finish();
    });
}

UNIT_TEST(tcp_puts_to_a_lent_buffer_until_it_is_withdrawn) {
    run_pes(2, [](Pe& pe) {
        Words buffer = counting(heap_words, pe.rank == 0 ? 1 : 2);
        if (pe.rank == 0) {
            const auto lent = static_cast<RegionId>(std::stoul(pe.messages(1).front()));
            for (int round = 0; round < 4; ++round) {
                const Receipt receipt = pe.transport->put({1, {lent, 0}}, buffer.data(),
                                                          {heap_words * word}, std::nullopt);
                pe.send(1, "put");
                pe.await(1, receipt);
                if (round == 0) pe.meet();
            }
        } else {
            const RegionId lent =
                pe.transport->lend(std::as_writable_bytes(std::span(buffer)))->region;
            pe.send(0, text(lent));
            pe.messages(1);
            assert_true(buffer == counting(heap_words, 1));
            pe.meet();
            std::this_thread::sleep_for(1ms);
            pe.transport->withdraw(lent);
            std::ranges::fill(buffer, 0);
            pe.messages(3);
            assert_int_equal(std::ranges::count(buffer, 0), heap_words);
        }
    });
}

UNIT_TEST(tcp_matches_static_regions_only_between_equal_programs) {
    run_pes(3, [](Pe& pe) {
        if (pe.rank != 0) return;
        assert_int_equal(pe.transport->program_of(2), 1);
        assert_true(pe.transport->reaches(1, variables_region));
        assert_true(pe.transport->reaches(2, heap_region));
        assert_false(pe.transport->reaches(2, variables_region));
        assert_false(pe.transport->reaches(1, control_region));
    });
}

UNIT_TEST(tcp_reports_a_peer_that_leaves_without_a_goodbye) {
    run_pes(3, [](Pe& pe) {
        if (pe.rank == 0) pe.await(1, pe.put(1, 0, pe.heap.data()));
        pe.meet();
        if (pe.rank == 1) pe.transport.reset();
        pe.meet();
        if (pe.rank == 0) assert_contains(pe.await_loss(), "PE 1 on host ");
        if (pe.rank == 2) {
            pe.put(1, 0, pe.heap.data());
            assert_contains(pe.await_loss(), "cannot connect to PE 1 on host ");
        }
    });
}

UNIT_TEST(tcp_turns_away_a_pe_with_another_key) {
    const auto body = [](Pe& pe) {
        const std::uint64_t one = 1;
        if (pe.rank == 0) {
            pe.put(1, 0, &one);
            assert_contains(pe.await_loss(), "another job");
        }
        pe.meet();
        assert_int_equal(pe.heap[0], 0);
    };
    run_pes(2, body, 1, false);
}

UNIT_TEST(tcp_names_a_buffer_that_is_not_memory) {
    const Mapping closed = Mapping::try_reserve(mib);
    run_pes(2, [&](Pe& pe) {
        if (pe.rank == 0) pe.put(1, 0, closed.data(), {mib});
        assert_contains(pe.await_loss(),
                        pe.rank == 0
                            ? "is not readable memory; check its address and size (our fault)"
                            : "PE 0");
    });
}

UNIT_TEST(tcp_lists_the_interfaces_if_a_name_is_wrong) {
    Alone alone;
    Doorbell bell;
    Settings settings;
    settings.net_interfaces = {"nowhere0", "nowhere1"};
    const std::string error = error_of([&] {
        make_tcp_transport({alone, settings, {}, bell, {}});
    });
    assert_contains(error, "nowhere0");
    assert_contains(error.substr(error.find("it has ")), "lo");
}

}  // namespace
}  // namespace isomem::unit
