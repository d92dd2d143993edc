// The reordering transport takes each liberty that it claims, and keeps each promise.
#include <algorithm>
#include <array>
#include <mutex>
#include <numeric>
#include <thread>
#include <vector>

#include "base/wait.hpp"
#include "transport/reorder/reorder_transport.hpp"
#include "unit.hpp"

namespace isomem::unit {
namespace {

struct Call {
    enum Kind { put, get, atomic, patch, message, fence, finish } kind;
    int pe = 0;
    std::size_t offset = 0;  ///< or a message's first byte
    std::size_t bytes = 0;
};

/// Records the calls that reach it. Like a network, it does its work only when that is awaited.
class Recorder final : public Transport {
public:
    std::array<std::byte, 1024> memory{};  ///< of every peer
    std::atomic<bool> has_room{true};
    std::atomic<bool> is_congested{false};
    std::atomic<bool> is_failing{false};

    std::vector<Call> calls() {
        const std::lock_guard lock(mutex_);
        return calls_;
    }
    void forget() {
        const std::lock_guard lock(mutex_);
        calls_.clear();
    }

    void set_handler(Handler /*id*/, MessageHandler /*handler*/) override {}
    void expose(std::span<const Region> /*regions*/, std::uint64_t /*program*/) override {}
    void grow(RegionId /*region*/, std::size_t /*size*/) override {}
    std::uint64_t program_of(int /*pe*/) override { return 0; }
    bool reaches(int /*pe*/, RegionId /*region*/) override { return true; }
    [[nodiscard]] std::byte* map(int /*pe*/, RegionId /*region*/) const override { return base_; }
    void progress() override {}

    Receipt put(Remote dest, const void* source, const Blocks& blocks,
                const std::optional<Signal>& signal) override {
        const Receipt receipt =
            begin({Call::put, dest.pe, dest.place.offset, blocks.size * blocks.count},
                  [=, this] { copy_blocks(base_ + dest.place.offset, source, blocks); });
        if (!signal) return receipt;
        fence(dest.pe);
        return atomic({dest.pe, signal->place}, signal->update, nullptr);
    }
    Receipt get(void* dest, Remote source, const Blocks& blocks) override {
        return begin({Call::get, source.pe, source.place.offset},
                     [=, this] { copy_blocks(dest, base_ + source.place.offset, blocks); });
    }
    Receipt atomic(Remote word, const AtomicRequest& request, void* fetched) override {
        return begin({Call::atomic, word.pe, word.place.offset},
                     [=, this] { apply_atomic(request, base_ + word.place.offset, fetched); });
    }
    Receipt put_patch(Remote dest, const Patch& patch, const void* source) override {
        const std::size_t bytes = patch.packed_size();
        return begin({Call::patch, dest.pe, dest.place.offset, bytes},
                     [=, this] { copy_bytes(base_ + dest.place.offset, source, bytes); });
    }
    bool try_send(int pe, Handler /*id*/, std::span<const std::byte> head,
                  std::span<const std::byte> body) override {
        if (!has_room) return false;
        begin(
            {Call::message, pe, std::to_integer<std::size_t>(head[0]), head.size() + body.size()});
        return true;
    }
    void fence(int pe) override { begin({Call::fence, pe}); }
    void finish() override { begin({Call::finish}); }

    void hurry(int /*pe*/, Ticket ticket, Completion /*completion*/) override {
        const std::lock_guard lock(mutex_);
        hurried_ = std::max(hurried_, ticket);
    }
    bool is_done(int /*pe*/, Ticket ticket, Completion /*completion*/) override {
        const std::lock_guard lock(mutex_);
        if (done_ >= ticket) return true;
        while (done_ < hurried_) work_[done_++]();
        return false;
    }

private:
    Receipt begin(
        const Call& call, std::function<void()> work = [] {}) {
        if (is_failing) fail(Fault::system, "the cable is out");
        const std::lock_guard lock(mutex_);
        calls_.push_back(call);
        work_.push_back(std::move(work));
        return {work_.size(), false, is_congested};
    }

    std::byte* base_ = memory.data();
    std::mutex mutex_;
    std::vector<Call> calls_;
    std::vector<std::function<void()>> work_;
    Ticket hurried_ = 0;
    Ticket done_ = 0;
};

template <typename Ready>
void eventually(Ready ready) {
    const auto deadline = Clock::now() + std::chrono::seconds(60);
    while (!ready()) {
        assert_true(Clock::now() < deadline);
        std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
}

struct Rig {
    explicit Rig(std::unique_ptr<Recorder> recorder = std::make_unique<Recorder>())
        : inner(*recorder), outer(make_reorder_transport(std::move(recorder), 1)) {}

    static Remote at(std::size_t offset, int pe = 0) { return {pe, {heap_region, offset}}; }

    Receipt put(std::size_t offset, int pe = 0) {
        return outer->put(at(offset, pe), &word, {sizeof word}, std::nullopt);
    }
    Receipt add(std::size_t offset, void* result = nullptr) const {
        return outer->atomic(at(offset), {AtomicOp::add, 8, 1}, result);
    }
    Receipt get(std::size_t offset) { return outer->get(&fetched, at(offset), {sizeof fetched}); }
    [[nodiscard]] bool send(std::size_t mark, Handler handler = Handler::mailbox) const {
        const std::array bytes{static_cast<std::byte>(mark)};
        return outer->try_send(0, handler, bytes, bytes);
    }

    void await(Receipt receipt, Completion completion = Completion::remote, int pe = 0) const {
        outer->hurry(pe, receipt.ticket, completion);
        for (int tries = 0; !outer->is_done(pe, receipt.ticket, completion); ++tries) {
            assert_true(tries < 100);
        }
    }

    [[nodiscard]] std::ptrdiff_t index_of(Call::Kind kind, std::size_t offset) const {
        const std::vector<Call> calls = inner.calls();
        const auto found = std::ranges::find_if(
            calls, [&](const Call& call) { return call.kind == kind && call.offset == offset; });
        return found == calls.end() ? -1 : found - calls.begin();
    }
    [[nodiscard]] bool has(Call::Kind kind, std::size_t offset) const {
        return index_of(kind, offset) >= 0;
    }
    /// Waits for the call, with no help to the transport, and gives its position.
    std::ptrdiff_t arrival(Call::Kind kind, std::size_t offset) const {
        eventually([&] { return has(kind, offset); });
        return index_of(kind, offset);
    }
    [[nodiscard]] bool has_fence_between(std::ptrdiff_t first, std::ptrdiff_t second) const {
        const std::vector<Call> calls = inner.calls();
        return first < second &&
               std::any_of(calls.begin() + first, calls.begin() + second,
                           [](const Call& call) { return call.kind == Call::fence; });
    }
    [[nodiscard]] std::uint64_t word_at(std::size_t offset) const {
        std::uint64_t value = 0;
        copy_bytes(&value, &inner.memory.at(offset), sizeof value);
        return value;
    }

    std::uint64_t word = 7;
    std::uint64_t fetched = 0;
    Recorder& inner;
    std::unique_ptr<Transport> outer;
};

/// Tries until the trial has seen the liberty taken.
template <typename Trial>
void sometimes(Trial trial) {
    Rig rig;
    eventually([&] {
        const bool has_seen = trial(rig);
        for (const int pe : {0, 1}) rig.await(rig.put(512, pe), Completion::remote, pe);
        rig.inner.forget();
        return has_seen;
    });
}

template <typename Trial>
void always(Trial trial) {
    Rig rig;
    for (int round = 0; round < 200; ++round) {
        trial(rig, round);
        rig.await(rig.put(512));
        rig.inner.forget();
    }
}

UNIT_TEST(reordering_swaps_what_no_fence_separates) {
    sometimes([](Rig& rig) {
        rig.put(0);
        rig.put(8);
        return rig.arrival(Call::put, 8) < rig.arrival(Call::put, 0);
    });
    sometimes([](Rig& rig) {
        rig.add(0);
        rig.await(rig.add(8));
        return rig.arrival(Call::atomic, 8) < rig.arrival(Call::atomic, 0);
    });
    sometimes([](Rig& rig) {
        rig.put(0);
        assert_true(rig.send(1));
        return rig.arrival(Call::message, 1) < rig.arrival(Call::put, 0);
    });
}

UNIT_TEST(reordering_fences_and_completes_one_peer_only) {
    sometimes([](Rig& rig) {
        rig.put(0, 0);
        rig.outer->fence(0);
        rig.outer->fence(1);
        rig.await(rig.put(8, 1), Completion::remote, 1);
        assert_true(rig.has(Call::put, 8));
        return !rig.has(Call::put, 0);
    });
}

UNIT_TEST(reordering_lets_a_blocking_read_overtake_unfenced_writes) {
    sometimes([](Rig& rig) {
        rig.await(rig.put(0), Completion::local);
        rig.await(rig.get(0), Completion::local);
        return !rig.has(Call::put, 0);
    });
    sometimes([](Rig& rig) {
        const std::uint64_t before = rig.word_at(0);
        rig.add(0);
        rig.await(rig.add(0, &rig.fetched), Completion::local);
        return rig.fetched == before;
    });
}

UNIT_TEST(reordering_lets_a_put_overtake_a_get_despite_a_fence) {
    sometimes([](Rig& rig) {
        rig.get(0);
        rig.outer->fence(0);
        rig.put(0);
        return rig.arrival(Call::put, 0) < rig.arrival(Call::get, 0);
    });
}

UNIT_TEST(reordering_reads_a_source_late_but_not_after_local_completion) {
    always([](Rig& rig, int round) {
        std::uint64_t source = 0;
        const Receipt receipt =
            round % 4 < 2
                ? rig.outer->put(Rig::at(0), &source, {8}, std::nullopt)
                : rig.outer->put_patch(Rig::at(0), sum_of_row(2, Element::int32), &source);
        assert_false(receipt.is_locally_complete);
        source = ~std::uint64_t{0} - round;
        if (round % 2 == 0) rig.arrival(round % 4 < 2 ? Call::put : Call::patch, 0);
        rig.await(receipt, Completion::local);
        source = 0;
        rig.await(receipt);
        assert_int_equal(rig.word_at(0), ~std::uint64_t{0} - round);
    });
}

UNIT_TEST(reordering_keeps_fenced_writes_before_all_that_follows) {
    always([](Rig& rig, int round) {
        rig.put(0);
        rig.add(8);
        rig.outer->fence(0);
        rig.put(16);
        assert_true(rig.send(1));
        std::uint64_t earlier = 0;
        const Receipt fetch = rig.add(24, &earlier);
        const Receipt get = rig.get(0);
        if (round % 4 == 0) rig.await(fetch, Completion::local);
        if (round % 4 == 1) rig.await(get, Completion::local);
        if (round % 4 == 2) rig.await(get);
        assert_true(rig.has_fence_between(
            std::max(rig.arrival(Call::put, 0), rig.arrival(Call::atomic, 8)),
            std::min({rig.arrival(Call::put, 16), rig.arrival(Call::message, 1),
                      rig.arrival(Call::atomic, 24), rig.arrival(Call::get, 0)})));
        rig.await(get);
        assert_int_equal(earlier, round);
        assert_int_equal(rig.fetched, rig.word);
        assert_int_equal(rig.word_at(8), round + 1);
    });
}

UNIT_TEST(reordering_cuts_a_put_between_words_and_signals_last) {
    bool has_swapped_pieces = false;
    always([&](Rig& rig, int round) {
        constexpr std::size_t flag = 768;
        const std::size_t start = round % 16;
        std::array<std::uint8_t, 300> source{};
        std::iota(source.begin(), source.end(), round);
        const Receipt receipt = rig.outer->put(Rig::at(start), source.data(), {source.size()},
                                               Signal{{heap_region, flag}, {AtomicOp::add, 8, 1}});
        if (round % 3 != 0)
            rig.await(receipt, round % 3 == 1 ? Completion::local : Completion::remote);
        const std::ptrdiff_t signal = rig.arrival(Call::atomic, flag);
        std::size_t bytes = 0;
        std::ptrdiff_t index = 0;
        for (const Call& call : rig.inner.calls()) {
            if (call.kind == Call::put) {
                assert_true(call.offset == start || call.offset % 16 == 0);
                assert_true(rig.has_fence_between(index, signal));
                has_swapped_pieces |= call.offset != start + bytes;
                bytes += call.bytes;
            }
            ++index;
        }
        assert_int_equal(bytes, source.size());
        rig.await(receipt);
        assert_memory_equal(&rig.inner.memory[start], source.data(), source.size());
        assert_int_equal(rig.word_at(flag), round + 1);
    });
    assert_true(has_swapped_pieces);
}

UNIT_TEST(reordering_moves_every_block_of_a_strided_put) {
    always([](Rig& rig, int round) {
        std::array<std::uint64_t, 30> source{};
        std::iota(source.begin(), source.end(), 100 * round);
        const Receipt receipt =
            rig.outer->put(Rig::at(144), source.data(), {8, 10, -16, 24}, std::nullopt);
        rig.await(receipt, round % 2 == 0 ? Completion::local : Completion::remote);
        source.fill(0);
        rig.await(receipt);
        for (std::size_t block = 0; block < 10; ++block) {
            assert_int_equal(rig.word_at(144 - 16 * block), 100L * round + 3 * block);
            assert_int_equal(rig.word_at(152 - 16 * block), 0);
        }
    });
}

UNIT_TEST(reordering_keeps_messages_in_order_while_there_is_no_room) {
    Rig rig;
    rig.inner.has_room = false;
    std::size_t sent = 0;
    while (rig.send(sent)) assert_true(++sent < 100);
    rig.put(0);
    rig.arrival(Call::put, 0);
    rig.inner.forget();
    rig.inner.has_room = true;
    for (; sent < 250; ++sent) eventually([&] { return rig.send(sent); });
    rig.arrival(Call::message, sent - 1);
    const std::vector<Call> calls = rig.inner.calls();
    assert_int_equal(calls.size(), sent);
    for (std::size_t index = 0; index < sent; ++index) {
        assert_int_equal(calls[index].offset, index);
        assert_int_equal(calls[index].bytes, 2);
    }
}

UNIT_TEST(reordering_bounds_its_queues) {
    Rig rig;
    const auto calls_until_congested = [&](auto call) {
        for (int count = 1; count < 10'000; ++count) {
            const Receipt receipt = call();
            if (!receipt.is_congested) continue;
            rig.await(receipt);
            return count;
        }
        return 0;
    };
    for (int round = 0; round < 2; ++round) {
        assert_in_range(calls_until_congested([&] { return rig.add(0); }), 100, 1000);
    }
    std::vector<std::uint64_t> large(std::size_t{1} << 17);
    const auto put_a_mebibyte = [&] {
        return rig.outer->put(Rig::at(0), large.data(), {8, large.size(), 0, 8}, std::nullopt);
    };
    assert_in_range(calls_until_congested(put_a_mebibyte), 2, 8);

    rig.inner.is_congested = true;
    rig.put(8);
    rig.arrival(Call::put, 8);
    rig.inner.is_congested = false;
    assert_int_equal(calls_until_congested([&] { return rig.add(0); }), 1);
    assert_false(rig.add(0).is_congested);
}

UNIT_TEST(reordering_holds_no_notice_past_a_flush_and_nothing_past_the_end) {
    always([](Rig& rig, int /*round*/) {
        assert_true(rig.send(1) && rig.send(2, Handler::notice));
        rig.outer->flush();
        assert_int_equal(rig.index_of(Call::message, 2), 1);
    });
    Rig rig;
    for (std::size_t index = 0; index < 50; ++index) {
        rig.put(0, static_cast<int>(index % 3));
        assert_true(rig.send(index));
    }
    rig.outer->finish();
    assert_int_equal(rig.index_of(Call::finish, 0), 100);
}

UNIT_TEST(reordering_maps_no_peer) { assert_null(Rig().outer->map(0, heap_region)); }

UNIT_TEST(reordering_reports_a_late_failure_to_the_program) {
    Rig rig;
    rig.inner.is_failing = true;
    rig.put(0);
    eventually([&] { return error_of([&] { rig.outer->fence(0); }) == "the cable is out"; });
}

}  // namespace
}  // namespace isomem::unit
