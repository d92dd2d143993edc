// The store as a Bootstrap, with threads as its PEs, and the parts that it is made of.
#include <latch>
#include <numeric>

#include "base/deadline.hpp"
#include "bootstrap/meeting.hpp"
#include "bootstrap/store/channel.hpp"
#include "unit.hpp"

namespace isomem::unit {
namespace {

using namespace std::chrono_literals;

template <typename Body>
void after_meeting(int size, Body body) {
    const UniqueId id = make_unique_id({"lo"});
    std::vector<std::jthread> pes;
    pes.reserve(static_cast<std::size_t>(size));
    for (int rank = 0; rank < size; ++rank) {
        pes.emplace_back([&, rank] {
            const Deadline deadline(120s, "the test's patience");
            std::unique_ptr<Bootstrap> bootstrap = meet({id, rank, size});
            body(bootstrap);
        });
    }
}

UNIT_TEST(any_thread_fetches_any_number_of_values_from_the_store) {
    using Value = std::array<int, Bootstrap::max_value / sizeof(int)>;
    constexpr int size = 8;
    after_meeting(size, [](auto& bootstrap) {
        assert_true(bootstrap->has_thread_pes());
        assert_int_equal(bootstrap->host_count(), 1);
        const auto small = bootstrap->share(-bootstrap->rank());
        Value own{};
        own.back() = bootstrap->rank();
        const auto large = bootstrap->share(own);
        assert_int_equal(bootstrap->fetched_bytes(), 0);

        std::jthread other([&] {
            for (int at = 0; at < 50; ++at) assert_true(small.of(at % size) == -(at % size));
        });
        std::vector<int> pes(3 * store::most_fetched + 1);
        for (std::size_t at = 0; at < pes.size(); ++at) pes[at] = static_cast<int>(at % 7);
        const std::vector<Value> values = large.of(pes);
        for (std::size_t at = 0; at < pes.size(); ++at)
            assert_int_equal(values[at].back(), pes[at]);
        other.join();
        bootstrap->finish();
        bootstrap->check();
    });
}

UNIT_TEST(no_pe_finishes_before_all_have_begun_to) {
    std::atomic<int> begun = 0;
    after_meeting(4, [&](auto& bootstrap) {
        if (bootstrap->rank() == 2) std::this_thread::sleep_for(50ms);
        ++begun;
        bootstrap->finish();
        assert_int_equal(begun, 4);
    });
}

UNIT_TEST(a_bootstrap_that_is_destroyed_unfinished_is_a_loss_to_the_others) {
    for (const int leaver : {0, 2}) {
        std::latch have_shared(3);
        after_meeting(3, [&](auto& bootstrap) {
            const auto shared = bootstrap->share(0);
            have_shared.arrive_and_wait();
            if (bootstrap->rank() == leaver) return;
            const std::string sentence =
                text("PE ", leaver, " on host ", net::host_name(), " left without finalizing");
            const char* const cause = sentence.c_str();
            assert_contains(error_of([&] { bootstrap->share(1); }), cause);
            assert_contains(error_of([&] { bootstrap->check(); }), cause);
            assert_contains(error_of([&] { std::ignore = shared.of(0); }), cause);
            assert_contains(error_of([&] { bootstrap->finish(); }), cause);
        });
    }
}

UNIT_TEST(values_of_different_sizes_are_a_mismatch) {
    after_meeting(2, [](auto& bootstrap) {
        const auto share = [&] {
            if (bootstrap->rank() == 0) bootstrap->share(1);
            if (bootstrap->rank() == 1) bootstrap->share(1L);
        };
        assert_contains(error_of(share), "the same Isomem");
    });
}

UNIT_TEST(a_peer_that_does_not_read_is_queued_for_and_then_given_up) {
    std::array<int, 2> ends{};
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), 0);
    store::Channel sender(Descriptor{ends[0]}, 0);
    store::Channel receiver(Descriptor{ends[1]}, store::longest_reply);
    store::Message message{store::Kind::values, 0, std::string(50'000, 'x')};

    for (; !sender.has_backlog(); ++message.number) sender.send(message);
    for (int expected = 0; expected < message.number;) {
        sender.flush();
        receiver.receive();
        while (const auto next = receiver.next()) {
            assert_true(next->number == expected++ && next->body == message.body);
        }
    }
    for (int more = 0; more < message.number + 8; ++more) sender.send(message);
    assert_contains(sender.ending(), "does not read");
}

UNIT_TEST(a_long_list_of_pes_is_cut_short) {
    std::vector<int> pes(1000);
    std::iota(pes.begin(), pes.end(), 1);
    assert_contains(list_of_pes(pes), "PEs 1-1000");
    for (int& pe : pes) pe *= 2;
    assert_contains(list_of_pes(pes), "PEs 2,4,6");
    assert_contains(list_of_pes(pes), " more");
    assert_true(list_of_pes(pes).size() < 250);
}

}  // namespace
}  // namespace isomem::unit
