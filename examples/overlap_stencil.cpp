// Heat on a torus, whose rows are divided among the PEs. In each step two blocks compute the edge
// rows and send them to the neighbours, while the other blocks compute the rest.
//
//   oshc++ overlap_stencil.cpp                                         # for the CPU
//   nvcc -x cu -std=c++17 -arch=native overlap_stencil.cpp -lisomem    # for a GPU
#include <shmemx.h>

#include <cstdio>
#include <isomem/launch.hpp>
#include <vector>

using namespace isomem::device;

namespace {

constexpr int rows = 48;  // on each PE, between two halo rows
constexpr int columns = 512;
constexpr int steps = 40;
constexpr int cells = (rows + 2) * columns;
enum Side : unsigned { top, bottom, sides };

ISOMEM_IN_KERNEL void relax_row(unsigned* next, const unsigned* now, int row) {
    const unsigned* const old = now + row * columns;
    for (int at = thread_index(); at < columns; at += thread_count()) {
        next[row * columns + at] = (4 * old[at] + old[at - columns] + old[at + columns] +
                                    old[(at + 1) % columns] + old[(at + columns - 1) % columns]) /
                                   8;
    }
}

// A neighbour's signal says that its edge has come, and also that it is done with the halo which
// we are about to overwrite. So no step needs a barrier.
ISOMEM_KERNEL void advance(Handle world, unsigned* next, const unsigned* now,
                           unsigned* halos_received, unsigned step) {
    const unsigned block = block_index();
    if (block >= sides) {
        for (int row = 2 + block - sides; row < rows; row += block_count() - sides)
            relax_row(next, now, row);
        return;
    }
    const bool is_top = block == top;
    const int edge = is_top ? 1 : rows;
    const int their_halo = is_top ? rows + 1 : 0;
    const int neighbour = (my_pe(world) + (is_top ? n_pes(world) - 1 : 1)) % n_pes(world);

    if (thread_index() == 0) signal_wait_until(world, &halos_received[block], SHMEM_CMP_GE, step);
    sync_block();
    relax_row(next, now, edge);
    put_signal_block(world, next + their_halo * columns, next + edge * columns, columns,
                     &halos_received[is_top ? bottom : top], 1, SHMEM_SIGNAL_ADD, neighbour);
}

/// The cell of the whole field, which wraps round.
int index_of(int row, int column, int all_rows) {
    return (row + all_rows) % all_rows * columns + (column + columns) % columns;
}

std::vector<unsigned> first_field(int all_rows) {
    std::vector<unsigned> field(all_rows * columns);
    for (unsigned at = 0; at < field.size(); ++at) field[at] = at * at * 2654435761U >> 8;
    return field;
}

std::vector<unsigned> serial_result(int all_rows) {
    std::vector<unsigned> now = first_field(all_rows);
    std::vector<unsigned> next(now.size());
    for (int step = 0; step < steps; ++step, now.swap(next)) {
        for (int at = 0; at < all_rows * columns; ++at) {
            const auto cell = [&](int down, int right) {
                return now[index_of(at / columns + down, at % columns + right, all_rows)];
            };
            next[at] = (4 * cell(0, 0) + cell(-1, 0) + cell(1, 0) + cell(0, -1) + cell(0, 1)) / 8;
        }
    }
    return now;
}

unsigned* on_device(size_t count) {
    void* const block = shmemx_calloc_in(SHMEMX_MEM_DEVICE, count, sizeof(unsigned));
    if (block == nullptr) shmem_global_exit(1);
    return static_cast<unsigned*>(block);
}

int count_differences(const unsigned* field, int pes) {
    const std::vector<unsigned> expected = serial_result(rows * pes);
    std::vector<unsigned> found(expected.size());
    for (int pe = 0; pe < pes; ++pe)
        shmem_uint_get(&found[pe * rows * columns], field + columns, rows * columns, pe);
    int differences = 0;
    for (size_t at = 0; at < found.size(); ++at) differences += found[at] != expected[at] ? 1 : 0;
    return differences;
}

int simulate() {
    const Handle world = handle();
    const int me = shmem_my_pe();
    const int pes = shmem_n_pes();
    unsigned* const fields[] = {on_device(cells), on_device(cells)};
    unsigned* const halos_received = on_device(sides);

    const std::vector<unsigned> first = first_field(rows * pes);
    for (int row = 0; row < rows + 2; ++row) {
        shmem_uint_put(fields[0] + row * columns,
                       &first[index_of(me * rows + row - 1, 0, rows * pes)], columns, me);
    }
    shmem_barrier_all();

    shmemx_stream_t stream = nullptr;
    shmemx_stream_create(&stream);
    for (unsigned step = 0; step < steps; ++step) {
        launch<advance>({sides + 2, 1}, stream, world, fields[(step + 1) % 2], fields[step % 2],
                        halos_received, step);
    }
    shmemx_barrier_all_on_stream(stream);
    shmemx_stream_destroy(stream);

    if (me != 0) return 0;
    const int differences = count_differences(fields[steps % 2], pes);
    std::printf("%d steps on %d x %d cells, %d PEs: %d cells differ from a serial run\n", steps,
                rows * pes, columns, pes, differences);
    return differences == 0 ? 0 : 1;
}

}  // namespace

int main() try {
    shmem_init();
    const int status = simulate();
    shmem_finalize();
    return status;
} catch (const LaunchError& error) {
    std::fprintf(stderr, "%s\n", error.what());
    shmem_global_exit(1);
}
