// Transposes a matrix in bands of rows. A PE turns each block in tiles, and puts its rows in place.
#define _POSIX_C_SOURCE 200809L
#include "app.h"

enum { SIDE = 512, TILE = 8, TIMES = 9 };

static double *bands[2], *strip;
static long rows;

static void prepare(void) {
    rows = SIDE / pes;
    LOOP (2) bands[i] = symmetric(rows * SIDE, sizeof(double));
    strip = local(TILE * rows, sizeof *strip);
}

static void transpose(double* to, const double* from) {
    for (int hop = 0; hop < pes; hop++) {
        const int pe = (me + hop) % pes;
        for (long first = 0; first < rows; first += TILE) {
            for (long row = 0; row < rows; row++) {
                LOOP (TILE) strip[i * rows + row] = from[row * SIDE + pe * rows + first + i];
            }
            LOOP (TILE) {
                shmem_double_put(to + (first + i) * SIDE + me * rows, strip + i * rows,
                                 (size_t)rows, pe);
            }
        }
    }
    shmem_barrier_all();
}

static void solve(void) {
    LOOP (rows* SIDE) bands[0][i] = (double)(me * rows * SIDE + i);
    LOOP (TIMES) transpose(bands[1 - i % 2], bands[i % 2]);
}

static bool is_right(void) {
    _Static_assert(TIMES % 2 == 1, "an even number would give the input back");
    bool right = true;
    LOOP (rows* SIDE) {
        const long row = me * rows + i / SIDE;
        right &= bands[1][i] == (double)(i % SIDE * SIDE + row);
    }
    return right;
}

int main(int argc, char** argv) {
    static const App transposition = {"transpose", prepare, solve, is_right};
    return run_app(&transposition, argc, argv);
}
