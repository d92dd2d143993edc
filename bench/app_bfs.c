// Breadth-first search, level by level, on a recursive-matrix graph. A PE offers each vertex of its
// frontier as a parent by a put to the neighbour's owner, which keeps the first level that it sees.
#define _POSIX_C_SOURCE 200809L
#include "app.h"

enum { SCALE = 12, VERTICES = 1 << SCALE, EDGES = 8 * VERTICES, ROOT = 0, NONE = -1 };

// Of all vertices, so that the check can use it. Vertex v is number v / pes of PE v % pes.
static int *first_edge, *neighbours;
static int *offers, *levels, *frontier;
static long* sizes;  // of this PE's frontier, and the two totals that take turns
static long share;

// Graph500's odds for the four quarters. The product then spreads the hubs over the PEs.
static void edge_at(long number, int ends[2]) {
    ends[0] = ends[1] = 0;
    LOOP (SCALE) {
        const uint64_t percent = random_at((uint64_t)(number * SCALE + i)) % 100;
        ends[0] = 2 * ends[0] + (percent >= 76);
        ends[1] = 2 * ends[1] + ((percent >= 57 && percent < 76) || percent >= 95);
    }
    LOOP (2) {
        const int mixed = ends[i] * 2531 % VERTICES;
        ends[i] = mixed ^ (mixed >> SCALE / 2);
    }
}

static void prepare(void) {
    share = VERTICES / pes;
    first_edge = local(VERTICES + 2, sizeof *first_edge);
    neighbours = local(2L * EDGES, sizeof *neighbours);
    int ends[2];
    for (long edge = 0; edge < EDGES; edge++) {
        edge_at(edge, ends);
        LOOP (2) first_edge[ends[i] + 2]++;
    }
    LOOP (VERTICES) first_edge[i + 2] += first_edge[i + 1];
    for (long edge = 0; edge < EDGES; edge++) {
        edge_at(edge, ends);
        LOOP (2) neighbours[first_edge[ends[i] + 1]++] = ends[1 - i];
    }
    levels = local(share, sizeof *levels);
    frontier = local(share, sizeof *frontier);
    offers = symmetric(share, sizeof *offers);
    sizes = symmetric(3, sizeof *sizes);
}

static void solve(void) {
    const int shift = __builtin_ctz((unsigned)pes);
    LOOP (share) levels[i] = offers[i] = NONE;
    if (me == ROOT % pes) offers[ROOT / pes] = ROOT;
    for (int level = 0;; level++) {
        long count = 0;
        LOOP (share) {
            if (levels[i] != NONE || offers[i] == NONE) continue;
            levels[i] = level;
            frontier[count++] = (int)i * pes + me;
        }
        sizes[0] = count;
        long* const total = &sizes[1 + level % 2];
        SUM(long, total, sizes, 1, level % 2);
        if (*total == 0) return;
        LOOP (count) {
            for (int edge = first_edge[frontier[i]]; edge < first_edge[frontier[i] + 1]; edge++) {
                const int vertex = neighbours[edge];
                shmem_int_p(&offers[vertex >> shift], frontier[i], vertex & (pes - 1));
            }
        }
        shmem_barrier_all();
    }
}

static bool is_right(void) {
    static int queue[VERTICES] = {ROOT};
    static int serial[VERTICES];
    LOOP (VERTICES) serial[i] = i == ROOT ? 0 : NONE;
    int reached = 1;
    for (int next = 0; next < reached; next++) {
        for (int edge = first_edge[queue[next]]; edge < first_edge[queue[next] + 1]; edge++) {
            if (serial[neighbours[edge]] != NONE) continue;
            serial[neighbours[edge]] = serial[queue[next]] + 1;
            queue[reached++] = neighbours[edge];
        }
    }
    bool right = reached > VERTICES / 2;
    LOOP (share) right &= levels[i] == serial[i * pes + me];
    return right;
}

int main(int argc, char** argv) {
    static const App search = {"bfs", prepare, solve, is_right};
    return run_app(&search, argc, argv);
}
