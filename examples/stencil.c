// Spreads heat over a plate whose rows are divided among the PEs, which exchange halo rows with
// their neighbours and never meet in a barrier. The result must equal a serial run's, bit for bit.
//
// usage: oshrun -n PES stencil
#include <inttypes.h>
#include <shmem.h>
#include <stdio.h>
#include <string.h>

enum { ROWS = 257, COLUMNS = 128, STEPS = 200 };
typedef double Row[COLUMNS];

// How many steps' halos have come from the PE above and from the PE below.
static uint64_t from_above, from_below;

// Fills a band of the plate, with a halo row on each side, from row `first` of the whole.
static void heat(Row* band, int first, int rows) {
    for (int row = 0; row < rows + 2; row++) {
        for (int column = 0; column < COLUMNS; column++) {
            band[row][column] = ((first + row) * 37 + column * column) % 101;
        }
    }
}

static void relax(Row* next, Row* now, int rows) {
    for (int row = 1; row <= rows; row++) {
        for (int column = 1; column < COLUMNS - 1; column++) {
            next[row][column] = (now[row - 1][column] + now[row + 1][column] +
                                 now[row][column - 1] + now[row][column + 1]) /
                                4;
        }
    }
}

static int first_row(int pe) { return ROWS * pe / shmem_n_pes(); }
static int rows_of(int pe) { return first_row(pe + 1) - first_row(pe); }

// A neighbour is at most one step ahead, so it writes the halo of the band that is not being read.
static void step_in_parallel(Row* bands[2], int me) {
    const int rows = rows_of(me), above = me - 1, below = me + 1;
    for (uint64_t step = 1; step <= STEPS; step++) {
        Row* next = bands[step % 2];
        relax(next, bands[(step - 1) % 2], rows);
        if (above >= 0) {
            shmem_double_put_signal(next[rows_of(above) + 1], next[1], COLUMNS, &from_below, 1,
                                    SHMEM_SIGNAL_ADD, above);
        }
        if (below < shmem_n_pes()) {
            shmem_double_put_signal(next[0], next[rows], COLUMNS, &from_above, 1, SHMEM_SIGNAL_ADD,
                                    below);
            shmem_signal_wait_until(&from_below, SHMEM_CMP_GE, step);
        }
        if (above >= 0) shmem_signal_wait_until(&from_above, SHMEM_CMP_GE, step);
        shmem_fence();  // this step's signals arrive before the next one's
    }
}

static int cells_unlike_serial_run(Row* band, int me) {
    static Row plates[2][ROWS + 2];
    heat(plates[0], 0, ROWS);
    heat(plates[1], 0, ROWS);
    for (int step = 1; step <= STEPS; step++) relax(plates[step % 2], plates[(step - 1) % 2], ROWS);
    int wrong = 0;
    for (int row = 1; row <= rows_of(me); row++) {
        for (int column = 0; column < COLUMNS; column++) {
            wrong += band[row][column] != plates[STEPS % 2][first_row(me) + row][column];
        }
    }
    return wrong;
}

// The exclusive or of the cells' bits: the same in every language, and on any number of PEs.
static uint64_t checksum_of(Row* band, int me) {
    uint64_t checksum = 0;
    for (int row = 1; row <= rows_of(me); row++) {
        for (int column = 0; column < COLUMNS; column++) {
            uint64_t bits;
            memcpy(&bits, &band[row][column], sizeof bits);
            checksum ^= bits;
        }
    }
    shmem_uint64_xor_reduce(SHMEM_TEAM_WORLD, &checksum, &checksum, 1);
    return checksum;
}

int main(void) {
    shmem_init();
    const int me = shmem_my_pe(), pes = shmem_n_pes();
    if (pes > ROWS) {
        if (me == 0) fprintf(stderr, "stencil: each PE needs a row; use at most %d PEs\n", ROWS);
        shmem_finalize();
        return 1;
    }

    Row* bands[2];
    for (int i = 0; i < 2; i++) {
        bands[i] = shmem_malloc((ROWS / pes + 3) * sizeof(Row));
        if (!bands[i]) shmem_global_exit(1);
        heat(bands[i], first_row(me), rows_of(me));
    }
    shmem_barrier_all();
    step_in_parallel(bands, me);

    static int wrong;
    wrong = cells_unlike_serial_run(bands[STEPS % 2], me);
    shmem_int_sum_reduce(SHMEM_TEAM_WORLD, &wrong, &wrong, 1);
    const uint64_t checksum = checksum_of(bands[STEPS % 2], me);
    if (me == 0) {
        printf("checksum %016" PRIX64 "\n", checksum);
        printf("%d steps on %d x %d cells, %d PEs: %d cells differ from a serial run\n", STEPS,
               ROWS, COLUMNS, pes, wrong);
    }
    shmem_finalize();
    return wrong != 0;
}
