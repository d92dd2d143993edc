// PEs that meet without a launcher. The words after the scenario are options, as name=value.
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <shmemx.h>
#include <signal.h>
#include <sys/wait.h>

#include "scenario.h"

// The options after the word "then" are for a second attempt, and override the earlier ones.
static bool is_second_attempt;

static const char* option(const char* name) {
    const char* value = NULL;
    const size_t length = strlen(name);
    for (char** word = arguments; *word != NULL; ++word) {
        if (strcmp(*word, "then") == 0 && !is_second_attempt) break;
        if (strncmp(*word, name, length) == 0 && (*word)[length] == '=') value = *word + length + 1;
    }
    return value != NULL && *value != '\0' ? value : NULL;
}

static int count(const char* name, int fallback) {
    return option(name) != NULL ? atoi(option(name)) : fallback;
}

static int entries_of(const char* path) {
    DIR* folder = opendir(path);
    int entries = 0;
    while (readdir(folder) != NULL) ++entries;
    closedir(folder);
    return entries;
}

static int descriptors(void) { return entries_of("/proc/self/fd"); }

static size_t read_whole(const char* path, void* room, size_t size) {
    FILE* file = fopen(path, "rb");
    CHECK(file != NULL);
    size = fread(room, 1, size, file);
    fclose(file);
    return size;
}

// Whoever has the option "make" writes the file, and the others wait for it.
static shmemx_uniqueid_t id_by_file(const char* path) {
    shmemx_uniqueid_t id = SHMEMX_UNIQUEID_INITIALIZER;
    if (option("make") != NULL && access(path, F_OK) != 0) {
        CHECK(shmemx_get_uniqueid(&id) == 0);
        char draft[4096];
        snprintf(draft, sizeof draft, "%s.new", path);
        FILE* file = fopen(draft, "wb");
        CHECK(fwrite(&id, sizeof id, 1, file) == 1 && fclose(file) == 0 &&
              rename(draft, path) == 0);
    }
    while (access(path, F_OK) != 0) nap(5);
    read_whole(path, &id, sizeof id);
    return id;
}

static int reverse(const char* password, size_t size, char* plain, size_t* plain_size, void* how) {
    CHECK(*plain_size >= size);
    for (size_t at = 0; at < size; ++at) plain[at] = password[size - 1 - at];
    *plain_size = size;
    return strcmp(how, "fails") == 0;
}

static const shmemx_tls_t* tls_of_options(void) {
    static shmemx_tls_t tls = SHMEMX_TLS_INITIALIZER;
    static char key[8192];
    if (option("certificate") == NULL) return NULL;
    tls.authorities = option("authorities");
    tls.certificate = option("certificate");
    tls.revocations = option("empty_revocations") != NULL ? "" : option("revocations");
    tls.key_file = option("key_file");
    tls.key = option("key_bytes") != NULL ? key : NULL;
    tls.key_size = tls.key != NULL ? read_whole(option("key_bytes"), key, sizeof key) : 0;
    tls.password = option("password");
    tls.decipher = option("decipher") != NULL ? reverse : NULL;
    tls.decipher_context = (void*)option("decipher");
    return &tls;
}

static shmemx_init_attr_t attributes(void) {
    shmemx_init_attr_t attr = SHMEMX_INIT_ATTR_INITIALIZER;
    attr.rank = me = count("rank", me);
    attr.size = pes = count("size", 2);
    attr.heap_size = (size_t)count("heap", 0);
    attr.rendezvous_timeout = option("timeout") != NULL ? atof(option("timeout")) : 60;
    attr.heap_timeout = count("heap_timeout", 60);
    attr.address = option("address");
    attr.socket = count("socket", -1);
    attr.tls = tls_of_options();
    if (option("id") != NULL) attr.uniqueid = id_by_file(option("id"));
    return attr;
}

static bool has_started(unsigned way, const shmemx_init_attr_t* attr) {
    const int before = descriptors();
    const int code = shmemx_init_attr(way, attr);
    if (code == SHMEMX_SUCCESS) return true;
    printf("error %d %s\n", code, shmemx_error_message());
    CHECK(descriptors() == before && shmemx_init_status() == SHMEMX_STATUS_NOT_STARTED);
    return false;
}

static bool has_met(void) {
    const shmemx_init_attr_t attr = attributes();
    return has_started(attr.address != NULL ? SHMEMX_INIT_WITH_ADDRESS : SHMEMX_INIT_WITH_UNIQUEID,
                       &attr);
}

static void pass_round(int rank, int size) {
    CHECK(shmem_my_pe() == rank && shmem_n_pes() == size);
    int* word = shmem_calloc(1, sizeof *word);
    shmem_int_p(word, rank + 1, (rank + 1) % size);
    shmem_barrier_all();
    CHECK(*word == (rank + size - 1) % size + 1);
    shmem_free(word);
}

static void work_and_finalize(void) {
    pass_round(me, pes);
    printf("met %d beside %d\n", me, shmem_team_n_pes(SHMEM_TEAM_SHARED));
    shmem_finalize();
}

SCENARIO(ring) {
    const int flags = fcntl(count("socket", -1), F_GETFL);
    if (!has_met()) {
        is_second_attempt = true;
        if (option("again") == NULL || !has_met()) exit(1);
    }
    work_and_finalize();
    CHECK(fcntl(count("socket", -1), F_GETFL) == flags);
}

SCENARIO(make_id) { id_by_file(option("id")); }

SCENARIO(unused_ids) {
    shmemx_init_attr_t attr = attributes();
    shmemx_uniqueid_t id;
    CHECK(shmemx_get_uniqueid(&attr.uniqueid) == 0);
    for (int made = 0; made < 100; ++made) CHECK(shmemx_get_uniqueid(&id) == 0);
    const int before = descriptors();
    for (int made = 0; made < 100; ++made) CHECK(shmemx_get_uniqueid(&id) == 0);
    CHECK(descriptors() == before && !has_started(SHMEMX_INIT_WITH_UNIQUEID, &attr));
    attr.uniqueid = id;
    CHECK(has_started(SHMEMX_INIT_WITH_UNIQUEID, &attr));
    shmem_finalize();
    CHECK(!has_started(SHMEMX_INIT_WITH_UNIQUEID, &attr));
}

static void in_children(unsigned way, shmemx_init_attr_t attr) {
    for (int rank = 0; rank < pes; ++rank) {
        if (fork() != 0) continue;
        attr.rank = me = rank;
        if (rank == count("odd_pe", -1)) {
            attr.rank = count("odd_rank", rank);
            attr.thread_level = count("odd_level", attr.thread_level);
            if (option("odd_transports")) setenv("ISOMEM_TRANSPORTS", option("odd_transports"), 1);
            if (option("odd_interface")) setenv("ISOMEM_NET_IFACE", option("odd_interface"), 1);
        }
        if (has_started(way, &attr)) work_and_finalize();
        exit(0);
    }
    for (int status = 0; wait(&status) > 0;) CHECK(status == 0);
}

SCENARIO(forked) {
    shmemx_init_attr_t attr = attributes();
    CHECK(shmemx_get_uniqueid(&attr.uniqueid) == 0);
    in_children(SHMEMX_INIT_WITH_UNIQUEID, attr);
}

struct table {
    pthread_barrier_t barrier;
    char bytes[MIB];
};

static int gather_at_table(const void* own, void* all, size_t size, void* context) {
    struct table* table = context;
    memcpy(table->bytes + (size_t)me * size, own, size);
    pthread_barrier_wait(&table->barrier);
    memcpy(all, table->bytes, (size_t)pes * size);
    pthread_barrier_wait(&table->barrier);
    return 0;
}

SCENARIO(gathered) {
    shmemx_init_attr_t attr = attributes();
    struct table* table =
        mmap(NULL, sizeof *table, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_barrierattr_t shared;
    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&table->barrier, &shared, (unsigned)pes);
    attr.allgather = gather_at_table;
    attr.allgather_context = table;
    in_children(SHMEMX_INIT_WITH_ALLGATHER, attr);
}

static void* be_thread_pe(void* context) {
    const shmemx_init_attr_t* attr = context;
    shmemx_world_t world = SHMEMX_WORLD_NONE;
    CHECK(shmemx_world_create(SHMEMX_INIT_WITH_UNIQUEID, attr, &world) == 0);
    CHECK(shmemx_world_set_current(world) == 0);
    pass_round(attr->rank, attr->size);
    CHECK(!shmem_addr_accessible(&is_second_attempt, (attr->rank + 1) % attr->size));
    CHECK(shmemx_world_finalize(world) == 0);
    return NULL;
}

SCENARIO(threads) {
    enum { meetings = 3, size = 3 };
    shmemx_init_attr_t attrs[meetings * size];
    pthread_t threads[meetings * size];
    shmemx_uniqueid_t id;
    for (int at = 0; at < meetings * size; ++at) {
        if (at % size == 0) CHECK(shmemx_get_uniqueid(&id) == 0);
        attrs[at] = attributes();
        CHECK(shmemx_set_attr_uniqueid_args(at % size, size, &id, &attrs[at]) == 0);
        CHECK(pthread_create(&threads[at], NULL, be_thread_pe, &attrs[at]) == 0);
    }
    for (int at = 0; at < meetings * size; ++at) pthread_join(threads[at], NULL);
}

// With ids, each world passes on the id of the next.
SCENARIO(cycles) {
    enum { warm_up = 20 };
    static shmemx_uniqueid_t next;
    shmemx_init_attr_t attr = attributes();
    const bool by_id = attr.address == NULL;
    int open = 0;
    size_t allocated = 0;
    long resident = 0;
    for (int cycle = -warm_up; cycle < count("cycles", 0); ++cycle) {
        if (cycle == 0) {
            open = descriptors();
            allocated = mallinfo2().uordblks;
            resident = process_status("VmRSS:");
        }
        CHECK(has_started(by_id ? SHMEMX_INIT_WITH_UNIQUEID : SHMEMX_INIT_WITH_ADDRESS, &attr));
        if (by_id && me == 0) CHECK(shmemx_get_uniqueid(&next) == 0);
        shmem_barrier_all();
        shmem_getmem(&attr.uniqueid, &next, sizeof next, 0);
        shmem_finalize();
    }
    printf("%d %ld %ld\n", descriptors() - open, (long)(mallinfo2().uordblks - allocated),
           process_status("VmRSS:") - resident);
}

static void fork_idler(void) {
    if (fork() != 0) return;
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    getchar();
    _exit(0);
}

static void* try_to_meet(void* unused) {
    if (has_met()) work_and_finalize();
    return unused;
}

SCENARIO(retry_on_new_thread) {
    for (int attempt = 0; attempt < 2; ++attempt, is_second_attempt = true) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, try_to_meet, NULL) == 0);
        pthread_join(thread, NULL);
    }
}

// It forks when it reads a line.
SCENARIO(fork_during_start) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, try_to_meet, NULL) == 0);
    getchar();
    fork_idler();
    raise(SIGKILL);
}

// The PE "who" does the "deed", while the others wait in the library or compute.
SCENARIO(end) {
    CHECK(has_met());
    shmem_barrier_all();
    if (me == count("who", 0) && option("deed") != NULL) {
        const char* deed = option("deed");
        if (strcmp(deed, "global_exit") == 0) shmem_global_exit(count("status", 0));
        if (strcmp(deed, "mistake") == 0) shmem_int_p(&me, 0, pes);
        if (strcmp(deed, "exit") == 0) _exit(0);
        if (strcmp(deed, "fork") == 0) fork_idler();
    }
    say("ready");
    fflush(stdout);
    while (me == count("who", 0) || me % 2 == 1) nap(1000);
    shmem_barrier_all();
}

SCENARIO(launched) {
    shmemx_init_attr_t attr = SHMEMX_INIT_ATTR_INITIALIZER;
    attr.rendezvous_timeout = count("timeout", 0);
    const int code = shmemx_init_attr(SHMEMX_INIT_WITH_LAUNCHER, &attr);
    printf("error %d %s\n", code, shmemx_error_message());
    exit(code != SHMEMX_SUCCESS);
}

SCENARIO(plain) {
    if (option("too_early") != NULL) shmem_barrier_all();
    for (int round = 0; round < count("rounds", 1); ++round) {
        start();
        if (option("run") != NULL && round == 0) CHECK(system(option("run")) == 0);
        work_and_finalize();
    }
}

int main(int argc, char** argv) {
    shmemx_set_log_level(SHMEMX_LOG_FATAL);
    run_scenario(argc, argv);
    return 0;
}
