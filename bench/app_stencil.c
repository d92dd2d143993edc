// Jacobi steps for heat on a square, in bands of rows. A PE puts its outer rows to its neighbours
// and waits only for theirs, and every step sums the change over all PEs.
#define _POSIX_C_SOURCE 200809L
#include "app.h"

enum { SIDE = 128, STEPS = 200 };

typedef double Row[SIDE];

static Row* grids[2];    // each has a row of halo above and below
static long* arrivals;   // from above and from below
static double* changes;  // this PE's, and the two totals that take turns
static long rows, steps_ever;

static void prepare(void) {
    rows = SIDE / pes;
    LOOP (2) grids[i] = symmetric(rows + 2, sizeof(Row));
    arrivals = symmetric(2, sizeof *arrivals);
    changes = symmetric(3, sizeof *changes);
}

// The edge above the first row is hot.
static void begin(Row* both[2], long count, bool is_first) {
    LOOP (2) {
        memset(both[i], 0, (size_t)(count + 2) * sizeof(Row));
        for (int column = 0; is_first && column < SIDE; column++) both[i][0][column] = 1;
    }
}

static double relax(Row* restrict to, Row* restrict from, long count) {
    double change = 0;
    for (long row = 1; row <= count; row++) {
        for (int at = 1; at < SIDE - 1; at++) {
            to[row][at] = 0.25 * (from[row - 1][at] + from[row + 1][at] + from[row][at - 1] +
                                  from[row][at + 1]);
            change += to[row][at] - from[row][at];
        }
    }
    return change;
}

static void trade_halos(Row* grid) {
    const bool has_above = me > 0;
    const bool has_below = me < pes - 1;
    if (has_above) shmem_double_put(grid[rows + 1], grid[1], SIDE, me - 1);
    if (has_below) shmem_double_put(grid[0], grid[rows], SIDE, me + 1);
    shmem_fence();
    steps_ever++;
    if (has_above) shmem_long_p(&arrivals[1], steps_ever, me - 1);
    if (has_below) shmem_long_p(&arrivals[0], steps_ever, me + 1);
    if (has_above) shmem_long_wait_until(&arrivals[0], SHMEM_CMP_GE, steps_ever);
    if (has_below) shmem_long_wait_until(&arrivals[1], SHMEM_CMP_GE, steps_ever);
}

static void solve(void) {
    begin(grids, rows, me == 0);
    shmem_barrier_all();
    for (int step = 0; step < STEPS; step++) {
        const int turn = step % 2;
        changes[0] = relax(grids[1 - turn], grids[turn], rows);
        trade_halos(grids[1 - turn]);
        SUM(double, &changes[1 + turn], changes, 1, turn);
    }
}

static bool is_right(void) {
    Row* whole[2] = {local(SIDE + 2, sizeof(Row)), local(SIDE + 2, sizeof(Row))};
    begin(whole, SIDE, true);
    double change = 0;
    LOOP (STEPS) change = relax(whole[1 - i % 2], whole[i % 2], SIDE);
    const double error = changes[1 + (STEPS - 1) % 2] / change - 1;
    bool right = error > -1e-9 && error < 1e-9;
    LOOP (rows* SIDE) {
        const long row = 1 + i / SIDE;
        right &= grids[STEPS % 2][row][i % SIDE] == whole[STEPS % 2][me * rows + row][i % SIDE];
    }
    LOOP (2) free(whole[i]);
    return right;
}

int main(int argc, char** argv) {
    static const App stencil = {"stencil", prepare, solve, is_right};
    return run_app(&stencil, argc, argv);
}
