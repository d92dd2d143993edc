// The server of a device heap trusts nothing in a request.
#include <thread>

#include "core/device/staging_protocol.hpp"
#include "thread_job.hpp"
#include "unit.hpp"

namespace isomem::unit {
namespace {

UNIT_TEST(staging_cuts_a_transfer_into_pieces_that_cover_it_once) {
    for (const Blocks& all :
         {Blocks{1}, Blocks{slot_size}, Blocks{2 * slot_size + 1}, Blocks{3000, 200, -3001, 4000},
          Blocks{slot_size + 1, 3, 1 << 20, -7}}) {
        std::size_t done = 0;
        for_each_piece(all, [&](const Piece& piece) {
            const auto block = static_cast<std::ptrdiff_t>(done / all.size);
            const auto within = static_cast<std::ptrdiff_t>(done % all.size);
            assert_in_range(piece.bytes(), 1, slot_size);
            assert_true(piece.blocks.count == 1 || piece.blocks.size == all.size);
            assert_int_equal(piece.dest_offset, block * all.dest_stride + within);
            assert_int_equal(piece.source_offset, block * all.source_stride + within);
            done += piece.bytes();
        });
        assert_int_equal(done, all.size * all.count);
    }
}

constexpr std::size_t staged_size = 4 * mib;

void expect_staging_to_refuse(const staging::Header& header, std::span<const std::byte> requests,
                              const char* words) {
    run_threads(2, [&](Bootstrap& bootstrap) {
        WorldOptions options{.heap_capacity = 64 * mib, .error_handler = [](auto&&...) {}};
        options.settings.device = DeviceKind::host;
        options.settings.pes_per_node = 1;
        World world(bootstrap, options);
        Runtime& runtime = world.runtime();
        assert_contains(error_of([&] {
                            world.devices().heap().allocate(staged_size, 0, false);
                            if (runtime.rank == 0) staging::post(runtime, 1, header, requests);
                            runtime.waiter.until([] { return false; });
                        }),
                        words);
    });
}

UNIT_TEST(staging_refuses_a_request_that_no_pe_would_send) {
    using staging::Action;
    constexpr std::uint64_t far = std::uint64_t{1} << 63;
    const auto request = [](Action action, std::uint64_t offset, std::uint64_t bytes,
                            std::uint32_t count = 1, std::uint64_t stride = 0) {
        return staging::Request{action, AtomicOp::add, 0, count, offset, bytes, stride};
    };
    const std::vector<std::pair<staging::Request, std::uint32_t>> cases{
        {request(Action::put, 2 * staged_size, 8), 0},
        {request(Action::get, 0, slot_size + 1), 0},
        {request(Action::get, 0, slot_size, 2), 0},
        {request(Action::get, 8, 8, 2, -std::uint64_t{16}), 0},
        {request(Action::get, 8, 8, 3, far), 0},
        {request(Action::get, 0, 8), staging::asking_slots},
        {request(Action::inline_put, 0, 8), 0},
        {request(Action::update, 4, 8), 0},
        {request(Action::fetch, 0, 16), 0},
        {request(Action{9}, 0, 8), 0},
    };
    // The server's report comes after a second's doubt, so the jobs run side by side.
    std::vector<std::jthread> jobs;
    jobs.reserve(cases.size() + 1);
    jobs.emplace_back([] { expect_staging_to_refuse({1, 1}, {}, "was not sent"); });
    for (const auto& [bad, slot] : cases) {
        jobs.emplace_back([bad = bad, slot = slot] {
            expect_staging_to_refuse({1, 0, slot}, std::as_bytes(std::span(&bad, 1)),
                                     "malformed request");
        });
    }
}

}  // namespace
}  // namespace isomem::unit
