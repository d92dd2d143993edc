// What the TCP transport's executor refuses, and what it does with a frame that comes in pieces.
#include <algorithm>
#include <limits>

#include "transport/tcp/executor.hpp"
#include "unit.hpp"

namespace isomem::unit {
namespace {

using namespace tcp;
constexpr std::uint64_t huge = std::numeric_limits<std::uint64_t>::max();
constexpr std::size_t exposed = 64 * kib;

template <typename... Parts>
std::string stream_of(const Parts&... parts) {
    return (std::string(reinterpret_cast<const char*>(&parts), sizeof parts) + ...);
}

struct Target {
    explicit Target(bool same_program = true)
        : executor({1, same_program}, exposure, requester, queue) {
        auto* const base = reinterpret_cast<std::byte*>(words.data());
        exposure.expose({heap_region, base, 2 * exposed, exposed});
        exposure.expose({variables_region, base, 8, 8, false});
    }

    void feed(std::string_view stream) {
        while (!stream.empty()) {
            const Executor::Room room = executor.room();
            const std::span into = room.direct.empty() ? room.staged : room.direct;
            const std::size_t size = stream.copy(reinterpret_cast<char*>(into.data()), into.size());
            stream.remove_prefix(size);
            executor.received(size);
        }
    }

    std::vector<std::uint64_t> words = std::vector<std::uint64_t>(2 * exposed / 8);
    tcp::Exposure exposure;
    SendQueue queue;
    Requester requester{queue};
    Executor executor;
};

UNIT_TEST(tcp_refuses_each_frame_that_no_pe_would_send) {
    const auto add = static_cast<std::uint8_t>(AtomicOp::add);
    const auto patched = [](Header header, auto change) {
        Patch patch = sum_of_row(4, Element::int32);
        change(patch);
        return stream_of(header, patch);
    };
    const auto malformed = [&](auto change) {
        return std::pair(patched({Kind::patch_put, 0, 0, 0, 0, 16}, change), "a malformed part");
    };
    const auto as_it_is = [](Patch& /*patch*/) {};
    const auto strided = [](std::uint64_t offset, Spacing spacing) {
        return stream_of(Header{Kind::strided_put, 0, 0, 0, offset, 8}, spacing);
    };
    const std::vector<std::pair<std::string, const char*>> cases{
        {stream_of(Header{static_cast<Kind>(13)}), "unknown kind 13"},
        {stream_of(Header{Kind::put, 0, 0, 0, exposed - 7, 8}), "leaves region 0"},
        {stream_of(Header{Kind::get, 0, 0, 0, huge, 2}), "leaves region 0"},
        {stream_of(Header{Kind::get, 0, 0, 0, 8, huge}), "a transfer of"},
        {stream_of(Header{Kind::get, 0, 0, 3, 0, 1}), "region 3, which is not open"},
        {stream_of(Header{Kind::put, 0, 0, 17, 0, 1}), "region 17, which is not open"},
        {stream_of(Header{Kind::put, 0, 0, 16, 0, 9}), "leaves region 16"},
        {stream_of(Header{Kind::get, 0, 0, 16, 0, 1}), "that is not a put"},
        {stream_of(Header{Kind::put, 0, 0, 1, 0, 1}), "read-only"},
        {stream_of(Header{Kind::atomic, add, 0, 1, 0, 8}, Operands{}), "read-only"},
        {strided(15, {2, -16}), "leaves region 0"},
        {strided(0, {2, exposed - 7}), "leaves region 0"},
        {strided(8, {3, std::numeric_limits<std::int64_t>::min()}), "leaves region 0"},
        {strided(0, {0, 16}), "0 blocks"},
        {strided(0, {huge / 8 + 2, 0}), "a transfer of"},
        {stream_of(Header{Kind::atomic, add, 0, 0, 4, 8}, Operands{}), "unaligned"},
        {stream_of(Header{Kind::fetch, add, 0, 0, 0, 2}, Operands{}), "on 2 bytes"},
        {stream_of(Header{Kind::fetch, 8, 0, 0, 0, 8}, Operands{}), "atomic operation 8"},
        {patched({Kind::patch_put, 0, 0, 0, 0, 12}, as_it_is), "a part of a tensor of 12 bytes"},
        {patched({Kind::patch_put, 0, 0, 16, 0, 16}, as_it_is), "in region 16"},
        {patched({Kind::patch_put, 0, 0, 1, 0, 16}, as_it_is), "read-only"},
        {patched({Kind::patch_get, 0, 0, 0, exposed - 16, 16}, as_it_is), "leaves region 0"},
        malformed([](Patch& patch) { patch.type = patch.packed_type = Element::uint32; }),
        malformed([](Patch& patch) { patch.packed_type = Element::float32; }),
        malformed([](Patch& patch) { patch.locks = 15; }),
        malformed([](Patch& patch) { patch.locks = huge; }),
        malformed([](Patch& patch) { patch.tile[0] = 0; }),
        malformed([](Patch& patch) { patch.shape[0] = patch.shape[1] = std::size_t{1} << 32; }),
        malformed([](Patch& patch) { patch.box.offsets[last_axis] = 1; }),
        malformed([](Patch& patch) { patch.box.offsets[last_axis] = huge; }),
        {stream_of(Header{Kind::message, 0, 0, 0, 0, Transport::max_message + 1}), "a message of"},
        {stream_of(Header{Kind::message, 0}), "handler 0"},
        {stream_of(Header{Kind::message, 200}), "handler 200"},
        {stream_of(Header{Kind::ack, 0, 0, 0, 1}), "an ack"},  // skips the reply
        {stream_of(Header{Kind::reply, 0, 0, 0, 1, 9}), "a reply of 9 bytes"},
        {stream_of(Header{Kind::reply, 0, 0, 0, 2, 8}), "to operation 2"},
        {stream_of(Header{Kind::reply, 0, 0, 0, 1, 8}, std::uint64_t{0},
                   Header{Kind::ack, 0, 0, 0, 2}),
         "an ack"},  // of a put that has not been sent
    };
    for (const auto& [stream, complaint] : cases) {
        Target target;
        target.exposure.lend(std::as_writable_bytes(std::span(target.words).first(1)));
        target.requester.get(target.words.data(), {}, {8});
        target.requester.put({}, target.words.data(), {exposed}, std::nullopt);
        const std::string padded = stream + std::string(64, '\x55');
        assert_contains(error_of([&] { target.feed(padded); }), complaint);
        assert_int_equal(std::ranges::count(target.words, 0), target.words.size());
    }
}

UNIT_TEST(tcp_opens_static_data_only_to_the_same_program_and_the_heap_as_it_grows) {
    const std::string get = stream_of(Header{Kind::get, 0, 0, variables_region, 0, 8});
    Target target;
    target.feed(get);
    assert_contains(error_of([&] { Target(false).feed(get); }), "not open");

    target.exposure.grow(heap_region, exposed + 8);
    target.feed(stream_of(Header{Kind::put, 0, 0, 0, exposed, 8}, huge));
    assert_int_equal(target.words[exposed / 8], huge);
}

UNIT_TEST(tcp_writes_a_word_only_when_all_of_it_has_come) {
    for (const std::string& start :
         {stream_of(Header{Kind::put, 0, 0, 0, 0, 8}),
          stream_of(Header{Kind::strided_put, 0, 0, 0, 0, 8}, Spacing{4000, 16})}) {
        Target target;
        for (const char byte : start + stream_of(huge)) {
            assert_int_equal(target.words[0], 0);
            target.feed({&byte, 1});
        }
        assert_int_equal(target.words[0], huge);
    }
}

UNIT_TEST(tcp_owes_little_to_a_peer_that_never_reads) {
    Target target;
    for (int turn = 0; turn < 100; ++turn) {
        target.feed(stream_of(Header{Kind::sync}));
        target.executor.acknowledge();
    }
    assert_int_equal(target.queue.queued(), sizeof(Header));

    const std::string get = stream_of(Header{Kind::get, 0, 0, 0, 0, short_payload});
    for (std::size_t turn = 0; turn < most_owed_replies; ++turn) target.feed(get);
    assert_true(target.queue.copied_bytes() < mib);
    assert_contains(error_of([&] { target.feed(get); }), "without reading a reply");
}

UNIT_TEST(tcp_holds_back_a_pe_whose_peer_never_reads) {
    for (const std::size_t size : {std::size_t{8}, exposed}) {
        Target target;
        while (!target.requester.put({}, target.words.data(), {size}, std::nullopt).is_congested) {
            assert_true(target.queue.copied_bytes() < mib && target.queue.loans() < 2000);
        }
        assert_false(target.requester.try_send(Handler::mailbox, {}, {}));
    }
}

}  // namespace
}  // namespace isomem::unit
