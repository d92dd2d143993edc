// A job of which one PE is killed: victim FOLDER VICTIM PHASE MICROSECONDS [RANK id|ADDRESS]
//
// The VICTIMth PE to start is killed so long after it has begun that phase: 0 for its start, 1 for
// its work, and 2 for finalize. It writes the time of that to FOLDER/time. With a VICTIM of -1,
// PE 0 prints how long each phase took.
#include <fcntl.h>
#include <shmemx.h>
#include <signal.h>
#include <sys/stat.h>

#include "../programs/scenario.h"

enum { PES = 3 };

static bool is_victim;
static long begun[4];

static long microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

// Launchers differ in how they tell a rank, and it must be known before the start.
static int take_a_number(void) {
    char name[] = "0";
    while (mkdir(name, 0700) != 0) CHECK(++name[0] <= '9');
    return name[0] - '0';
}

static void begin(size_t phase) {
    begun[phase] = microseconds();
    if (!is_victim || phase != number(2)) return;
    const long due = begun[phase] + (long)number(3);
    FILE* const file = fopen("time", "w");
    CHECK(file != NULL && fprintf(file, "%ld\n", due) > 0 && fclose(file) == 0);
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    const struct itimerspec time = {.it_value = {due / 1000000, due % 1000000 * 1000}};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 &&
          timer_settime(timer, TIMER_ABSTIME, &time, NULL) == 0);
}

static void share_id(shmemx_uniqueid_t* id, bool makes_it) {
    if (makes_it) {
        const int file = open("id.new", O_CREAT | O_WRONLY, 0600);
        CHECK(shmemx_get_uniqueid(id) == 0 && write(file, id, sizeof *id) == sizeof *id);
        CHECK(close(file) == 0 && rename("id.new", "id") == 0);
    }
    while (access("id", F_OK) != 0) nap(1);
    const int file = open("id", O_RDONLY);
    CHECK(read(file, id, sizeof *id) == sizeof *id && close(file) == 0);
}

static void meet(void) {
    shmemx_init_attr_t attr = SHMEMX_INIT_ATTR_INITIALIZER;
    attr.rank = (int)number(4);
    attr.size = PES;
    if (argument_is(5, "id")) {
        share_id(&attr.uniqueid, attr.rank == 0);
    } else {
        attr.address = arguments[5];
    }
    begin(0);
    if (shmemx_init_attr(attr.address ? SHMEMX_INIT_WITH_ADDRESS : SHMEMX_INIT_WITH_UNIQUEID,
                         &attr) != 0) {
        fprintf(stderr, "%s\n", shmemx_error_message());
        exit(1);
    }
}

static void work(void) {
    static long lock;
    static long sum;
    for (int round = 0; round < 5; ++round) {
        char* const block = shmem_malloc(2 * MIB);
        shmem_team_t team = team_of_all();
        shmem_putmem_nbi(block, block + MIB, MIB, next_pe());
        shmem_set_lock(&lock);
        shmem_long_atomic_fetch_inc(&sum, previous_pe());
        shmem_clear_lock(&lock);
        shmem_barrier_all();
        shmem_char_max_reduce(team, block, block, MIB / 8);
        shmem_team_destroy(team);
        shmem_free(block);
    }
}

int main(int argc, char** argv) {
    arguments = argv + 1;
    CHECK(argc >= 5 && chdir(arguments[0]) == 0);
    is_victim = take_a_number() == atoi(arguments[1]);
    if (argc == 7) {
        meet();
    } else {
        begin(0);
        shmem_init();
    }
    me = shmem_my_pe();
    pes = shmem_n_pes();
    begin(1);
    work();
    begin(2);
    shmem_finalize();
    begin(3);
    while (is_victim) pause();
    if (me == 0 && argument_is(1, "-1"))
        printf("%ld %ld %ld\n", begun[1] - begun[0], begun[2] - begun[1], begun[3] - begun[2]);
    return 0;
}
