// What kernels do with tensors. `tensors` runs the tests, and `tensors --threads` runs them on two
// PEs that are threads. `tensors NUMBER` makes that mistake, which must end the job.
#include <cstdlib>
#include <isomem/tensor.hpp>

#include "trial.hpp"

namespace {

constexpr U64 planes = 3;
constexpr U64 rows = 9;
constexpr U64 columns = 150;
constexpr U64 tile_rows = 4;
constexpr U64 tile_columns = 128;  // more than a parcel holds
constexpr U64 tile_size = 2 * tile_rows * tile_columns;
constexpr int set = SHMEMX_TENSOR_SET;
constexpr int add = SHMEMX_TENSOR_ADD;

shmemx_tensor_t create(int type, shmem_team_t team = SHMEM_TEAM_WORLD) {
    const size_t shape[] = {planes, rows, columns};
    const size_t tile[] = {2, tile_rows, tile_columns};
    shmemx_tensor_t made;
    REQUIRE(shmemx_tensor_create(team, SHMEMX_MEM_DEVICE, type, 3, shape, tile, &made) == 0);
    return made;
}

/// Small enough for every type to hold a sum of five.
ISOMEM_IN_KERNEL float pattern(U64 plane, U64 row, U64 column) {
    return static_cast<float>((plane * 7 + row * 3 + column) % 23);
}

/// Calls `visit(position in the buffer, the pattern there or -1)` for this thread's share of a
/// view.
template <typename Visit>
ISOMEM_IN_KERNEL void for_each_element(const Tensor& view, Visit visit) {
    const U64 count = view.shape(0) * view.shape(1) * view.shape(2);
    for (U64 at = thread_index(); at < count; at += thread_count()) {
        const U64 column = at % view.shape(2);
        const U64 row = at / view.shape(2) % view.shape(1);
        const U64 plane = at / view.shape(2) / view.shape(1);
        const bool is_valid =
            plane < view.valid(0) && row < view.valid(1) && column < view.valid(2);
        visit(at, is_valid ? pattern(view.offset(0) + plane, view.offset(1) + row,
                                     view.offset(2) + column)
                           : -1.0F);
    }
}

/// A two-shot all-reduce: tile n is summed on rank n, and all fetch it from there as doubles.
template <typename T>
ISOMEM_KERNEL void reduce_tiles(Trial trial, Tensor tensor, T* given, double* seen) {
    CHECK(tensor.tiles() == 12);
    for (U64 nth = 0; nth < tensor.tiles(); ++nth) {
        const Tensor tile = tensor.tile(nth);
        const int owner = static_cast<int>(nth) % tensor.ranks();
        for_each_element(tile, [&](U64 at, float value) { given[at] = detail::convert<T>(value); });
        sync_block();
        CHECK(tile.store(given, owner, add, thread_index(), thread_count()));
        sync_block();
        if (thread_index() == 0) CHECK(tile.signal_all(owner, 1, add));
    }
    for (U64 nth = 0; nth < tensor.tiles(); ++nth) {
        const Tensor tile = tensor.tile(nth);
        const int owner = static_cast<int>(nth) % tensor.ranks();
        for_each_element(tile, [&](U64 at, float /*value*/) { seen[at] = -tensor.ranks(); });
        if (thread_index() == 0) CHECK(tile.consume(owner, tensor.ranks()));
        sync_block();
        CHECK(tile.load(seen, owner, thread_index(), thread_count()));
        sync_block();
        for_each_element(tile,
                         [&](U64 at, float value) { CHECK(seen[at] == value * tensor.ranks()); });
        sync_block();
        if (thread_index() == 0) CHECK(tile.wait(owner, SHMEM_CMP_EQ, 0));
    }
}

template <typename T>
void all_reduce(const Trial& trial, int type) {
    const shmemx_tensor_t tensor = create(type);
    launch<reduce_tiles<T>>({1, 1}, nullptr, trial, handle_of(tensor), zeros<T>(tile_size),
                            zeros<double>(tile_size));
    shmemx_stream_synchronize(nullptr);
    shmemx_tensor_destroy(&tensor);
}

ISOMEM_KERNEL void store_across_tiles(Trial trial, Tensor tensor, int* given) {
    const Tensor view =
        tensor.view({2, 8, 40}, {1, 3, 120}, {2, 6, 30}).view({2, 4, 20}, {0, 3, 5});
    CHECK(view.valid(1) == 3 && view.valid(2) == 20 && view.offset(2) == 125 && view.tiles() == 8);
    CHECK(view.tile(0).offset(2) == 125 && view.tile(0).shape(2) == 3 &&
          view.tile(0).shape(0) == 1);
    CHECK(view.tile(7).offset(1) == 8 && view.tile(7).valid(1) == 1 && view.tile(7).shape(2) == 17);
    for_each_element(view, [&](U64 at, float value) { given[at] = static_cast<int>(value) + 1; });
    sync_block();
    if (thread_index() != 0) return;
    const int next = (tensor.rank() + 1) % tensor.ranks();
    CHECK(view.store(given, next) && view.signal(tensor.rank(), 5, set, next));
}

// The host and a kernel must agree on where elements and signals lie, in a team that is reversed.
void the_host_sees_a_kernels_view(const Trial& trial) {
    const int pes = shmem_n_pes();
    shmem_team_t team = SHMEM_TEAM_INVALID;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, pes - 1, -1, pes, nullptr, 0, &team);
    const shmemx_tensor_t tensor = create(SHMEMX_TYPE_INT32, team);
    launch<store_across_tiles>({1, 1}, nullptr, trial, handle_of(tensor), zeros<int>(160));

    const size_t shape[] = {2, 3, 20};
    const size_t offsets[] = {1, 6, 125};
    const int before = (tensor.rank + pes - 1) % pes;
    shmemx_tensor_t view;
    shmemx_tensor_view(&tensor, shape, offsets, nullptr, &view);
    shmemx_tensor_consume(&view, before, 5, nullptr);
    std::vector<int> seen(planes * rows * columns);
    shmem_int_get(seen.data(), static_cast<int*>(tensor.data), seen.size(), trial.me);
    for (U64 at = 0; at < seen.size(); ++at) {
        const U64 plane = at / columns / rows;
        const U64 row = at / columns % rows;
        const U64 column = at % columns;
        const bool is_set = plane >= 1 && row >= 6 && column >= 125 && column < 145;
        REQUIRE(seen[at] ==
                (is_set ? static_cast<int>((plane * 7 + row * 3 + column) % 23) + 1 : 0));
    }
    shmemx_stream_synchronize(nullptr);
    shmemx_tensor_destroy(&tensor);
}

ISOMEM_KERNEL void tell(Tensor tile, int rank) {
    if (thread_index() == 0) tile.signal(0, 1, add, rank);
}

// Each adds to the right by a stream, and a kernel tells the left, which fetches it from there.
void a_kernels_signal_is_news_of_its_streams_puts(const Trial& trial) {
    const shmemx_tensor_t tensor = create(SHMEMX_TYPE_INT32);
    const Tensor handle = handle_of(tensor);
    const size_t shape[] = {1, 1, 1};
    const size_t offsets[] = {0, 0, 0};
    int one = 1;
    int seen = 0;
    shmemx_tensor_t first;
    shmemx_tensor_t source;
    shmemx_tensor_t dest;
    shmemx_tensor_view(&tensor, shape, offsets, nullptr, &first);
    shmemx_tensor_wrap(&one, SHMEMX_TYPE_INT32, 3, shape, nullptr, &source);
    shmemx_tensor_wrap(&seen, SHMEMX_TYPE_INT32, 3, shape, nullptr, &dest);
    shmemx_order_t order = SHMEMX_ORDER_INITIALIZER;
    order.on_default_stream = 1;
    for (int round = 1; round <= 40; ++round) {
        shmemx_tensor_put(&first, &source, add, trial.right, &order);
        launch<tell>({1, 1}, nullptr, handle, trial.left);
        shmemx_tensor_consume(&first, 0, 1, nullptr);
        shmemx_tensor_get(&dest, &first, (trial.right + 1) % tensor.ranks, nullptr);
        REQUIRE(seen >= round);
    }
    shmemx_stream_synchronize(nullptr);
    shmemx_tensor_destroy(&tensor);
}

void run_tests() {
    const Trial trial = begin_trials();
    all_reduce<float>(trial, SHMEMX_TYPE_FLOAT);
    all_reduce<Bfloat16>(trial, SHMEMX_TYPE_FLOAT);
    all_reduce<Float16>(trial, SHMEMX_TYPE_HALF);
    all_reduce<signed char>(trial, SHMEMX_TYPE_INT8);
    the_host_sees_a_kernels_view(trial);
    a_kernels_signal_is_news_of_its_streams_puts(trial);
    require_no_failed_check(trial);
    if (trial.me == 0) std::puts("ok");
}

ISOMEM_KERNEL void go_wrong(Tensor tensor, Tensor flags, Tensor destroyed, float* room,
                            int number) {
    switch (number) {
        case 0: tensor.tile(0).store(room, tensor.ranks()); break;
        case 1: tensor.signal(-1, 1, set, 0); break;
        case 2: tensor.view({1, 1}, {0, 0}).load(room, 0); break;
        case 3: tensor.view({1, 4, 1}, {0, 6, 0}).store(room, 0); break;
        case 4: tensor.tile(12).load(room, 0); break;
        case 5: tensor.tile(0).store(reinterpret_cast<int*>(room), 0); break;
        case 6: tensor.tile(0).store(room, 0, 2); break;
        case 7: flags.load(room, 0); break;
        case 8: flags.consume(0, -1); break;
        case 9: tensor.view({1, -1, 1}, {0, 0, 0}, {1, 4, 1}).load(room, 0); break;
        default: destroyed.tile(0).load(room, 0);
    }
}

void make_mistake(int number) {
    begin_trials();
    const Tensor tensor = handle_of(create(SHMEMX_TYPE_FLOAT));
    const Tensor flags = handle_of(create(SHMEMX_TYPE_NONE));
    auto* const room = zeros<float>(tile_size);
    const shmemx_tensor_t last = create(SHMEMX_TYPE_FLOAT);
    const Tensor destroyed = handle_of(last);
    shmemx_tensor_destroy(&last);
    launch<go_wrong>({1, 1}, nullptr, tensor, flags, destroyed, room, number);
    shmemx_stream_synchronize(nullptr);
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): that fails the test
    if (argc > 1 && contains(argv[1], "--threads")) {
        on_thread_pes(2, run_tests);
        return 0;
    }
    shmem_init();
    if (argc > 1) {
        make_mistake(std::atoi(argv[1]));
    } else {
        run_tests();
    }
    shmem_finalize();
    return 0;
}
